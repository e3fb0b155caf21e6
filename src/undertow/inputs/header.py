"""Finds a table's header: the first row that holds the columns that were asked for.

Columns are compared by their *key*, in which letter case, spaces and punctuation do not matter.
"""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path

from undertow.errors import InputError, printable

SEARCHED_ROWS = 100  # the header must be among these
_COLUMNS_IN_MESSAGE = 12
_CHARACTERS_IN_MESSAGE = 40  # of each column's name


def column_key(name: str) -> str:
    """Return the key by which a column is known, whichever way its name is written.

    Example:
        >>> column_key("Loan amount "), column_key("LOAN-AMOUNT")
        ('loan_amount', 'loan_amount')
    """
    folded = unicodedata.normalize("NFKC", name).casefold()
    return re.sub(r"[\W_]+", "_", folded).strip("_")


@dataclass(frozen=True)
class Wanted:
    """Wanted lists the columns that a caller asks of a file.

    Attributes:
        path: The file, for messages.
        required: The columns that it must have.
        optional: Those that it may have. If none is required, it must have one of these.
    """

    path: Path
    required: Sequence[str]
    optional: Sequence[str]

    def held_by(self, row: Sequence[str]) -> tuple[int, int]:
        """Count the required columns that a row names, and then the optional ones."""
        keys = set(map(column_key, row))
        return (
            sum(column_key(name) in keys for name in self.required),
            sum(column_key(name) in keys for name in self.optional),
        )

    def is_header(self, row: Sequence[str]) -> bool:
        """Say whether a row could be the header. If nothing is asked for, any named row could."""
        if not self.required and not self.optional:
            return any(map(column_key, row))
        required, optional = self.held_by(row)
        return required == len(self.required) and required + optional > 0

    def header_among(self, rows: Iterable[Sequence[str]]) -> int:
        """Return the place of the first row with every required column, and the most others.

        Raises:
            InputError: If there is none. The message lists the columns that the file has.
        """
        candidates = list(rows)
        headers = [row for row in candidates if self.is_header(row)]
        if not headers:
            raise InputError(self._what_is_missing(candidates))
        if not self.required and not self.optional:
            headers = _without_titles(headers)
        return candidates.index(max(headers, key=self.held_by))

    def _what_is_missing(self, rows: list[Sequence[str]]) -> str:
        """Return a message that names the missing columns, and those of the likeliest header."""
        likeliest = max(rows, key=self.held_by, default=[])
        if not any(self.held_by(likeliest)):
            likeliest = max(rows, key=_distinct_names, default=[])
        names = [" ".join(cell.split()) for cell in likeliest if column_key(cell)]
        if not names:
            return f"{self.path} is empty. Give it a header and rows."
        keys = set(map(column_key, names))
        missing = [name for name in self.required if column_key(name) not in keys] or self.optional
        nearest = get_close_matches(missing[0], names, _COLUMNS_IN_MESSAGE, cutoff=0)
        listed = ", ".join(printable(name[:_CHARACTERS_IN_MESSAGE]) for name in nearest)
        return (
            f"{self.path} has no column {' or '.join(map(repr, missing))}. Rename one, or ask for "
            f"one that it has: {listed}."
        )


def _without_titles(rows: list[Sequence[str]]) -> list[Sequence[str]]:
    """Leave out the rows that fill only their first cell, if most rows fill more."""
    wide = [row for row in rows if any(cell.strip() for cell in row[1:])]
    return wide if 2 * len(wide) > len(rows) else rows


def _distinct_names(row: Sequence[str]) -> int:
    return len(set(map(column_key, row)) - {""})
