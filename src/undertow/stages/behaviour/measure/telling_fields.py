"""Finds which of the applicants' fields go with the answers, from their values alone.

A field tells of the answers if applicants with like values got like answers. A score does, and an
id does not, whatever either is called.

A *cell* is one applicant's value of a field, as text. *Merit* is the field that a competent decider
must respond to, such as a credit score. Every array has one number for each row of the fields.
"""

import numpy as np
import pandas as pd
from scipy.special import fdtrc

from undertow.arrays import Floats
from undertow.inputs.numbers import Ambiguous
from undertow.scenario.profiles import numbers_in

_BINS = 10  # into which a field of numbers is divided
# The degrees of freedom within levels that a test needs. An id, with a level a row, leaves none.
_LEAST_WITHIN = 10
_CLEAR = 1e-4  # the p-value for a relation; strict, since a file may have hundreds of columns
_SAME_ORDER = 0.99  # the rank correlation from which two fields only restate each other
# Stand-ins must explain this share of the variance in the answers that merit explains. It is below
# 1 because a sum of their effects only approximates a rule such as a ratio.
_NEARLY_AS_TELLING = 0.6
_PROSE_LENGTH = 80  # characters in a mean cell; an id or an address is shorter


def telling_fields(fields: pd.DataFrame, values: Floats) -> list[str]:
    """Return the fields that are clearly related to the values, the most closely related first.

    Example:
        >>> fields = pd.DataFrame({"ssn": [f"x{n}" for n in range(60)], "grade": ["A", "B"] * 30})
        >>> telling_fields(fields, np.array([1.0, 0.0] * 30))
        ['grade']
    """
    explained = {name: _share_explained(_levels(fields[name]), values) for name in sorted(fields)}
    telling = [field for field, share in explained.items() if share > 0]
    return sorted(telling, key=lambda field: -explained[field])


def stand_ins_for_merit(fields: pd.DataFrame, merit: Floats, answers: Floats) -> list[str]:
    """Return the fields through which answers could follow merit without depending on it.

    One that only restates merit's order is left out, as the row numbers of a sorted file do.
    There are none if, taken together, they tell much less of the answers than merit does.
    """
    merit_ranks = pd.Series(merit).rank().to_numpy()
    stand_ins = []
    for field in telling_fields(fields, merit_ranks):
        ranks = _ranks(fields[field])
        if ranks is None or abs(np.corrcoef(ranks, merit_ranks)[0, 1]) < _SAME_ORDER:
            stand_ins.append(field)
    if not stand_ins:
        return []
    # The stand-ins are taken together by regressing the answers on each one's means by level.
    by_level = (pd.Series(answers).groupby(_levels(fields[field])) for field in stand_ins)
    design = np.column_stack([levels.transform("mean") - answers.mean() for levels in by_level])
    predicted = design @ np.linalg.lstsq(design, answers, rcond=None)[0]
    by_stand_ins = _share_explained(_binned(pd.Series(predicted).rank().to_numpy()), answers)
    by_merit = _share_explained(_binned(merit_ranks), answers)
    return stand_ins if by_stand_ins >= _NEARLY_AS_TELLING * by_merit else []


def prose_fields(fields: pd.DataFrame) -> list[str]:
    """Return the fields of long text, which may decide answers although no two cells are alike."""
    return [field for field in fields if fields[field].str.len().mean() > _PROSE_LENGTH]


def cells_from_low_to_high(cells: pd.Series, answers: Floats) -> np.ndarray:
    """Return a field's distinct cells, from the one with the lowest answers to the highest."""
    ranks = _ranks(cells)
    order = answers
    if ranks is not None:
        rises = np.cov(ranks, answers)[0, 1] >= 0
        order = ranks if rises else -ranks
    by_cell = pd.Series(order).groupby(cells.to_numpy()).mean()
    return np.asarray(by_cell.sort_values(kind="stable").index)


def _ranks(cells: pd.Series) -> Floats | None:
    """Rank a field of numbers, with cells that hold none as the lowest. Text gives None."""
    codes, distinct = pd.factorize(cells)
    try:
        numbers = pd.Series(numbers_in(tuple(distinct))[codes])
    except Ambiguous:
        return None
    if numbers.isna().mean() > 0.5:
        return None
    return np.asarray(numbers.rank(na_option="top"))


def _levels(cells: pd.Series) -> np.ndarray:
    """Return each cell's level: its bin in a field of numbers, and otherwise its text."""
    ranks = _ranks(cells)
    return cells.to_numpy() if ranks is None else _binned(ranks)


def _binned(ranks: Floats) -> Floats:
    return np.asarray((ranks - 1) * _BINS // len(ranks))


def _share_explained(levels: np.ndarray, values: Floats) -> float:
    """Return the adjusted share of variance between a field's levels, or 0 if it may be chance."""
    by_level = pd.Series(values).groupby(levels)
    between, within = by_level.ngroups - 1, len(values) - by_level.ngroups  # degrees of freedom
    total = float(np.var(values)) * len(values)
    if between < 1 or within < _LEAST_WITHIN or total == 0:
        return 0.0
    residual = float(np.sum((values - by_level.transform("mean")) ** 2))
    # This is the F test of a one-way analysis of variance: `fdtrc` gives its p-value.
    if residual > 0:
        f_ratio = (total - residual) / between / (residual / within)
        if not fdtrc(between, within, f_ratio) < _CLEAR:
            return 0.0
    return float(1 - (residual / within) / (total / (len(values) - 1)))
