"""Helpers for the labels in a table of decisions: listing, merging and quoting them."""

import re
from collections.abc import Iterable, Sequence

import pandas as pd

from undertow.errors import InputError
from undertow.inputs.labels import label_key
from undertow.inputs.tables import InputTable, recoded

Values = str | Sequence[str]

_TOTAL = re.compile(
    r"(.* )?(sub-?)?totals?:?|totals? \(.*|all|overall|sum"
    r"|(all|total) (groups|applicants|applications|people|races|sexes|genders|ages)"
)


def is_total(label: str) -> bool:
    """Say whether a label marks a row that adds up the others, as "Total" or "All races" does."""
    return bool(_TOTAL.fullmatch(label_key(label)))


def listed(values: Values, among: Iterable[str] = (), separator: str = ",") -> list[str]:
    """Split text at its separators, apart from those inside one of the labels `among`.

    Example:
        >>> listed("Asian,No, not said", among=["No, not said", "No"])
        ['Asian', 'No, not said']
    """
    if isinstance(values, str):
        keys, parts, values = set(map(label_key, among)), values.split(separator), []
        while parts:
            lengths = range(len(parts), 0, -1)
            longest = next((n for n in lengths if label_key(separator.join(parts[:n])) in keys), 1)
            values.append(separator.join(parts[:longest]))
            parts = parts[longest:]
    return [str(value).strip() for value in values if str(value).strip()]


def shown(labels: Iterable[str], most: int = 12) -> str:
    """Quote labels for a message, in sorted order, and count those beyond the first `most`."""
    ordered = sorted(labels)
    more = f", and {len(ordered) - most:,} more" if len(ordered) > most else ""
    return ", ".join(repr(label[:40]) for label in ordered[:most]) + more


def labels_of(table: InputTable, column: str, limit: int | None = None) -> pd.Series:
    """Return a column's cells, with every spelling of a label replaced by its commonest.

    It raises `InputError` if there are more different labels than `limit`.
    """
    cells = table[column]
    counts = cells.value_counts(sort=False)
    if not counts.all():
        cells, counts = cells.cat.remove_unused_categories(), counts[counts > 0]
    keys = dict(zip(counts.index, map(label_key, counts.index), strict=True))
    # The commonest spelling comes last, and so is the one that stays.
    spelling = {keys[cell]: cell for cell in counts.sort_values(kind="stable").index}
    if limit and len(spelling) > limit:
        raise InputError(
            f"{table.path}: the column {column!r} has {len(spelling):,} different values, and the "
            f"limit is {limit}. Name another column, or merge its values."
        )
    return recoded(cells, [spelling[keys[cell]] for cell in cells.cat.categories])
