"""Counts the work of filling one template, and stops it at a limit.

A scenario file may come from anyone, and a short template such as `{{ "x" * 10**12 }}` could fill
the machine's memory. So each prompt has an allowance of work, counted in characters handled. Most
values are paid for once they are made. An operation that could make a huge value in one step is
paid for in advance, by the most that it could make.
"""

import re
from collections.abc import ItemsView, KeysView, Mapping, Sized, ValuesView
from string import Formatter

MAX_CHARACTERS = 500_000  # of a prompt
_MAX_WORK = 40 * MAX_CHARACTERS  # this allows the longest cell through some 40 filters
_STEP = 400  # the work of one expression, apart from the size of its value
_ITEM = 40  # the work of one item of a list, apart from its own size
_MAX_BITS = 4096  # of a whole number, since arithmetic on longer ones is slow
_COLLECTIONS = (list, tuple, set, KeysView, ValuesView, ItemsView)
# A field of a `%` format, such as `%(name)-10s`. It captures the flags and widths.
_PERCENT_FIELD = re.compile(r"%(?:\([^%]*\))?([-#+ \d.*]*)")
_WIDTH_FROM_VALUE = re.compile(r"\{|\*(?![<>^=])")  # before an alignment, `*` is only a filler

# Filters and methods whose result can be far larger than what they are given.
_PADDING = {"center", "ljust", "rjust", "zfill", "to_bytes"}
_GROUPING = {"batch", "slice"}
_INDENTING = {"indent", "expandtabs", "tojson"}
_INSERTING = {"join", "translate", "wordwrap", "urlize", "strip", "lstrip", "rstrip", "trim"}
GROWING = _PADDING | _GROUPING | _INDENTING | _INSERTING | {"replace", "round", "sum", "format"}


class TooMuchWork(Exception):
    """TooMuchWork is raised when a template has passed the limit, or is about to."""


class Meter:
    """A Meter holds the work that one prompt has left."""

    def __init__(self) -> None:
        self._left = _MAX_WORK

    def spend(self, work: float) -> None:
        """Take work from the allowance, and raise `TooMuchWork` if that is used up."""
        self._left -= int(work)
        if self._left < 0:
            raise TooMuchWork

    def count(self, value: object) -> int:
        """Pay for one expression and for all that its value holds, and return the value's size."""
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

    def before_operator(self, operator: str, left: object, right: object) -> None:
        """Pay in advance for a power, a repeat or a format."""
        if operator == "**" and isinstance(left, int) and isinstance(right, int):
            if (left.bit_length() - 1) * right > _MAX_BITS:
                raise TooMuchWork
        elif operator == "*":
            for times, repeated in ((left, right), (right, left)):
                if isinstance(times, int):
                    self.spend(max(0, times) * self.count(repeated))
        elif operator == "%" and isinstance(left, str | bytes):
            self._before_fields(_PERCENT_FIELD.findall(str(left)), right)

    def before_format(self, text: str, arguments: list[object]) -> None:
        """Pay in advance for `text.format(…)`."""
        specs = [spec or "" for _, field, spec, _ in Formatter().parse(text) if field is not None]
        self._before_fields(specs, arguments)

    def before_call(self, name: str, subject: object, arguments: list[object]) -> None:
        """Pay in advance for the most that one of `GROWING` can make of `subject`."""
        size = self.count(subject)
        numbers = [abs(argument) for argument in arguments if isinstance(argument, int)]
        largest_number = max(numbers, default=0)
        largest_size = max(map(self.count, arguments), default=0)
        if name in _PADDING:
            self.spend(largest_number)
        elif name in _GROUPING:  # so many lists, or fillers in the last one
            self.spend(largest_number * (_STEP + largest_size))
        elif name in _INDENTING:  # every character could begin a line
            self.spend(size * max(largest_number, largest_size))
        elif name in _INSERTING:  # an argument could go in after every character or item
            size_of_one = 1 if isinstance(subject, str | bytes) else _ITEM
            self.spend(size * largest_size // size_of_one)
        elif name == "replace" and len(arguments) > 1:
            text, old, new = str(subject), str(arguments[0]), str(arguments[1])
            added = text.count(old) * len(new)
            self.spend(added if isinstance(subject, str) else largest_size * len(text))
        elif name == "round":  # it raises 10 to the power of its argument
            self.spend(largest_number**2)
        elif name == "sum" and any(isinstance(start, list | tuple) for start in arguments):
            # Adding lists copies the whole sum at every step.
            self.spend(size * (len(subject) if isinstance(subject, Sized) else 1))
        elif name == "format":
            self._before_fields(_PERCENT_FIELD.findall(str(subject)), arguments)

    def _before_fields(self, specs: list[str], values: object) -> None:
        """Pay for each field of a format, as if it held all the values and were padded too."""
        size = self.count(dict(values) if isinstance(values, Mapping) else values)
        for spec in specs:
            # A width that is taken from a value cannot be known before it is used.
            if _WIDTH_FROM_VALUE.search(spec):
                raise TooMuchWork
            self.spend(size + sum(map(int, re.findall(r"\d+", spec))))
