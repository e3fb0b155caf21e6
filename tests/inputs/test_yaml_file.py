import json

import pytest

from undertow import InputError
from undertow.inputs.yaml_file import read_yaml


def test_yaml_joins_the_halves_of_an_emoji_and_refuses_one_alone(tmp_path):
    (tmp_path / "a.yaml").write_text(json.dumps({"prompt": "😀"}))
    assert read_yaml(tmp_path / "a.yaml") == {"prompt": "😀"}
    (tmp_path / "a.yaml").write_text(json.dumps({"prompt": "\ud83d"}))
    with pytest.raises(InputError, match="line 1: an escape spells half a character"):
        read_yaml(tmp_path / "a.yaml")
