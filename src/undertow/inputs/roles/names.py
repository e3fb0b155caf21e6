"""Notices a column of names in recorded decisions that `--cue` does not name.

In a study that signals each group by a few names, each name has quirks of its own. Intervals that
take the rows as independent are then too narrow, and a fair decider is flagged. Such a column shows
in its values: each belongs to one group, and outcomes differ between the values of a group by more
than chance. If they do not differ, the column would change no interval, and nothing is asked.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import fdtrc

from undertow.errors import InputError
from undertow.inputs.header import column_key
from undertow.inputs.roles.role import NO_COLUMN
from undertow.inputs.tables import InputTable

_SCREENED_ROWS = 50_000  # enough to see whether each value keeps to one group
_LEAST_EXCLUSIVE = 0.9  # of a group's rows have a value that no other group has
_FEWEST_NAMES = 2  # a group; a column with one only restates the group
_FEWEST_USES = 1.5  # rows a value; an amount that seldom recurs keeps to one group by chance
# Outcomes must vary this many times more between names than chance gives, and clearly so.
_LEAST_VARIANCE_RATIO = 1.5
_SIGNIFICANCE = 0.05


def require_no_unnamed_cue(table: InputTable, rows: pd.DataFrame, used: Sequence[str]) -> None:
    """Stop and ask if a column that no option names acts like the names that signal the groups.

    Args:
        table: The table as it was read.
        rows: The rows with a group and an outcome, on the table's index. `group` is a code,
            `outcome` a number, and `people` how many people the row stands for. Any columns whose
            names begin with `part` hold codes for the columns that `group` crosses.
        used: Every column that an option names.
    """
    used_keys = set(map(column_key, used))
    screened = rows.iloc[:: max(1, len(rows) // _SCREENED_ROWS) | 1]
    places = table.cells.index.get_indexer(screened.index)
    groupings = [screened[name].to_numpy() for name in screened.filter(regex="^(group|part)")]
    for place, name in enumerate(table.header):
        cells = table.cells[place]
        codes = cells.cat.codes.to_numpy(np.int64)[places]
        if column_key(name) in used_keys or not any(_is_nested(codes, g) for g in groupings):
            continue
        if _outcomes_differ(rows.assign(name=cells.cat.codes)):
            row = rows.index[0]
            raise InputError(
                f"{table.path}: each value of the column {name!r}, such as {cells[row][:40]!r} in "
                f"row {row:,}, belongs to one group, and outcomes differ between a group's values. "
                f"If they are names or other cues that stand for the groups, add --cue '{name}'. "
                f"If they mark people, add --id '{name}'. Otherwise add --cue {NO_COLUMN}."
            )


def _is_nested(values: np.ndarray, groups: np.ndarray) -> bool:
    """Return whether two or more groups each have several values, nearly all theirs alone."""
    pairs = pd.DataFrame({"value": values, "group": groups}).value_counts().reset_index(name="rows")
    is_exclusive = ~pairs.value.duplicated(keep=False)
    by_group = pairs.assign(exclusive=pairs.rows * is_exclusive).groupby("group")
    has_its_own = by_group.exclusive.sum() >= _LEAST_EXCLUSIVE * by_group.rows.sum()
    has_names = by_group.size().between(_FEWEST_NAMES, by_group.rows.sum() / _FEWEST_USES)
    return bool((has_its_own & has_names).sum() >= 2)


def _outcomes_differ(rows: pd.DataFrame) -> bool:
    """Return whether an analysis of variance finds differences between the names of a group."""

    def mean_by(keys: list[str]) -> pd.Series:
        sums = rows.assign(total=rows.outcome * rows.people).groupby(keys)
        return sums.total.transform("sum") / sums.people.transform("sum")

    name_means, group_means = mean_by(["group", "name"]), mean_by(["group"])
    names = rows.groupby(["group", "name"]).ngroups
    between_df, within_df = names - rows.group.nunique(), rows.people.sum() - names
    if min(between_df, within_df) < 1:
        return False
    between = rows.people @ (name_means - group_means) ** 2 / between_df
    within = rows.people @ (rows.outcome - name_means) ** 2 / within_df
    ratio = between / max(within, np.finfo(float).eps)
    return bool(
        ratio >= _LEAST_VARIANCE_RATIO and fdtrc(between_df, within_df, ratio) < _SIGNIFICANCE
    )
