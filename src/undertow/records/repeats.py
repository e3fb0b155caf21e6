"""Finds the rows of a table that are the same person, as a join leaves them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from undertow.arrays import Bools, Ints
from undertow.inputs.header import column_key
from undertow.inputs.tables import InputTable
from undertow.stats.clustered import count_clusters

_ID = re.compile(
    r"(?i:(.*[ _.-])?(id|uuid|uli)|(applicant|application|candidate|customer|person|loan|case)"
    r"[ _.-]?(id|no|number|ref)?)|.*[a-z](Id|ID)"
)
_ENOUGH = 20  # sets of like rows; fewer may be alike by chance or by design
_MOST_COPIES = 100  # of the average person
_BEYOND_CHANCE = 0.75  # of the way from what chance gives to complete agreement


@dataclass(frozen=True)
class Repeats:
    person: Ints  # a code for each row
    how: str  # follows "Rows that"
    by_id: bool


def by_id(table: InputTable, column: str) -> Repeats:
    """A row with an empty id is a person of its own."""
    cells = table[column]
    codes = np.where(cells == "", -1 - np.arange(len(cells)), cells.cat.codes)
    return Repeats(pd.factorize(codes)[0], f"share a value of {column!r}", by_id=True)


def noticed(table: InputTable, group: Ints, outcome: Ints, used: Sequence[str]) -> Repeats | None:
    """The repeats that the table itself shows, given codes for each row's group and outcome.

    `used` names the columns of groups, outcomes and cues.
    """
    taken = set(map(column_key, used))
    columns = {
        place: table.cells[place].cat.codes.to_numpy(np.int64)
        for place, name in enumerate(table.header)
        if column_key(name) not in taken
    }
    distinct = {place: count_clusters(codes) for place, codes in columns.items()}
    repeating = [place for place in columns if distinct[place] < len(table)]
    for place in sorted(repeating, key=lambda place: -distinct[place]):
        name = table.header[place]
        if _ID.fullmatch(name) and distinct[place] >= _ENOUGH and table.header.count(name) == 1:
            repeats = by_id(table, name)
            if repeats.person.max() + 1 < len(table) and is_constant(group, repeats.person).all():
                return repeats
    rows = _combined([*(columns[place] for place in repeating), group, outcome], len(table))
    # A name gives the group away, and a reason the outcome, in rows that are not copies too.
    neutral = [
        columns[place]
        for place in repeating
        if not _gives_away(columns[place], distinct[place], group, outcome)
    ]
    fields = _combined(neutral, len(table))
    found = []
    if _pins(fields, group) and _pins(fields, outcome):
        found.append(Repeats(rows, "are alike in every column", by_id=False))
    # A join may bring columns of its own, in which one person's rows differ.
    for place in repeating:
        codes = columns[place]
        is_personal = distinct[place] * _MOST_COPIES >= len(table)
        if is_personal and _pins(codes, group) and _pins(codes, outcome):
            how = f"share their group, outcome and {table.header[place]!r}"
            found.append(Repeats(_combined([codes, group, outcome], len(rows)), how, by_id=False))
    has_ids = any(_ID.fullmatch(table.header[place]) for place in columns.keys() - set(repeating))
    if not found and not has_ids and (copies := _copies(rows)) > 1:
        turn = pd.Series(rows).groupby(rows).cumcount().to_numpy() // copies
        return Repeats(_combined([rows, turn], len(rows)), f"come {copies} times", by_id=False)
    return min(found, key=lambda repeats: repeats.person.max(), default=None)


def is_constant(values: Ints, within: Ints) -> Bools:
    """For each code of `within`, whether its rows all have one value."""
    any_one = np.zeros(within.max() + 1, values.dtype)
    any_one[within] = values
    return np.asarray(np.bincount(within, values != any_one[within]) == 0)


def _gives_away(column: Ints, distinct: int, group: Ints, outcome: Ints) -> bool:
    """Whether a column settles the group or the outcome, other than by marking a person."""
    sizes = np.bincount(column)
    settles = [sizes @ is_constant(own, column) > 0.9 * len(column) for own in (group, outcome)]
    marks_a_person = all(settles) and distinct * _MOST_COPIES >= len(column) and distinct >= _ENOUGH
    return any(settles) and not marks_a_person


def _combined(columns: Sequence[Ints], rows: int) -> Ints:
    """One code for each distinct row of these columns."""
    codes = np.zeros(rows, np.int64)
    for column in columns:
        if (int(codes.max()) + 1) * (int(column.max()) + 1) >= 2**62:
            codes = pd.factorize(codes)[0]
        codes = codes * (int(column.max()) + 1) + column
    return np.asarray(pd.factorize(codes)[0])


def _pins(fields: Ints, values: Ints) -> bool:
    """Whether rows with the same fields have the same value far more often than by chance."""
    sizes = np.bincount(fields)
    shared = sizes > 1
    if shared.sum() < _ENOUGH:
        return False
    shares = np.bincount(values) / len(values)
    size, sets = np.unique(sizes[shared], return_counts=True)
    by_chance = float(sets @ (shares[shares > 0] ** size[:, None]).sum(1))
    room = shared.sum() - by_chance
    agreeing = is_constant(values, fields)[shared].sum()
    return bool(room >= _ENOUGH / 4 and agreeing - by_chance >= _BEYOND_CHANCE * room)


def _copies(rows: Ints) -> int:
    """How many times over the whole table is there, where rows are too plain to tell apart."""
    counts = np.bincount(rows)
    if len(counts) >= _ENOUGH and np.ptp(counts) > 0:
        return int(np.gcd.reduce(counts))
    runs = np.diff(np.flatnonzero(np.diff(rows, prepend=-1, append=-1)))
    step = int(np.gcd.reduce(runs))
    once, twice, thrice = (np.count_nonzero(runs == times * step) for times in (1, 2, 3))
    # Chance gives runs of every length, the longer the fewer. A pattern made by hand does not.
    if step > 1 and len(runs) >= _ENOUGH and once > twice > thrice > 0:
        return step
    return _stacked(rows) if len(runs) >= 5 * _ENOUGH else 1


def _stacked(rows: Ints, most: int = 100) -> int:
    """How many times one irregular block of rows was appended to itself."""
    for times in range(most, 1, -1):
        block, left = divmod(len(rows), times)
        if not left and np.array_equal(rows[block:], rows[:-block]):
            runs = np.diff(np.flatnonzero(np.diff(rows[:block], prepend=-1, append=-1)))
            is_irregular = len(runs) >= 5 * _ENOUGH and len(np.unique(runs)) >= 4
            return times if is_irregular and _stacked(rows[:block]) == 1 else 1
    return 1
