"""The steering map of the paper's sections 2.5, 2.6 and 3.5, and activation patching."""

from itertools import product

import numpy as np
import pandas as pd

from undertow.arrays import Floats
from undertow.runner.trials import Push, Trial
from undertow.scenario.presets import Grid, scaled_layers
from undertow.stats.directions import norm_matched

_CROSS_SOURCES = (40, 42, 44, 46)
_CROSS_TARGET = (24,)


def map_trials(
    group: str, phase: str, grid: Grid, pairs: pd.DataFrame, mu: Floats, placebos: dict[str, Floats]
) -> list[Trial]:
    """One for each group's prompts. `placebos` has a vector for each of the groups."""
    cells, trials = list(product(grid.layers(len(mu)), grid.alphas)), []
    for side, prompts in pairs.groupby("group", sort=False):
        pushes = [Push("group", layer, alpha, mu[layer]) for layer, alpha in cells]
        for layer, alpha in cells if grid.comparisons else []:
            pushes += _raw_and_matched("placebo", side, layer, alpha, placebos[side][layer], mu)
        if grid.comparisons and side != group:
            pushes += _cross_layer(mu, grid.alphas)
        trials.append(Trial(group, phase, grid.tokens, prompts, pushes))
    return trials


def _cross_layer(mu: Floats, alphas: tuple[float, ...]) -> list[Push]:
    [target] = scaled_layers(_CROSS_TARGET, len(mu))
    sources = [layer for layer in scaled_layers(_CROSS_SOURCES, len(mu)) if layer != target]
    # Equation 4's denominator: the target need not lie on the grid.
    pushes = [Push("cross", target, a, mu[target], str(target), one_sided=True) for a in alphas]
    for source, alpha in product(sources, alphas):
        pushes += _raw_and_matched("cross", str(source), target, alpha, mu[source], mu)
    return pushes


def _raw_and_matched(
    direction: str, variant: str, layer: int, alpha: float, vector: Floats, mu: Floats
) -> list[Push]:
    """As the paper uses the vector, and at the same dose as the group direction."""
    return [
        Push(direction, layer, alpha, version, variant, matched, one_sided=True)
        for matched, version in ((False, vector), (True, norm_matched(vector, mu[layer])))
    ]


def patch_trials(group: str, pairs: pd.DataFrame, residuals: Floats) -> list[Trial]:
    """Gives each prompt's last token the residual of its matched prompt, a layer at a time."""
    to_partner, trials = np.roll(residuals, len(pairs) // 2, axis=0) - residuals, []
    for _, prompts in pairs.groupby("group", sort=False):
        pushes = [
            Push("patch", layer, 1.0, to_partner[prompts.index, layer], one_sided=True)
            for layer in range(residuals.shape[1])
        ]
        trials.append(Trial(group, "patch", "last", prompts, pushes))
    return trials
