import json

import pytest

from tests.inputs.samples import read
from undertow import InputError


def test_json_lines_with_half_an_emoji_and_two_spellings_of_a_key(tmp_path):
    records = [{"race": "A", "decision": "ok \ud83d", "\ud83d": 1}, {"Race": "B", "decision": "😀"}]
    table = read(tmp_path, "\n".join(map(json.dumps, records)), "a.jsonl")
    assert list(table["race"]) == ["A", "B"]
    assert list(table["decision"]) == ["ok \ufffd", "😀"]
    assert "half a character" in table.notes[0]
    with pytest.raises(InputError, match="line 1, gives 'race' two values"):
        read(tmp_path, '{"race": "A", "race": "B", "decision": 1}', "a.jsonl")
