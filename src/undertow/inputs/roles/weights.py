"""Settles how many people each row of recorded decisions stands for.

A *count* says that the row stands for so many people, who all had the row's outcome. A *sampling
weight* moves the rates, but the row stays one person, so intervals are far wider. A
*cross-tabulation* is a table with one row for each combination of its labels, and a column of
counts. A *summary* has a rate or a mean in each row, which is nobody's own outcome.
"""

import math
import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from undertow.errors import InputError
from undertow.inputs.header import column_key
from undertow.inputs.roles.ids import id_shape
from undertow.inputs.roles.role import NO_COLUMN, Role, option
from undertow.inputs.tables import InputTable

_MOST_PEOPLE = 1e12  # a larger sum of weights is a column of something else
_MOST_ROWS_SEARCHED = 1000  # a longer table is not searched for counts by their values alone
_LEAST_FILLED = 2 / 3  # the share of label combinations that must occur in a cross-tabulation
_LONGEST_QUOTE = 40
# Headers are consulted only where the values leave a doubt. They are matched as `column_key`s.
# A header with any other word, such as `pop_count`, may well be a sampling weight's.
_COUNT_WORD = r"freq|frequency|(head)?counts?|n|num|number|people|persons|applica(nt|tion)s?|cases"
_COUNT_HEADER = re.compile(rf"({_COUNT_WORD})(_(of_)?({_COUNT_WORD}))?")
_WEIGHT_HEADER = re.compile(r"weight|wgt|wt(_|\d|$)|^wt")
# Unlike `number` or `cases`, these headers can hardly mean anything but a count of people.
_ONLY_A_COUNT_HEADER = re.compile(r"freq|frequency|(head)?counts?|n|people")
_RATE_OF_DECISIONS_HEADER = re.compile(
    r"(select|approv|accept|deni|declin|reject|hir|pass|callback|admi|offer)[a-z]*_"
    r"(rate|ratio|pct|percent|share)|impact_ratio"
)
_MEAN_HEADER = re.compile(r"(^|_)(mean|avg|average|median)(_|$)")


def read_weights(table: InputTable, column: str) -> pd.Series:
    """Return a column's numbers, and raise `InputError` unless every one can be a weight."""
    weights = table.numbers(column)
    unusable = weights.index[~(weights >= 0)]
    if len(unusable):
        raise InputError(
            f"{table.path}: the weight in row {unusable[0]:,} of the column {column!r} is "
            f"{table[column][unusable[0]][:_LONGEST_QUOTE]!r}. Give every row a number that is 0 "
            "or more."
        )
    if weights.sum() > _MOST_PEOPLE:
        raise InputError(f"{table.path}: the column {column!r} is too large to hold weights.")
    return weights


def settle_weight(
    table: InputTable, column: str, labels: Sequence[str], *, stated: str | None, has_id: bool
) -> Role:
    """Return whether the column named by `--weight` is a count or a sampling weight.

    Args:
        table: The rows to be analysed.
        column: The column of weights.
        labels: The columns of groups and of outcomes.
        stated: The role that the user gave it, `count` or `weight`, if any.
        has_id: Whether `--id` marks each row's person, so that no row can count several.

    Raises:
        InputError: The weights are whole numbers, and nothing shows which kind they are.
    """
    weights = read_weights(table, column)
    has_fractions = (weights % 1 != 0).any()
    if stated == "count" and (has_fractions or has_id):
        raise InputError(
            f"{table.path}: a count such as {column!r} takes whole numbers, and no --id."
        )
    if stated:
        return Role(column, "count" if stated == "count" else "weight")
    if has_fractions:
        return Role(column, "weight", "it holds fractions")
    if has_id:
        return Role(column, "weight", "--id marks each person")
    if weights.max() == 1:
        return Role(column, "count", "it is never over 1")
    if _is_cross_tabulation(table, column_key(column), labels):
        return Role(column, "count", "each combination of labels has one row")
    if _WEIGHT_HEADER.search(column_key(column)):
        return Role(column, "weight", "by its header; --role sets another")
    if _COUNT_HEADER.fullmatch(column_key(column)):
        return Role(column, "count", "by its header; --role sets another")
    row = weights.idxmax()
    raise InputError(
        f"{table.path}: the column {column!r} holds whole numbers, such as {table[column][row]!r} "
        f"in row {row:,}. If that row stands for so many people with its very outcome, add "
        f"{option('--role', f'{column}=count')}. If it is one person with a sampling weight, add "
        f"{option('--role', f'{column}=weight')}. If its outcome is a rate, give --selected COLUMN "
        f"{option('--out-of', column)}."
    )


def require_no_unnamed_count(table: InputTable, labels: Sequence[str], used: Sequence[str]) -> None:
    """Stop and ask if a column that no option names may count people, and note a likely weight.

    Args:
        table: The rows to be analysed.
        labels: The columns of groups and of outcomes.
        used: Every column that an option names.
    """
    used_keys = set(map(column_key, used))
    for place, name in enumerate(table.header):
        key, cells = column_key(name), table.cells[place]
        is_headed_count = bool(_ONLY_A_COUNT_HEADER.fullmatch(key))
        is_headed_weight = bool(_WEIGHT_HEADER.search(key) or _COUNT_HEADER.fullmatch(key))
        is_worth_reading = is_headed_count or is_headed_weight or len(table) <= _MOST_ROWS_SEARCHED
        if key in used_keys or not is_worth_reading or not _could_be_weights(cells):
            continue
        if is_headed_count or (
            _could_be_counts(cells) and _is_cross_tabulation(table, key, labels)
        ):
            raise InputError(
                f"{table.path} looks like a table of counts, with the number of people in the "
                f"column {name!r}, such as {cells.iloc[0]!r} in row {cells.index[0]:,}. Add "
                f"{option('--weight', name)}, or --weight {NO_COLUMN} if each row is one person."
            )
        if is_headed_weight:
            table.notes.append(f"If {name!r} holds weights, add {option('--weight', name)}.")


