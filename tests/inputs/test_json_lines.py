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


@pytest.mark.parametrize("indent", [None, 2])
def test_a_json_list_of_objects_is_a_table(tmp_path, indent):
    records = [{"race": "A", "decision": "yes], {"}, {"race": "B", "decision": 1.50}]
    text = json.dumps(records, indent=indent)
    assert list(read(tmp_path, text, "a.json")["decision"]) == ["yes], {", "1.5"]
    for broken in (text[:-1], text[:-9], text + "{}", text[:-1] + ", "):
        with pytest.raises(InputError, match="not valid JSON"):
            read(tmp_path, broken, "a.json")


def test_one_nested_object_is_no_table(tmp_path):
    with pytest.raises(InputError, match="one nested JSON object"):
        read(tmp_path, '{"race": {"0": "A"}, "decision": {"0": "yes"}}', "a.json")
