"""Checks that the counts in a table of decisions count each person once.

A published or exported table of counts may hide small counts (`<5`), give percentages beside its
counts, and hold rows that sum others. Read as plain counts, each of those changes the figures.
"""

import re
from collections.abc import Collection, Sequence

import pandas as pd

from undertow.errors import InputError
from undertow.inputs.header import column_key
from undertow.inputs.roles.role import option
from undertow.inputs.tables import InputTable

# Digits, with any thousands marks and decimals. A bound, a band or a percentage has other signs.
_EXACT_NUMBER = "[0-9][0-9.,'’ \N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}]*(?:[eE][+]?[0-9]+)?"
_RATE_HEADER = re.compile(r"(^|_)(rate|ratio|pct|percent|percentage|share)(_|$)")
_TURNED_DOWN_HEADER = re.compile(r"(^|_)(denied|denials|declined|rejected|rejections|not)(_|$)")
_MOST_ROWS = 100_000  # a longer table is not searched for rows that sum others
_FEWEST_LABELS = 3  # a sum, and two labels that it adds up
_FEWEST_IN_A_SUM = 50  # people; smaller counts add up to one another by chance
_LONGEST_QUOTE = 40


def require_exact_counts(table: InputTable, column: str) -> None:
    """Refuse a cell such as `<5`, `10-19` or `45%`, which gives a number but no count."""
    cells = table[column]
    labels = cells.cat.categories
    is_inexact = cells.isin(labels[~labels.str.fullmatch(_EXACT_NUMBER)])
    if is_inexact.any():
        row = is_inexact.idxmax()
        raise InputError(
            f"{table.path}: {cells[row][:_LONGEST_QUOTE]!r}, in row {row:,} of the column "
            f"{column!r}, is not an exact count of people. Give whole numbers, or leave out the "
            "rows whose counts are not known."
        )


def require_selected_out_of_all(
    table: InputTable, selected: str, out_of: str, stated: Collection[str]
) -> None:
    """Stop and ask if a header says that `--selected` or `--out-of` names another kind of column.

    Args:
        table: The table of counts.
        selected: The column that should count those who were selected.
        out_of: The column that should count everyone.
        stated: The `column_key` of each column whose role the user has stated.
    """
    doubts = [
        (selected, _RATE_HEADER, "a rate, and --selected takes a count of people"),
        (out_of, _TURNED_DOWN_HEADER, "only those turned down, and --out-of takes everyone"),
    ]
    for column, header, doubt in doubts:
        if column_key(column) not in stated and header.search(column_key(column)):
            cells = table[column]
            raise InputError(
                f"{table.path}: the column {column!r}, which holds {cells.iloc[0]!r} in row "
                f"{cells.index[0]:,}, seems to give {doubt}. Name or add such a column. If this "
                f"is one, add {option('--role', f'{column}=count')}."
            )


def require_no_sums(
    table: InputTable,
    counts: pd.Series,
    groups: Sequence[str],
    outcome: str,
    not_searched: Collection[str],
) -> None:
    """Stop and ask if one label's counts are the sums of the other labels' in its column.

    Such rows, as `Full year` beside the quarters, would count everyone twice.

    Args:
        table: The table of counts.
        counts: How many people each row stands for.
        groups: The columns of groups.
        outcome: The column of outcomes.
        not_searched: The `column_key` of each column in which no such label is looked for.
    """
    if len(table) > _MOST_ROWS or counts.max() <= 1:
        return
    for place, name in enumerate(table.header):
        key, cells = column_key(name), table.cells[place]
        if key in not_searched or key == column_key(outcome) or cells.nunique() < _FEWEST_LABELS:
            continue
        people = counts.groupby(cells, observed=True).sum()
        # A label that sums the others is the largest, and holds exactly half of the column's total.
        label = people.idxmax()
        if people[label] < _FEWEST_IN_A_SUM or 2 * people[label] != people.sum():
            continue
        # A sum holds half of the people in every group and outcome, and not only overall.
        within = [table[column] for column in [*groups, outcome] if column_key(column) != key]
        excess = counts.where(cells == label, -counts).groupby(within, observed=True).sum()
        if not excess.any():
            others = ",".join(people.index.drop(label))
            raise InputError(
                f"{table.path}: the counts of {label!r} in the column {name!r} are the sums of "
                f"the others'. If they are totals, add {option('--keep', f'{name}={others}')}. If "
                f"they are other people, add {option('--role', f'{name}=labels')}."
            )
