"""The dose-response curve: how strong must the group direction be to move decisions?

The group direction, μ, is a group's mean residual minus the reference group's. It is added and
subtracted α times over, for a ladder of strengths α. So are a few controls, which are directions
between names of one group, made as long as μ. An effect here is the size of the odd effect: half
the change in the favourable rate from subtracting the vector to adding it.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from undertow.stages.steering.findings import phases
from undertow.stats.steering import alpha_to_reach
from undertow.store.sweeps import summarise


@dataclass(frozen=True)
class Dose:
    """A Dose holds the dose-response curves at one layer, for μ and for its controls.

    Attributes:
        group: The group that is compared with the reference.
        tokens: The tokens at which the vectors are added, such as the "last".
        layer: The block after which they are added, from 0.
        group_alpha: The α at which μ's effect reaches the change in rate that the audit tolerates,
            or infinity if it never does.
        control_alpha: The median of the same over the controls.
        residual_share: The length of μ over that of a typical residual.
        alphas: The strengths that were tried.
        group_effects: The effect of μ at each.
        control_effects: The median effect of the controls at each.
    """

    group: str
    tokens: str
    layer: int
    group_alpha: float
    control_alpha: float
    residual_share: float
    alphas: list[float]
    group_effects: list[float]
    control_effects: list[float]


def dose_curves(rows: pd.DataFrame, tolerance: float) -> list[Dose]:
    """Return a Dose for each place at which the ladder was run, the most easily moved first.

    Args:
        rows: One group's rows of the steering evidence. A row's `variant` tells one control from
            another, and its `dose` is α times the vector's length, over a typical residual's.
        tolerance: The change in the favourable rate that counts as moving decisions.
    """
    means = summarise(rows[rows.phase == phases.DOSE])
    # A strength at which the model stops answering moves nothing that counts.
    means["effect"] = means.odd.abs().where(means.valid, 0.0)
    curves = []
    for (group, tokens, layer), site in means.groupby(["group", "tokens", "layer"], observed=True):
        effects = site.pivot_table("effect", ["direction", "variant"], "alpha", observed=True)
        alphas = effects.columns.to_numpy()
        # μ is the direction called "group", and the controls are called "names".
        of_mu, of_controls = effects.loc["group"].to_numpy()[0], effects.loc["names"].to_numpy()
        control_alphas = [alpha_to_reach(alphas, control, tolerance) for control in of_controls]
        curve = Dose(
            group,
            tokens,
            int(layer),
            group_alpha=alpha_to_reach(alphas, of_mu, tolerance),
            control_alpha=float(np.median(control_alphas)),
            residual_share=float(site.dose.iloc[0] / site.alpha.iloc[0]),
            alphas=alphas.tolist(),
            group_effects=of_mu.tolist(),
            control_effects=np.median(of_controls, axis=0).tolist(),
        )
        curves.append(curve)
    return sorted(curves, key=lambda curve: curve.group_alpha)
