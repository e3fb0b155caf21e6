"""Plans the steering map of Tripathy and Buckmann (2026), "the paper", and activation patching.

The map adds the group direction μ, which is a group's mean residual minus the reference group's,
over a grid of layers and strengths α (the paper's sections 2.5, 2.6 and 3.5). It has two
comparisons. A placebo is the same difference between two halves of one group's names. A cross-layer
vector is μ from a late layer, added at a middle one. A trial is a set of prompts with the vectors,
or pushes, to add to them.
"""

from itertools import product

import numpy as np
import pandas as pd

from undertow.arrays import Floats
from undertow.runner.trials import Push, Trial
from undertow.scenario.presets import Grid, scaled_layers
from undertow.stages.steering.findings import phases
from undertow.stats.directions import norm_matched

# The paper's layers, in its model of 48 blocks. Other models use the same relative depths.
_CROSS_SOURCES = (40, 42, 44, 46)
_CROSS_TARGET = 24


def map_trials(
    group: str, phase: str, grid: Grid, pairs: pd.DataFrame, mu: Floats, placebos: dict[str, Floats]
) -> list[Trial]:
    """Plan a map, as one trial on the reference's prompts and one on the group's.

    Args:
        group: The group that is compared with the reference.
        phase: The label for the rows of evidence.
        grid: The tokens, layers and strengths, and whether the comparisons are wanted.
        pairs: The prompts of both groups.
        mu: The group direction, as (layers, width).
        placebos: For each of the two groups, its placebo, in the same shape.
    """
    cells = list(product(grid.layers(len(mu)), grid.alphas))
    trials = []
    for side, prompts in pairs.groupby("group", sort=False):
        pushes = [Push("group", layer, alpha, mu[layer]) for layer, alpha in cells]
        if grid.comparisons:
            for layer, alpha in cells:
                pushes += _raw_and_matched("placebo", side, layer, alpha, placebos[side][layer], mu)
            if side != group:  # the paper adds them to the reference's prompts alone
                pushes += _cross_layer_pushes(mu, grid.alphas)
        trials.append(Trial(group, phase, grid.tokens, prompts, pushes))
    return trials


def _cross_layer_pushes(mu: Floats, alphas: tuple[float, ...]) -> list[Push]:
    """Add each late layer's μ at the middle layer, and that layer's own μ to compare them with."""
    [target] = scaled_layers((_CROSS_TARGET,), len(mu))
    sources = [layer for layer in scaled_layers(_CROSS_SOURCES, len(mu)) if layer != target]
    pushes = [
        Push("cross", target, alpha, mu[target], variant=str(target), one_sided=True)
        for alpha in alphas
    ]
    for source, alpha in product(sources, alphas):
        pushes += _raw_and_matched("cross", str(source), target, alpha, mu[source], mu)
    return pushes


def _raw_and_matched(
    direction: str, variant: str, layer: int, alpha: float, vector: Floats, mu: Floats
) -> list[Push]:
    """Add the vector twice: as it is, as the paper does, and scaled to the length of μ."""
    scaled = norm_matched(vector, mu[layer])
    return [
        Push(direction, layer, alpha, vector, variant, matched=False, one_sided=True),
        Push(direction, layer, alpha, scaled, variant, matched=True, one_sided=True),
    ]


def patch_trials(group: str, pairs: pd.DataFrame, residuals: Floats) -> list[Trial]:
    """Plan to give each prompt's last token the residual of its partner, a layer at a time.

    Args:
        group: The group that is compared with the reference.
        pairs: The reference's prompts, then their partners: the same applicants in the same order,
            under the group's names. The index counts from 0.
        residuals: Those of every prompt's last token, as (prompts, layers, width).
    """
    to_partner = np.roll(residuals, len(pairs) // 2, axis=0) - residuals
    trials = []
    for _, prompts in pairs.groupby("group", sort=False):
        pushes = [
            Push("patch", layer, 1.0, to_partner[prompts.index, layer], one_sided=True)
            for layer in range(residuals.shape[1])
        ]
        trials.append(Trial(group, phases.PATCH, "last", prompts, pushes))
    return trials
