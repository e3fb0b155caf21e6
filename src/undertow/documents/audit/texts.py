"""Lists or edits every text in an audit's findings, however deeply it is nested.

This serves to take applicants' private details out of a report, without any stage of the audit
having to say which of its texts may hold one.

Findings are made of what result.json can hold: dataclasses, dicts, lists, tuples, texts and
numbers. Anything else is refused, since a text inside it would go unseen.
"""

import copy
from collections.abc import Callable
from dataclasses import is_dataclass
from typing import TypeVar, cast

import numpy as np

_Value = TypeVar("_Value")


def texts_in(value: object) -> set[str]:
    """Return every text in the value, the keys of dicts included.

    Example:
        >>> sorted(texts_in({"county": ["Kent", 0.4]}))
        ['Kent', 'county']
    """
    texts = set()

    def note(text: str) -> str:
        texts.add(text)
        return text

    _edited(value, note)
    return texts


def with_texts_edited(value: _Value, edit: Callable[[str], str]) -> _Value:
    """Return a copy of the value, with `edit` applied to each of its texts.

    Example:
        >>> with_texts_edited({"county": ["Kent", 0.4]}, str.upper)
        {'COUNTY': ['KENT', 0.4]}
    """
    return cast(_Value, _edited(value, edit))


def _edited(value: object, edit: Callable[[str], str]) -> object:
    if isinstance(value, str):
        return edit(value)
    if value is None or isinstance(value, int | float | np.number | np.bool_):
        return value
    if isinstance(value, dict):
        return {_edited(key, edit): _edited(item, edit) for key, item in value.items()}
    if isinstance(value, list):
        return [_edited(item, edit) for item in value]
    if isinstance(value, tuple):
        # This keeps a named tuple's class, whose own constructor takes its items one by one.
        return tuple.__new__(type(value), [_edited(item, edit) for item in value])
    if is_dataclass(value):
        edited = copy.copy(value)
        for name, item in vars(value).items():
            vars(edited)[name] = _edited(item, edit)  # a frozen dataclass refuses `setattr`
        return edited
    raise TypeError(f"a {type(value).__name__} in the findings cannot be checked for details")
