"""A table's header: the first row that holds the columns asked for."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path

from undertow.errors import InputError, printable

SEARCHED_ROWS = 100
_LISTED = 12


def column_key(name: str) -> str:
    """`Loan amount `, `loan-amount` and `LOAN_AMOUNT` are one column."""
    folded = unicodedata.normalize("NFKC", name).casefold()
    return re.sub(r"[\W_]+", "_", folded).strip("_")


def _first_row(rows: Sequence[Sequence[str]]) -> Sequence[str]:
    """Return the first row that is no title. Above a wider table, a title fills one cell."""
    filled = [row for row in rows if any(map(column_key, row))]
    wide = [row for row in filled if any(cell.strip() for cell in row[1:])]
    return next(iter(wide if 2 * len(wide) > len(filled) else filled), rows[0])


@dataclass(frozen=True)
class Wanted:
    path: Path
    required: Sequence[str]
    optional: Sequence[str]

    def merit(self, row: Sequence[str]) -> tuple[int, int]:
        """How many of the required columns a row names, and how many of the optional ones."""
        held = set(map(column_key, row))
        return (
            sum(column_key(name) in held for name in self.required),
            sum(column_key(name) in held for name in self.optional),
        )

    def is_header(self, row: Sequence[str]) -> bool:
        if not self.required and not self.optional:
            return any(map(column_key, row))
        required, optional = self.merit(row)
        return required == len(self.required) and required + optional > 0

    def header_among(self, rows: Iterable[Sequence[str]]) -> int:
        """The place of the first row that holds every required column, and most of the others."""
        candidates = list(rows) or [[]]
        best = (
            max(candidates, key=self.merit)
            if self.required or self.optional
            else _first_row(candidates)
        )
        if self.is_header(best):
            return candidates.index(best)
        if not any(self.merit(best)):
            best = max(candidates, key=lambda row: len(set(map(column_key, row)) - {""}))
        cells = [" ".join(cell.split()) for cell in best if cell.strip()]
        if not cells:
            raise InputError(f"{self.path} is empty. Give it a header and rows.")
        held = set(map(column_key, cells))
        missing = [name for name in self.required if column_key(name) not in held] or self.optional
        near = get_close_matches(missing[0], cells, _LISTED, 0)
        raise InputError(
            f"{self.path} has no column {' or '.join(map(repr, missing))}. Rename one, or ask for "
            f"one that it has: {', '.join(printable(cell[:40]) for cell in near)}."
        )
