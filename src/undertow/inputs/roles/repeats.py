"""Finds the rows of recorded decisions that belong to one person, as a join of tables leaves them.

Copies that are taken for different people make every interval too narrow. Where `--id` does not
mark people, the values may show them in three ways:

- a column of codes or serial numbers, none of which occurs in two groups. Where too few repeat to
  rule out chance, or the values have another form, its header must say that it is an id;
- rows that are alike in their other columns, and share a group and an outcome far more often than
  chance allows;
- a table in which every row comes the same number of times, or a multiple of it.

Columns are handled as *codes*: an array with a whole number for each row, which equal cells share.
A *set* is all the rows with one code, and a *run* is a stretch of neighbouring rows with one code.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from undertow.arrays import Bools, Floats, Ints
from undertow.inputs.header import column_key
from undertow.inputs.roles.ids import id_shape, is_id_header
from undertow.inputs.tables import InputTable

# With fewer sets than this, rows may be alike by chance or by design.
_FEWEST_SETS = 20
# A set *agrees* if its rows all have one group, or one outcome. Agreement is evidence of copies
# only if chance would be expected to leave at least this many sets mixed.
_FEWEST_MIXED_BY_CHANCE = 5
# The sets must then go this share of the way from the agreement of chance to complete agreement.
_BEYOND_CHANCE = 0.75
# A block of rows that recurs is taken for a copy only if it has this many runs, of this many
# different lengths. A more regular block may be a pattern that was made by hand.
_FEWEST_RUNS = 100
_FEWEST_RUN_LENGTHS = 4
# The average person is taken to have at most this many rows.
_MOST_COPIES = 100
# A column that is not headed as an id marks people only if the chance is below this that each of
# its codes would stay within one group by luck.
_BY_CHANCE = 0.001
# A column gives the group or the outcome away if its value fixes that in over this share of rows.
_SHARE_THAT_GIVES_AWAY = 0.9
_LARGEST_CODE = 2**62  # codes are renumbered before they would overflow


@dataclass(frozen=True)
class Repeats:
    """Repeats says which person each row belongs to.

    Attributes:
        person: A code for each row, from 0.
        how: What a person's rows have in common, in words that follow "Rows that".
        id_column: The column that marks each person, if there is one.
    """

    person: Ints
    how: str
    id_column: str | None = None

    @property
    def people(self) -> int:
        """Return the number of different people."""
        return int(self.person.max()) + 1


def repeats_by_id(name: str, cells: pd.Series) -> Repeats:
    """Return the people that a column of ids marks. A row with an empty id is a person too."""
    codes = np.where(cells == "", -1 - np.arange(len(cells)), cells.cat.codes)
    return Repeats(pd.factorize(codes)[0], f"share a value of {name!r}", name)


def find_repeats(
    table: InputTable, group: Ints, outcome: Ints, used: Sequence[str]
) -> Repeats | None:
    """Return the repeats that the table's values show, or None if they show none.

    Args:
        table: The rows to be analysed.
        group: The code of each row's group.
        outcome: The code of each row's outcome.
        used: The columns that hold groups, outcomes, or the names that signal groups. None of
            these can mark a person.
    """
    used_keys = set(map(column_key, used))
    places = [p for p, name in enumerate(table.header) if column_key(name) not in used_keys]
    columns = {place: table.cells[place].cat.codes.to_numpy(np.int64) for place in places}
    repeating = {place: codes for place, codes in columns.items() if _distinct(codes) < len(table)}
    if marked := _marked_by_a_column(table, repeating, group):
        return marked

    candidates = []
    # Different people with one surname tend to share a group, and those with one reason for denial
    # share an outcome. Such columns would look like evidence of copies, so they are left out.
    neutral = [codes for codes in repeating.values() if not _gives_away(codes, group, outcome)]
    neutral_rows = _combined(neutral, len(table))
    if _agree_beyond_chance(neutral_rows, group) and _agree_beyond_chance(neutral_rows, outcome):
        whole_rows = _combined([*repeating.values(), group, outcome], len(table))
        candidates.append(Repeats(whole_rows, "are alike in every column"))
    # A join may bring columns of its own, in which one person's rows differ.
    for place, codes in repeating.items():
        if _may_mark_people(codes) and all(
            _agree_beyond_chance(codes, x) for x in (group, outcome)
        ):
            how = f"share their group, outcome and {table.header[place]!r}"
            candidates.append(Repeats(_combined([codes, group, outcome], len(table)), how))
    if candidates:  # the fewest people give the widest intervals, which is the cautious choice
        return min(candidates, key=lambda repeats: repeats.people)

    # If any column differs in every row, the table cannot have been copied whole.
    has_a_value_for_each_row = len(repeating) < len(columns)
    if has_a_value_for_each_row:
        return None
    whole_rows = _combined([*repeating.values(), group, outcome], len(table))
    copies = _times_copied(whole_rows)
    if copies == 1:
        return None
    # Among equal rows, each batch of `copies` is taken to be one person.
    original = pd.Series(whole_rows).groupby(whole_rows).cumcount().to_numpy() // copies
    return Repeats(_combined([whole_rows, original], len(table)), f"come {copies} times")


def count_like_rows(table: InputTable) -> int:
    """Return how many rows have the same cells as another row, apart from a column of ids."""
    columns = []
    for _, cells in table.cells.items():
        codes = cells.cat.codes.to_numpy(np.int64)
        if _distinct(codes) < len(table):
            columns.append(codes)
        elif not id_shape(cells.cat.categories):
            return 0
    sizes = np.bincount(_combined(columns, len(table)))
    return int(sizes[sizes > 1].sum())


def is_constant(values: Ints, within: Ints) -> Bools:
    """Return, for each code of `within`, whether its rows all have the same one of `values`."""
    some_value = np.zeros(within.max() + 1, values.dtype)
    some_value[within] = values
    return np.asarray(np.bincount(within, values != some_value[within]) == 0)


def _distinct(codes: Ints) -> int:
    return int(np.count_nonzero(np.bincount(codes)))


def _may_mark_people(codes: Ints) -> bool:
    """Return whether a column has enough distinct values for each to be one person's."""
    distinct = _distinct(codes)
    return distinct >= _FEWEST_SETS and distinct * _MOST_COPIES >= len(codes)


