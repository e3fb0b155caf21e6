"""The rows under a header that are about the table, and about no person."""

import re

import numpy as np
import pandas as pd

from undertow.inputs.source import TableFile

_TOTAL = re.compile(r"(?:(?:grand )?totals?|sum|summe|gesamt|totale?|totaal):?", re.IGNORECASE)
_UNIT = re.compile(
    r"[(\[][^\d()\[\]]+[)\]]|-+|[$€£¥%]|usd|eur|gbp|chf|years|months|days|units?", re.IGNORECASE
)


def without_spare_rows(source: TableFile, header: list[str], cells: pd.DataFrame) -> pd.DataFrame:
    """Leaves out empty rows, repeats of the header, a first row of units and a last of totals."""
    repeats_header = np.logical_and.reduce([cells[i] == name for i, name in enumerate(header)])
    source.note(repeats_header.sum(), "Rows that repeat the header, and were left out")
    cells = cells[(cells != "").any(axis=1) & ~repeats_header]
    if len(cells) > 1 and all(map(_UNIT.fullmatch, _filled(cells, 0))) and _is_alone(cells, 0):
        source.notes.append("The row under the header gives units, and was left out.")
        cells = cells.iloc[1:]
    if len(cells) > 1 and _is_total(_filled(cells, -1)) and _is_alone(cells, -1):
        source.notes.append("The last row gives totals, and was left out.")
        cells = cells.iloc[:-1]
    return cells


def _filled(cells: pd.DataFrame, row: int) -> list[str]:
    return [cell for cell in cells.iloc[row] if cell]


def _is_total(filled: list[str]) -> bool:
    label, *sums = filled
    return bool(_TOTAL.fullmatch(label)) and not any(map(str.isalpha, "".join(sums)))


def _is_alone(cells: pd.DataFrame, row: int) -> bool:
    """Whether a row's first filled cell is the only one of its kind in its column."""
    place, cell = next((place, cell) for place, cell in cells.iloc[row].items() if cell)
    return bool((cells[place] == cell).sum() == 1)
