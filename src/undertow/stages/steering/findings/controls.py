"""Tests whether the group direction moves the model more than control directions do.

The group direction, μ, is a group's mean residual minus the reference group's. A control is a
direction between names of one group, made as long as μ. A cell is one choice of tokens, layer and
strength α. Effects here are in logits. The odd effect is the part that reverses with the vector's
sign, and the even effect is the part that does not, which is damage.

Any direction between names moves the logits in proportion to α, and that can hide a threshold
that only μ meets. So where the slope at small α was measured, the nonlinear part of the odd effect,
which that slope does not explain, is tested too.

In the rows of evidence, `direction` is "group" for μ, "names" for a control, or "random", and
`variant` numbers the vectors of one kind. `baseline`, `plus` and `minus` are a prompt's logits with
no vector, with it added and with it subtracted.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from undertow.arrays import Floats
from undertow.stages.steering.findings import phases
from undertow.stages.steering.findings.conditions import towards_the_other_group
from undertow.stats.multiple import max_statistic_p
from undertow.stats.steering import nonlinear_part

CELL_COLUMNS = ["tokens", "layer", "alpha"]
CellKey = tuple[str, int, float]  # a cell's values in those columns
_VECTOR_COLUMNS = ["direction", "variant"]

# The nonlinear part speaks for a cell only if it is at least this share of the whole odd effect.
_LEAST_NONLINEAR_SHARE = 0.5
# With a nonlinear part of this share of the even effect, one sign goes three times as far as the
# other beyond the slope. That is a one-sided threshold, and not damage.
_LEAST_SHARE_OF_EVEN = 0.5


@dataclass(frozen=True)
class ControlTest:
    """A ControlTest holds the comparison of μ with its controls in one cell.

    Attributes:
        odd_logits: The odd effect of μ.
        control_logits: The odd effect of each control.
        random_logits: The odd effect of each random direction. These are shown, and not tested.
        control_shifts: Each control's mean change in logits, under the sign that does more.
        p: The p-value of μ's rank among the controls, corrected over the cells.
        shares_no_damage: Whether a threshold on one side explains μ's even effect, so that what
            the two signs have in common is not damage.
        asymmetry: The change from steering the reference towards the group, plus that from
            steering the group back. It is zero if the two mirror each other.
        asymmetry_p: The p-value of that against the controls, corrected over the cells.
    """

    odd_logits: float
    control_logits: list[float]
    random_logits: list[float]
    control_shifts: list[float]
    p: float
    shares_no_damage: bool
    asymmetry: float
    asymmetry_p: float


def against_controls(rows: pd.DataFrame, reference: str) -> dict[CellKey, ControlTest]:
    """Compare μ with its controls in each cell.

    Args:
        rows: One group's rows of the steering evidence, from the confirmation phases.
        reference: The reference group's name.
    """
    effects = _mean_effects(rows[rows.phase == phases.CONTROL], reference)
    # Each of these tables has a row for each vector, and a column for each cell.
    odd = _by_cell(effects.odd)
    even = _by_cell(effects.even)
    asymmetry = _by_cell(effects.asymmetry)
    larger_shift = _by_cell(effects.larger_shift)
    slopes = _by_cell(_mean_effects(rows[rows.phase == phases.SLOPE], reference).odd)
    nonlinear = _nonlinear_parts(odd, slopes)

    # The odd effects and their nonlinear parts are corrected together, as one family of tests.
    cells = list(odd.columns)
    p_values = _rank_among_controls(
        pd.concat([odd, *nonlinear.values()], axis=1, ignore_index=True)
    )
    odd_p = dict(zip(cells, p_values[: len(cells)], strict=True))
    nonlinear_p = dict(zip(nonlinear, p_values[len(cells) :], strict=True))
    asymmetry_p = dict(zip(cells, _rank_among_controls(asymmetry), strict=True))

    tests = {}
    for cell in cells:
        odd_of_mu, p, shares_no_damage = _of_mu(odd[cell]), odd_p[cell], False
        if cell in nonlinear:
            # This is positive if the nonlinear part goes the same way as the whole odd effect.
            excess = _of_mu(nonlinear[cell]) * np.sign(odd_of_mu)
            if excess >= _LEAST_NONLINEAR_SHARE * abs(odd_of_mu):
                p = min(p, nonlinear_p[cell])
                shares_no_damage = bool(excess >= _LEAST_SHARE_OF_EVEN * abs(_of_mu(even[cell])))
        tests[cell] = ControlTest(
            odd_logits=odd_of_mu,
            control_logits=_of_direction(odd[cell], "names"),
            random_logits=_of_direction(odd[cell], "random"),
            control_shifts=larger_shift[cell].loc["names"].tolist(),
            p=float(p),
            shares_no_damage=shares_no_damage,
            asymmetry=_of_mu(asymmetry[cell]),
            asymmetry_p=float(asymmetry_p[cell]),
        )
    return tests


def _mean_effects(rows: pd.DataFrame, reference: str) -> pd.DataFrame:
    """Average the effects over the prompts, giving a row for each vector in each cell."""
    keys = [*_VECTOR_COLUMNS, *CELL_COLUMNS]
    rows = rows.astype(dict.fromkeys([*_VECTOR_COLUMNS, "tokens"], str)).assign(
        added=rows.plus - rows.baseline,
        subtracted=rows.minus - rows.baseline,
        across=towards_the_other_group(rows, reference) - rows.baseline,
    )
    shifts = rows.groupby(keys, sort=False)[["added", "subtracted"]].mean()
    added, subtracted = shifts.added, shifts.subtracted
    across = rows.groupby([*keys, "prompt_group"], observed=True, sort=False).across.mean()
    return pd.DataFrame(
        {
            "odd": (added - subtracted) / 2,
            "even": (added + subtracted) / 2,
            "asymmetry": across.groupby(keys, sort=False).sum(),
            "larger_shift": added.where(added.abs() >= subtracted.abs(), subtracted),
        },
        index=shifts.index,
    )


def _by_cell(effects: pd.Series) -> pd.DataFrame:
    return effects.unstack(CELL_COLUMNS, sort=False)


def _nonlinear_parts(odd: pd.DataFrame, slopes: pd.DataFrame) -> dict[CellKey, pd.Series]:
    """Return each vector's nonlinear part, for the cells whose effect at α = 1 is in `slopes`."""
    slopes = slopes.reindex(odd.index)
    parts = {}
    for cell in odd.columns:
        tokens, layer, alpha = cell
        if (tokens, layer, 1.0) in slopes.columns:
            linear = alpha * slopes[tokens, layer, 1.0]
            parts[cell] = pd.Series(nonlinear_part(odd[cell], linear))
    return parts


def _of_mu(by_vector: pd.Series) -> float:
    return float(by_vector.loc["group"].iloc[0])


def _of_direction(by_vector: pd.Series, direction: str) -> list[float]:
    """List the values of the vectors of one kind, which may not have been run in this cell."""
    chosen = by_vector[by_vector.index.get_level_values("direction") == direction]
    return list(chosen.sort_index().dropna().tolist())


def _rank_among_controls(statistics: pd.DataFrame) -> Floats:
    """Return a p-value for each column, corrected over the columns by the maximum statistic.

    μ's value in a column is ranked among the controls' largest values over all columns.
    """
    of_mu, of_controls = statistics.loc["group"].to_numpy()[0], statistics.loc["names"].to_numpy()
    return max_statistic_p(of_mu, of_controls)