def _marked_by_a_column(table: InputTable, columns: dict[int, Ints], group: Ints) -> Repeats | None:
    """Return the people marked by the id column with most ids, none of which spans two groups."""
    for place in sorted(columns, key=lambda place: -_distinct(columns[place])):
        cells = table.cells[place]
        is_headed_id = is_id_header(table.header[place])
        if _distinct(columns[place]) < _FEWEST_SETS:
            continue
        if not is_headed_id and not id_shape(cells.cat.categories):
            continue
        spans_groups = ~is_constant(group, columns[place])[columns[place]]
        if (spans_groups & (cells != "")).any():
            continue
        repeats = repeats_by_id(table.header[place], cells)
        if not len(table) / _MOST_COPIES <= repeats.people < len(table):
            continue
        size, sets = np.unique(np.bincount(repeats.person), return_counts=True)
        if is_headed_id or np.prod(_chance_of_agreeing(size, group) ** sets) < _BY_CHANCE:
            return repeats
    return None


def _gives_away(codes: Ints, group: Ints, outcome: Ints) -> bool:
    """Return whether a column fixes the group or the outcome, other than by marking a person."""
    sizes = np.bincount(codes)
    fixes = [
        sizes @ is_constant(x, codes) > _SHARE_THAT_GIVES_AWAY * len(codes)
        for x in (group, outcome)
    ]
    marks_people = all(fixes) and _may_mark_people(codes)
    return any(fixes) and not marks_people


def _combined(columns: Sequence[Ints], rows: int) -> Ints:
    """Return one code for each distinct row of these columns."""
    codes = np.zeros(rows, np.int64)
    for column in columns:
        levels = int(column.max()) + 1
        if (int(codes.max()) + 1) * levels >= _LARGEST_CODE:
            codes = pd.factorize(codes)[0]
        codes = codes * levels + column
    return np.asarray(pd.factorize(codes)[0])


def _chance_of_agreeing(sizes: Ints, values: Ints) -> Floats:
    """Return, for each size, the chance that so many rows picked at random have one value."""
    shares = np.bincount(values) / len(values)
    return np.asarray((shares[shares > 0] ** sizes[:, None]).sum(axis=1))


def _agree_beyond_chance(sets: Ints, values: Ints) -> bool:
    """Return whether the rows of a set all have one value far more often than by chance."""
    sizes = np.bincount(sets)
    has_several_rows = sizes > 1
    if has_several_rows.sum() < _FEWEST_SETS:
        return False
    size, sets_of_size = np.unique(sizes[has_several_rows], return_counts=True)
    expected = float(sets_of_size @ _chance_of_agreeing(size, values))
    mixed_by_chance = has_several_rows.sum() - expected
    excess = is_constant(values, sets)[has_several_rows].sum() - expected
    return bool(
        mixed_by_chance >= _FEWEST_MIXED_BY_CHANCE and excess >= _BEYOND_CHANCE * mixed_by_chance
    )


def _run_lengths(rows: Ints) -> Ints:
    """Return the length of each stretch of equal rows."""
    return np.diff(np.flatnonzero(np.diff(rows, prepend=-1, append=-1)))


def _times_copied(rows: Ints) -> int:
    """Return how many times over the whole table is there, judging by its rows' codes alone.

    Copying multiplies the count of every distinct row, so the counts' greatest common divisor
    tells. Where the counts are too few or all equal, as by design, the order of the rows is used
    instead.
    """
    counts = np.bincount(rows)
    if len(counts) >= _FEWEST_SETS and np.ptp(counts) > 0:
        return int(np.gcd.reduce(counts))
    runs = _run_lengths(rows)
    step = int(np.gcd.reduce(runs))
    once, twice, thrice = (np.count_nonzero(runs == times * step) for times in (1, 2, 3))
    # Chance gives runs of every length, the longer the fewer. A pattern made by hand does not.
    if step > 1 and len(runs) >= _FEWEST_SETS and once > twice > thrice > 0:
        return step
    return _times_appended(rows) if len(runs) >= _FEWEST_RUNS else 1


def _times_appended(rows: Ints) -> int:
    """Return how many times one irregular block of rows follows itself."""
    for times in range(_MOST_COPIES, 1, -1):
        block, left_over = divmod(len(rows), times)
        if not left_over and np.array_equal(rows[block:], rows[:-block]):
            runs = _run_lengths(rows[:block])
            is_irregular = len(runs) >= _FEWEST_RUNS and len(set(runs)) >= _FEWEST_RUN_LENGTHS
            return times if is_irregular and _times_appended(rows[:block]) == 1 else 1
    return 1
