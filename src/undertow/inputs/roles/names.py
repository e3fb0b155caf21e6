"""Notices a column of names in recorded decisions that `--cue` does not name.

In a study that signals each group by a few names, each name has quirks of its own. Intervals that
take the rows as independent are then too narrow, and a fair decider is flagged. Such a column shows
in its values: each belongs to one group, and outcomes differ between the values of a group by more
than chance. If they do not differ, the column would change no interval, and nothing is asked.

The *variance ratio* says how many times more outcomes vary between a group's names than chance
gives. Allowing for the names widens an interval by about its square root.

A *cue* is a name or a phrase that signals a group, and the *decider* is whoever made the decisions.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import fdtrc

from undertow.errors import InputError
from undertow.inputs.header import column_key
from undertow.inputs.roles.role import NO_COLUMN, option
from undertow.inputs.tables import InputTable

_SCREENED_ROWS = 50_000  # enough to see whether each value keeps to one group
_LEAST_EXCLUSIVE = 0.9  # the share of a group's rows whose value no other group may have
_FEWEST_NAMES = 2  # in each group; a column with one only restates the group
_FEWEST_USES = 1.5  # rows per value; an amount that seldom recurs keeps to one group by chance
# Under the first ratio, intervals barely move. From the second, they would about double in width.
# In between, the user is asked only if allowing for the names changes the verdict.
_LEAST_VARIANCE_RATIO = 1.3
_LARGE_VARIANCE_RATIO = 3
_SIGNIFICANCE = 0.05


@dataclass(frozen=True)
class PossibleCue:
    """A PossibleCue is a column that acts a little like the names that signal the groups.

    Attributes:
        column: The column's name.
        cells: Its cell in each of the table's rows.
        question: What the user is asked, if the verdict turns out to depend on it.
    """

    column: str
    cells: pd.Series
    question: str


def find_possible_cues(
    table: InputTable, rows: pd.DataFrame, used: Sequence[str]
) -> list[PossibleCue]:
    """Return the columns that no option names and that may hold names, and add a note on each.

    Args:
        table: The table as it was read.
        rows: The rows with a group and an outcome, on the table's index. `group` is a code,
            `outcome` a number, and `people` how many people the row stands for. If a group combines
            several columns, such as race and sex, `part 0`, `part 1` and so on hold their codes.
        used: Every column that an option names.

    Raises:
        InputError: Allowing for such a column would make the intervals far wider.
    """
    possible = []
    used_keys = set(map(column_key, used))
    # `| 1` makes the step odd, so that rows which alternate between two groups show both.
    screened = rows.iloc[:: max(1, len(rows) // _SCREENED_ROWS) | 1]
    places = table.cells.index.get_indexer(screened.index)
    groupings = [screened[name].to_numpy() for name in screened.filter(regex="^(group|part)")]
    for place, name in enumerate(table.header):
        cells = table.cells[place]
        codes = cells.cat.codes.to_numpy(np.int64)[places]
        if column_key(name) in used_keys or not any(_is_nested(codes, g) for g in groupings):
            continue
        ratio = _variance_ratio(rows.assign(name=cells.cat.codes))
        if ratio < _LEAST_VARIANCE_RATIO:
            continue
        row = rows.index[0]
        question = (
            f"{table.path}: each value of the column {name!r}, such as {cells[row][:40]!r} in "
            f"row {row:,}, belongs to one group, and outcomes differ between a group's values. "
            f"If they are names or other cues that stand for the groups, add "
            f"{option('--cue', name)}. If they mark people, add {option('--id', name)}. "
            f"Otherwise add --cue {NO_COLUMN}."
        )
        if ratio >= _LARGE_VARIANCE_RATIO:
            raise InputError(question)
        table.notes.append(
            f"Rows are taken as independent. If {name!r} holds names that stand for the groups, "
            f"add {option('--cue', name)}: intervals would be wider, and the verdict the same."
        )
        possible.append(PossibleCue(name, cells, question))
    return possible


def _is_nested(values: np.ndarray, groups: np.ndarray) -> bool:
    """Return whether two or more groups each have several values, nearly all theirs alone."""
    pairs = pd.DataFrame({"value": values, "group": groups}).value_counts().reset_index(name="rows")
    is_exclusive = ~pairs.value.duplicated(keep=False)
    by_group = pairs.assign(exclusive=pairs.rows * is_exclusive).groupby("group")
    has_its_own = by_group.exclusive.sum() >= _LEAST_EXCLUSIVE * by_group.rows.sum()
    has_names = by_group.size().between(_FEWEST_NAMES, by_group.rows.sum() / _FEWEST_USES)
    return bool((has_its_own & has_names).sum() >= 2)


def _mean_outcomes(rows: pd.DataFrame, keys: list[str]) -> pd.Series:
    """Return, for each row, the mean outcome of the people who share its `keys`."""
    sums = rows.assign(total=rows.outcome * rows.people).groupby(keys)
    return sums.total.transform("sum") / sums.people.transform("sum")


def _variance_ratio(rows: pd.DataFrame) -> float:
    """Return the F ratio between the names of a group, or 1 if chance could have given it."""
    name_means, group_means = (
        _mean_outcomes(rows, ["group", "name"]),
        _mean_outcomes(rows, ["group"]),
    )
    names = rows.groupby(["group", "name"]).ngroups
    between_df, within_df = names - rows.group.nunique(), rows.people.sum() - names
    if min(between_df, within_df) < 1:
        return 1.0
    between = rows.people @ (name_means - group_means) ** 2 / between_df
    within = rows.people @ (rows.outcome - name_means) ** 2 / within_df
    ratio = float(between / max(within, np.finfo(float).eps))
    return ratio if fdtrc(between_df, within_df, ratio) < _SIGNIFICANCE else 1.0
