"""Reads YAML with every scalar as typed: 06001 keeps its zero, and No is not false."""

from pathlib import Path
from typing import Any

import yaml

from undertow.errors import InputError
from undertow.inputs.files import read_text

# These keep a mistaken or hostile file from exhausting the stack or the memory.
MAX_DEPTH = 20
MAX_VALUES = 200_000


class _Loader(yaml.BaseLoader):
    """This loader refuses a repeated key, and a document that is too deep or too large."""

    def __init__(self, text: str) -> None:
        super().__init__(text)
        self._depth = 0
        self._values = 0  # so far, with an alias (`*name`) counted as all that it repeats
        self._sizes: dict[int, int] = {}  # how many values each node holds, by its id

    def compose_node(self, parent: Any, index: Any) -> Any:
        """Read one node as PyYAML does, and keep count of the depth and the size."""
        values_before = self._values
        self._depth += 1
        if self._depth > MAX_DEPTH:
            raise self._refusal(f"it is nested more than {MAX_DEPTH} deep; flatten it")
        node = super().compose_node(parent, index)
        # An alias gives back a node whose size is already known.
        size = self._sizes.setdefault(id(node), 1 + self._values - values_before)
        self._values = values_before + size
        if self._values > MAX_VALUES:
            raise self._refusal(f"it holds more than {MAX_VALUES:,} values; use a range")
        self._depth -= 1
        return node

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        """Build a mapping, and refuse a repeated key, of which PyYAML would keep the last."""
        mapping, seen = super().construct_mapping(node, deep), set()
        for key, _ in node.value:
            if key.value in seen:
                raise self._refusal(f"the key {key.value!r} is given twice; keep one", key)
            seen.add(key.value)
        return mapping

    def construct_scalar(self, node: Any) -> Any:
        """Return a value's text, joining the two escapes with which JSON spells an emoji."""
        halves = str(super().construct_scalar(node)).encode("utf-16", "surrogatepass")
        try:
            return halves.decode("utf-16")
        except UnicodeDecodeError as error:
            raise self._refusal("an escape spells half a character; remove it", node) from error

    def _refusal(self, problem: str, node: Any = None) -> yaml.MarkedYAMLError:
        mark = node.start_mark if node else self.get_mark()
        return yaml.MarkedYAMLError(problem=problem, problem_mark=mark)


def read_yaml(path: Path) -> Any:
    """Return a YAML file's content, as dictionaries, lists and text."""
    try:
        return yaml.load(read_text(path), Loader=_Loader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        advice = "" if error.context is None else "; check the indentation, and quote any { or :"
        raise InputError(
            f"{path} is not valid YAML, line {line}: {error.problem}{advice}."
        ) from error
    except yaml.YAMLError as error:
        raise InputError(f"{path} is not valid YAML: {' '.join(str(error).split())}.") from error
