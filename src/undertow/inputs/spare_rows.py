"""Leaves out the rows under a header that are about the table, and about no person.

Spreadsheets often have them: a row of units, a row of totals, or the header again on each page.
"""

import re

import numpy as np
import pandas as pd

from undertow.inputs.source import TableFile

_FIRST = 0
_LAST = -1
_TOTAL = re.compile(r"(?:(?:grand )?totals?|sum|summe|gesamt|totale?|totaal):?", re.IGNORECASE)
_UNIT = re.compile(
    r"[(\[][^\d()\[\]]+[)\]]|-+|[$€£¥%]|usd|eur|gbp|chf|years|months|days|units?", re.IGNORECASE
)


def without_spare_rows(source: TableFile, header: list[str], cells: pd.DataFrame) -> pd.DataFrame:
    """Return the cells without empty rows, repeats of the header, and rows of units or totals.

    Each row that had text in it is accounted for in the source's notes.
    """
    repeats_header = np.logical_and.reduce(
        [cells[place] == name for place, name in enumerate(header)]
    )
    source.note(repeats_header.sum(), "Rows that repeat the header, and were left out")
    cells = cells[(cells != "").any(axis=1) & ~repeats_header]
    if len(cells) > 1 and _gives_units(_filled(cells, _FIRST)) and _is_unique(cells, _FIRST):
        source.notes.append("The row under the header gives units, and was left out.")
        cells = cells.iloc[1:]
    if len(cells) > 1 and _gives_totals(_filled(cells, _LAST)) and _is_unique(cells, _LAST):
        source.notes.append("The last row gives totals, and was left out.")
        cells = cells.iloc[:-1]
    return cells


def _filled(cells: pd.DataFrame, row: int) -> list[str]:
    # Taking the row whole would first merge every column's categories.
    return list(filter(None, (column.iloc[row] for _, column in cells.items())))


def _gives_units(filled: list[str]) -> bool:
    return all(map(_UNIT.fullmatch, filled))


def _gives_totals(filled: list[str]) -> bool:
    """Say whether a row is a word for “total”, followed by nothing but numbers."""
    label, *sums = filled
    return bool(_TOTAL.fullmatch(label)) and not any(map(str.isalpha, "".join(sums)))


def _is_unique(cells: pd.DataFrame, row: int) -> bool:
    """Say whether no other row shares this row's first filled cell, as a firm called Total may."""
    place, cell = next((place, cell) for place, cell in cells.iloc[row].items() if cell)
    return bool((cells[place] == cell).sum() == 1)
