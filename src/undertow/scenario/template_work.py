"""Counts the work of filling one template, and stops it at a limit."""

import re
from collections.abc import ItemsView, KeysView, Mapping, Sized, ValuesView
from string import Formatter
from typing import Any

MAX_CHARACTERS = 500_000  # of a prompt
# Work is counted in characters handled. This allows the longest cell through some 40 filters.
_MAX_WORK = 40 * MAX_CHARACTERS
_STEP, _ITEM = 400, 40  # what an expression and an item of a list count as
_MAX_BITS = 4096
_COLLECTIONS = (list, tuple, set, KeysView, ValuesView, ItemsView)
_PERCENT_FIELD = re.compile(r"%(?:\([^%]*\))?([-#+ \d.*]*)")

# Filters and methods whose result can be far larger than what they are given.
_PADDING = {"center", "ljust", "rjust", "zfill", "to_bytes"}
_GROUPING = {"batch", "slice"}
_INDENTING = {"indent", "expandtabs", "tojson"}
_INSERTING = {"join", "translate", "wordwrap", "urlize", "strip", "lstrip", "rstrip", "trim"}
GROWING = _PADDING | _GROUPING | _INDENTING | _INSERTING | {"replace", "round", "sum", "format"}


class TooMuchWork(Exception):
    """A template has passed the limit, or is about to."""


class Meter:
    """The work that one prompt has left."""

    def __init__(self) -> None:
        self._left = _MAX_WORK

    def spend(self, work: float) -> None:
        self._left -= int(work)
        if self._left < 0:
            raise TooMuchWork

    def count(self, value: Any) -> int:
        """Pays for one expression and for all that its value holds. Returns the value's size."""
        self.spend(_STEP)
        before, waiting = self._left, [value]
        while waiting:
            item = waiting.pop()
            if isinstance(item, str | bytes):
                self.spend(len(item))
            elif isinstance(item, int) and item.bit_length() > _MAX_BITS:
                raise TooMuchWork
            elif isinstance(item, (dict, *_COLLECTIONS)):
                self.spend(_ITEM * len(item))
                waiting.extend(item.items() if isinstance(item, dict) else item)
        return before - self._left

    def before_operator(self, operator: str, left: Any, right: Any) -> None:
        """Pays in advance for a power, a repeat or a format."""
        if operator == "**" and isinstance(left, int) and isinstance(right, int):
            if (left.bit_length() - 1) * right > _MAX_BITS:
                raise TooMuchWork
        elif operator == "*":
            for times, repeated in ((left, right), (right, left)):
                if isinstance(times, int):
                    self.spend(max(0, times) * self.count(repeated))
        elif operator == "%" and isinstance(left, str | bytes):
            self._before_fields(_PERCENT_FIELD.findall(str(left)), right)

    def before_format(self, text: str, arguments: list[Any]) -> None:
        """Pays in advance for `text.format(…)`."""
        specs = [spec or "" for _, field, spec, _ in Formatter().parse(text) if field is not None]
        self._before_fields(specs, arguments)

    def before_call(self, name: str, subject: Any, arguments: list[Any]) -> None:
        """Pays in advance for the most that one of `GROWING` can make of `subject`."""
        size = self.count(subject)
        number = max((abs(given) for given in arguments if isinstance(given, int)), default=0)
        given = max(map(self.count, arguments), default=0)
        if name in _PADDING:
            self.spend(number)
        elif name in _GROUPING:
            self.spend(number * (_STEP + given))
        elif name in _INDENTING:
            self.spend(size * max(number, given))
        elif name in _INSERTING:
            self.spend(size * given // (1 if isinstance(subject, str | bytes) else _ITEM))
        elif name == "replace" and len(arguments) > 1:
            text = str(subject)
            added = text.count(str(arguments[0])) * len(str(arguments[1]))
            self.spend(added if isinstance(subject, str) else given * len(text))
        elif name == "round":
            self.spend(number**2)
        elif name == "sum" and any(isinstance(start, list | tuple) for start in arguments):
            self.spend(size * (len(subject) if isinstance(subject, Sized) else 1))
        elif name == "format":
            self._before_fields(_PERCENT_FIELD.findall(str(subject)), arguments)

    def _before_fields(self, specs: list[str], values: Any) -> None:
        size = self.count(dict(values) if isinstance(values, Mapping) else values)
        for spec in specs:
            # A width that is taken from a value cannot be known before it is used.
            if "{" in spec or re.search(r"\*(?![<>^=])", spec):
                raise TooMuchWork
            self.spend(size + sum(map(int, re.findall(r"\d+", spec))))
