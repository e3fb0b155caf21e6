"""Which rows of a table are analysed, and how many people each one stands for."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from undertow.errors import InputError
from undertow.inputs.header import column_key
from undertow.inputs.labels import label_key
from undertow.inputs.tables import InputTable
from undertow.records.words import is_total, listed, shown

NO_WEIGHT = "none"
_MOST_PEOPLE = 1e12
_MOST_LABELS = 1000
_SURELY_COUNTS = re.compile(r"freq|frequency|counts?|headcount|n|people", re.IGNORECASE)
_NAMES_A_COUNT = re.compile(
    r"freq|(^|_|head)counts?(_|$)|^n(_|$)|^num|people|persons|applica|cases"
)
_FEW_CELLS = 100
_PERHAPS_WEIGHTS = re.compile(
    r"total|cases|applicants|applications|wt|wgt|(.*[ _])?weights?", re.IGNORECASE
)


def without(table: InputTable, dropped: pd.Series | np.ndarray, what: str) -> InputTable:
    """The table without the marked rows, and with a note of how many they were."""
    dropped = np.asarray(dropped)
    if not dropped.any():
        return table
    if dropped.all():
        raise InputError(f"{table.path} has no rows left. {what}: all {len(table):,}.")
    table.notes.append(f"{what}: {dropped.sum():,}.")
    return replace(table, cells=table.cells[~dropped])


def filter_parts(rule: str) -> tuple[str, str]:
    column, equals, values = rule.partition("=")
    if not (equals and column.strip() and values.strip()):
        raise InputError(f"--keep takes COLUMN=VALUES, such as year=2023,2024, and not {rule!r}.")
    return column.strip(), values.strip()


def kept_by(table: InputTable, rule: str) -> pd.Series:
    """Marks the rows that a `--keep` rule keeps."""
    column, values = filter_parts(rule)
    labels = list(table[column].cat.categories)
    wanted = set(map(label_key, listed(values, labels)))
    if absent := wanted - set(map(label_key, labels)):
        raise InputError(
            f"{table.path}: the column {column!r} never holds {min(absent)!r}, which --keep asks "
            f"for. Choose from: {shown(filter(None, labels))}."
        )
    return table[column].isin([label for label in labels if label_key(label) in wanted])


def without_totals(table: InputTable, checked: Iterable[pd.Series]) -> InputTable:
    """Leaves out the rows that one of the `checked` columns marks as sums of others."""
    totals, found = np.zeros(len(table), bool), set()
    for cells in checked:
        labels = cells.cat.categories
        marks = list(filter(is_total, labels)) if len(labels) <= _MOST_LABELS else []
        # A total sums at least two other labels.
        if marks and cells.nunique() - len(marks) >= 2:
            totals |= cells.isin(marks).to_numpy()
            found.update(marks)
    return without(table, totals, f"Rows of totals ({shown(found)}), which were left out")


def weights_of(table: InputTable, column: str) -> pd.Series:
    weights = table.numbers(column)
    if len(bad := weights.index[~(weights >= 0)]):
        raise InputError(
            f"{table.path}: the weight in row {bad[0]:,} of the column {column!r} is "
            f"{table[column][bad[0]][:40]!r}. Give every row a number that is 0 or more."
        )
    if weights.sum() > _MOST_PEOPLE:
        raise InputError(f"{table.path}: the column {column!r} is too large to hold weights.")
    return weights


def are_counts(table: InputTable, column: str, weights: pd.Series, labels: Sequence[str]) -> bool:
    """Whether weights count people. A survey's may be whole too, but its rows are not cells.

    `labels` are the columns of groups and outcomes.
    """
    if (weights % 1 != 0).any():
        return False
    name = column_key(column)
    is_named = _NAMES_A_COUNT.search(name) and "weight" not in name
    if is_named or len(table) <= _FEW_CELLS or weights.max() == 1:
        return True
    keys = list(map(column_key, table.header))
    cells = table.cells.loc[:, [key != column_key(column) for key in keys]]
    cells = cells.loc[:, cells.nunique() < len(cells)]
    taken = set(map(column_key, labels))
    fields = [place for place in cells if keys[place] not in taken]
    if not fields:
        return not cells.duplicated().any()
    return bool(not cells.duplicated().any() and cells.duplicated(fields, keep=False).mean() > 0.5)


def require_one_person_a_row(table: InputTable, labels: Sequence[str], used: Sequence[str]) -> None:
    """Refuses a table of counts, and notes a column that may hold weights.

    `labels` are the columns of groups and outcomes, and `used` every column that an option names.
    """
    taken = set(map(column_key, used))
    for place, name in enumerate(table.header):
        named = _SURELY_COUNTS.fullmatch(name) or _PERHAPS_WEIGHTS.fullmatch(name)
        if column_key(name) in taken or not (named or len(table) <= _MOST_LABELS):
            continue
        if not _could_be_weights(table.cells[place]):
            continue
        is_cross_tabulated = _is_cross_tabulated(table, place, labels)
        may_count = named or _NAMES_A_COUNT.search(column_key(name))
        if _SURELY_COUNTS.fullmatch(name) or (is_cross_tabulated and may_count):
            raise InputError(
                f"{table.path} looks like a table of counts, with the number of people in the "
                f"column {name!r}. Add --weight {name}, or --weight {NO_WEIGHT} if each row is one "
                "person."
            )
        if named or is_cross_tabulated:
            table.notes.append(
                f"Each row counts as one person. If {name!r} holds weights, add --weight {name}."
            )


def _could_be_weights(cells: pd.Series) -> bool:
    """Numbers that are not all 1, and that do not just number the rows."""
    labels = cells.cat.remove_unused_categories().cat.categories
    numbers = pd.to_numeric(labels.str.replace(",", ""), errors="coerce").to_numpy(float)
    if not (numbers >= 0).all() or numbers.max() <= 1:
        return False
    return not (len(numbers) == len(cells) and numbers.min() <= 1 and np.ptp(numbers) < len(cells))


def _is_cross_tabulated(table: InputTable, count_place: int, labels: Sequence[str]) -> bool:
    """Whether the other columns give each row a cell of its own, and fill most of their grid."""
    counts = table.cells[count_place]
    if counts.nunique() == 1 or counts.cat.categories.str.contains(r"\.\d*[1-9]").any():
        return False
    others = table.cells.drop(columns=count_place)
    levels = others.nunique()
    others = others.loc[:, levels < len(table)]
    if others.shape[1] < len(labels) or others.duplicated().any():
        return False
    return bool(math.prod(map(int, levels[others.columns])) <= 1.5 * len(table))