def require_no_summary(
    table: InputTable, outcome: str, groups: Sequence[str], weight: str | None
) -> None:
    """Refuse a number that plainly sums up many people, such as a selection rate.

    That is so if each group has a single row, or if the number times the weight gives another
    column, as a rate times the applicants gives those selected. Values cannot tell a branch's rate
    from a person's probability, so there the header decides.
    """
    numbers = table.numbers(outcome)
    group_cells = pd.concat([table[name] for name in groups], axis=1)
    key = column_key(outcome)
    is_summary = (
        not group_cells.duplicated().any()
        or bool(_RATE_OF_DECISIONS_HEADER.search(key))
        or (bool(_MEAN_HEADER.search(key)) and _is_cross_tabulation(table, key, groups))
    )
    if weight and not is_summary:
        is_summary = _is_in_another_column(
            table, numbers * table.numbers(weight), [outcome, weight]
        )
    if is_summary and numbers.notna().any():
        raise _summary_error(table, outcome, weight or "COLUMN")


def require_own_numbers(table: InputTable, outcome: str, count: str) -> None:
    """Stop and ask unless a table of counts shows that its numbers are people's own.

    People who are alike in their labels differ in a number of their own, so they fill several
    rows. A table with one number for each combination of labels holds rates or means. So does one
    whose numbers mostly lie strictly between 0 and 1.
    """
    others = _label_columns(table, {column_key(outcome), column_key(count)})
    is_share = table.numbers(outcome).dropna().between(0, 1, inclusive="neither").mean() > 1 / 2
    if is_share or not others.duplicated().any():
        raise _summary_error(table, outcome, count)


def _summary_error(table: InputTable, outcome: str, total: str) -> InputError:
    row = table.numbers(outcome).first_valid_index() or table.cells.index[0]
    return InputError(
        f"{table.path}: {table[outcome][row][:_LONGEST_QUOTE]!r}, in row {row:,} of the column "
        f"{outcome!r}, looks like a rate or a mean, and not like one person's outcome. For a rate, "
        f"give --selected COLUMN {option('--out-of', total)} in place of --outcome, --better and "
        "--weight. For a mean, use a table with a row for each person. If everyone in a row had "
        f"that very number, add {option('--role', f'{outcome}=number')}."
    )


def _plain_numbers(cells: pd.Series) -> pd.Series:
    """Return the number in each cell, or NaN. Unlike `InputTable.numbers`, it never raises."""
    numbers = pd.to_numeric(cells.cat.categories.str.replace(",", ""), errors="coerce")
    return pd.Series(numbers.to_numpy(float)[cells.cat.codes], cells.index)


def _could_be_weights(cells: pd.Series) -> bool:
    """Return whether the cells are numbers from 0 up that do more than number the rows."""
    numbers = _plain_numbers(cells)
    if not (numbers >= 0).all() or numbers.max() <= 1:
        return False
    numbers_the_rows = numbers.is_unique and id_shape(cells.cat.categories) is not None
    return not numbers_the_rows


def _could_be_counts(cells: pd.Series) -> bool:
    return cells.nunique() > 1 and bool((_plain_numbers(cells) % 1 == 0).all())


def _is_in_another_column(table: InputTable, products: pd.Series, used: Sequence[str]) -> bool:
    """Return whether a column holds whole numbers close to `products`, or to 1% of them."""
    if len(table) > _MOST_ROWS_SEARCHED:
        return False
    used_keys = set(map(column_key, used))
    for place, name in enumerate(table.header):
        if column_key(name) in used_keys or not _could_be_counts(table.cells[place]):
            continue
        counts = _plain_numbers(table.cells[place])
        # A printed rate is rounded, and may be a percentage.
        if any(np.allclose(products / scale, counts, rtol=0.05, atol=0.5) for scale in (1, 100)):
            return True
    return False


def _label_columns(table: InputTable, left_out: set[str], kept: Sequence[str] = ()) -> pd.DataFrame:
    """Return the columns whose values may be the labels of a cross-tabulation.

    Those are the `kept` ones, and all others but those `left_out`, those with a value for each row,
    and numbers that mostly differ, such as a second count or a percentage.
    """
    kept_keys = set(map(column_key, kept))
    places = []
    for place, name in enumerate(table.header):
        cells, key = table.cells[place], column_key(name)
        distinct = cells.nunique()
        is_measure = distinct > len(cells) / 2 and _plain_numbers(cells).notna().all()
        if key in kept_keys or not (key in left_out or is_measure or distinct == len(cells)):
            places.append(place)
    return table.cells[places]


def _is_cross_tabulation(table: InputTable, count_key: str, labels: Sequence[str]) -> bool:
    """Return whether no two rows have the same labels, and most combinations of labels occur."""
    columns = _label_columns(table, {count_key}, kept=labels)
    combinations = math.prod(map(int, columns.nunique()))
    return len(table) >= _LEAST_FILLED * combinations and not columns.duplicated().any()
