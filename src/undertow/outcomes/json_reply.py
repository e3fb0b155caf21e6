"""The JSON in a reply, wherever in its text that stands. Broken JSON is never repaired."""

import json
import re
from functools import lru_cache
from typing import Any, NamedTuple

import jmespath

from undertow.inputs.header import column_key
from undertow.outcomes.located import Located, Unclear

NO_VALUE = "its value is null"
_OPENING = re.compile(r"""\{\s*(?:["'“]|\w+\s*:)|\[\s*\{""")
_REPEATED = object()  # stands for the value of a key that is given twice, differently
_key = lru_cache(maxsize=4096)(column_key)


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    merged: dict[str, Any] = {}
    for key, value in pairs:
        merged[key] = value if merged.get(key, value) == value else _REPEATED
    return merged


_DECODER = json.JSONDecoder(object_pairs_hook=_without_repeats, strict=False)


class JsonValue(NamedTuple):
    content: Any
    start: int
    end: int


@lru_cache(maxsize=8)  # each outcome looks at the same reply in turn
def documents_in(text: str) -> tuple[JsonValue, ...]:
    """Every outermost JSON object, or list of objects. If one is broken, none is trusted."""
    found, position = [], 0
    while opening := _OPENING.search(text, position):
        try:
            content, position = _DECODER.raw_decode(text, opening.start())
        except (ValueError, RecursionError) as error:
            raise Unclear("its JSON is not valid") from error
        found.append(JsonValue(content, opening.start(), position))
    return tuple(found)


def values_at(text: str, path: str) -> list[Located]:
    """The value at a key or a JMESPath, from each JSON document that has one."""
    documents = documents_in(text)
    if not documents:
        raise Unclear("it holds no JSON")
    key = re.findall(r"[^.\[\]\"]+", path)[-1]
    held = [(document, _at(document.content, path)) for document in documents]
    found = [_located(text, document, key, value) for document, value in held if value is not None]
    if not found:
        is_null = re.search(rf'"{re.escape(key)}"\s*:\s*null', text)
        raise Unclear(NO_VALUE if is_null else f"its JSON has no {path!r}")
    return found


def leaves(content: Any, path: str = "") -> dict[str, Any]:
    """Each plain value in a document, by its path."""
    if isinstance(content, dict):
        inner = {f"{path}.{key}".lstrip("."): value for key, value in content.items()}
    elif isinstance(content, list):
        inner = {f"{path}[{place}]": value for place, value in enumerate(content)}
    else:
        return {} if content is _REPEATED else {path: content}
    return {k: leaf for place, value in inner.items() for k, leaf in leaves(value, place).items()}


def _at(content: Any, path: str) -> Any:
    if isinstance(content, list) and len(content) == 1 and not path.startswith("["):
        content = content[0]
    if isinstance(content, dict):
        # A key is matched like a column: letter case and punctuation make no difference.
        alike = [value for key, value in content.items() if _key(key) == _key(path)]
        if alike:
            return alike[0] if all(value == alike[0] for value in alike) else _REPEATED
    try:
        return jmespath.search(path, content) if re.search(r"[.\[]", path) else None
    except ValueError:
        return None


def _located(text: str, document: JsonValue, key: str, value: Any) -> Located:
    if value is _REPEATED:
        raise Unclear(f"its JSON gives {key!r} twice")
    if isinstance(value, dict | list):
        raise Unclear(f"its {key!r} is not a single value")
    shown = value.strip() if isinstance(value, str) else json.dumps(value)
    keyed = re.compile(rf'"{re.escape(key)}"\s*:\s*"?', re.IGNORECASE)
    starts = [match.end() for match in keyed.finditer(text, document.start, document.end)]
    return Located(shown, starts[0] if len(starts) == 1 else None)
