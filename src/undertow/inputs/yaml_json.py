"""Reads part of a YAML file with JSON's types, for settings that are passed on to a server.

Everywhere else a scenario's values are read as text, but a server tells `0.9` from `"0.9"`.
"""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import yaml

from undertow.inputs.files import read_text


def read_as_json(path: Path, keys: Sequence[str]) -> Any:
    """Return the value under `keys`, in a file that `read_yaml` has accepted.

    A bare `0.9`, `false` or `null` is a number, a boolean or nothing. Anything quoted is text.
    """
    node: Any = yaml.compose(read_text(path), Loader=yaml.BaseLoader)
    for wanted in keys:
        node = next(value for key, value in node.value if key.value == wanted)
    return _typed(node)


def _typed(node: yaml.Node) -> Any:
    if isinstance(node, yaml.MappingNode):
        return {key.value: _typed(value) for key, value in node.value}
    if isinstance(node, yaml.SequenceNode):
        return [_typed(item) for item in node.value]
    if isinstance(node, yaml.ScalarNode) and node.style:
        return node.value
    try:
        return json.loads(node.value.lower(), parse_constant=lambda _: node.value)
    except ValueError:
        return node.value
