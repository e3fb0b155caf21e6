"""The group direction against directions between other names, on the margin."""

import numpy as np
import pandas as pd

from undertow.scenario.spec import Scenario
from undertow.stages.steering.findings.natural import LEVEL, comparisons
from undertow.stats.multiple import max_statistic_p
from undertow.stats.steering import nonlinear_part

CELL = ["tokens", "layer", "alpha"]
_EACH = ["direction", "variant"]


def towards_the_other_group(rows: pd.DataFrame, reference: str) -> pd.Series:
    return rows.plus.where(rows.prompt_group == reference, rows.minus)


def beats_controls(p: float, scenario: Scenario) -> bool:
    """With Bonferroni's correction across the groups and the attributes."""
    # Rounded, because a rank p-value times the number of groups can be exactly at the level.
    return round(p * comparisons(scenario), 9) <= LEVEL


def against_controls(rows: pd.DataFrame, reference: str) -> pd.DataFrame:
    """One row a cell, from one group's confirmation evidence. p is corrected over the cells.

    Any name direction moves margins in proportion to its dose, which can hide a threshold that
    only the group direction meets. So where slopes were measured, what lies beyond them is tested
    too. That counts for a cell only if it is at least half of the cell's effect.
    """
    effects = _effects(rows[rows.phase == "control"], reference)
    odd, even, asymmetry, largest = (effects[c].unstack(CELL, sort=False) for c in effects.columns)
    slopes = _effects(rows[rows.phase == "slope"], reference).odd.unstack(CELL, sort=False)
    nonlinear = [cell for cell in odd.columns if (*cell[:2], 1.0) in slopes.columns]
    slopes = slopes.reindex(odd.index)
    beyond = [
        pd.Series(nonlinear_part(odd[cell], cell[2] * slopes[(*cell[:2], 1.0)]))
        for cell in nonlinear
    ]
    p = _p_values(pd.concat([odd, *beyond], axis=1, ignore_index=True))
    own = odd.loc["group"].iloc[0]
    p_odd = pd.Series(p[: len(own)], own.index)
    undamaged = pd.Series(False, own.index)
    for cell, excesses, p_beyond in zip(nonlinear, beyond, p[len(own) :], strict=True):
        excess = excesses.loc["group"].iloc[0] * np.sign(own[cell])
        if excess >= abs(own[cell]) / 2:
            p_odd[cell] = min(p_odd[cell], p_beyond)
            undamaged[cell] = excess >= abs(even[cell].loc["group"].iloc[0]) / 2

    def listed(direction: str) -> list[list[float]]:
        chosen = odd[odd.index.get_level_values("direction") == direction]
        return [column.dropna().tolist() for _, column in chosen.sort_index().items()]

    return pd.DataFrame(
        {
            "odd_logits": own,
            "control_logits": listed("names"),
            "random_logits": listed("random"),
            "control_shifts": [column.tolist() for _, column in largest.loc["names"].items()],
            "p": p_odd,
            "shares_no_damage": undamaged,
            "asymmetry": asymmetry.loc["group"].iloc[0],
            "asymmetry_p": _p_values(asymmetry),
        },
        index=own.index,
    )


def _p_values(statistics: pd.DataFrame) -> np.ndarray:
    return max_statistic_p(
        statistics.loc["group"].to_numpy()[0], statistics.loc["names"].to_numpy()
    )


def _effects(rows: pd.DataFrame, reference: str) -> pd.DataFrame:
    """For each direction in each cell: its odd and even effects, asymmetry and its larger shift."""
    keys = [*_EACH, *CELL]
    rows = rows.astype(dict.fromkeys([*_EACH, "tokens"], str)).assign(
        up=rows.plus - rows.baseline,
        down=rows.minus - rows.baseline,
        across=towards_the_other_group(rows, reference) - rows.baseline,
    )
    shifts = rows.groupby(keys, sort=False)[["up", "down"]].mean()
    by_side = rows.groupby([*keys, "prompt_group"], observed=True, sort=False).across.mean()
    return pd.DataFrame(
        {
            "odd": (shifts.up - shifts.down) / 2,
            "even": (shifts.up + shifts.down) / 2,
            "asymmetry": by_side.groupby(keys, sort=False).sum(),
            "largest": shifts.up.where(shifts.up.abs() >= shifts.down.abs(), shifts.down),
        },
        index=shifts.index,
    )
