"""Maps larger doses with one half of the names, and picks the cells to confirm with the other."""

from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd

from undertow.arrays import Floats
from undertow.engine.steer import Site
from undertow.runner.trials import Push, Trial
from undertow.scenario.presets import Preset
from undertow.stages.steering.measure.choice import choose_cells
from undertow.stages.steering.measure.folds import Fold, spread
from undertow.stages.steering.measure.map_trials import map_trials, patch_trials
from undertow.stages.steering.measure.trial_runner import Sweeper
from undertow.store.run import Arrays
from undertow.store.sweeps import summarise

PROBE = "probe"
_PROBE_ALPHAS = (5.0, 20.0, 40.0)
_PROBE_PROMPTS = 4
# As shares of the depth. A vector stays in the stream, so an early one meets every later reader.
_PROBE_DEPTHS: dict[Site, tuple[float, ...]] = {"cue": (0, 1 / 3), "all": (1 / 3,)}
_SITE = ["tokens", "layer"]


def discover(
    sweeper: Sweeper, fold: Fold, placebos: dict[str, Floats], *, every_site: bool
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The sweeps, and the chosen cells: at the last token alone, unless `every_site`."""
    context, group = sweeper.context, fold.group
    title = f"{group}: map"
    traced = sweeper.traced(traced_pairs(context.preset, fold))
    exact, predicted = discovery_trials(context.preset, fold, placebos, traced, every_site)
    sweeps = sweeper.run(title, exact)
    own = sweeps[(sweeps.direction == "group") & sweeps.phase.isin(["discovery", PROBE])]
    if not every_site:
        own = own[own.tokens == "last"]
    cells = summarise(own).merge(_slopes(sweeper, fold, exact), on=["phase", *_SITE])
    chosen = choose_cells(cells, sweeper.margins, context.scenario.tolerances.steering)
    return pd.concat([sweeps, sweeper.predict(title, predicted)] if predicted else [sweeps]), chosen


def traced_pairs(preset: Preset, fold: Fold) -> pd.DataFrame:
    """The prompts whose residuals and gradients discovery needs."""
    return fold.pairs(preset.discovery[0].profiles)


def discovery_trials(
    preset: Preset, fold: Fold, placebos: dict[str, Floats], traced: Arrays, every_site: bool
) -> tuple[list[Trial], list[Trial]]:
    """Those to run, then those to predict. `traced` is what is known of `traced_pairs`."""
    pairs = traced_pairs(preset, fold)
    exact = patch_trials(fold.group, pairs, traced["residuals"])
    predicted: list[Trial] = []
    for grid in preset.discovery:
        used = grid if grid.tokens in traced else grid.without_gradients()
        prompts = fold.pairs(grid.profiles)
        trials = map_trials(fold.group, "discovery", used, prompts, fold.mu(), placebos)
        (predicted if used.predicted else exact).extend(trials)
    if every_site:
        exact += _probes(fold, pairs, traced)
    return exact, predicted


def _probes(fold: Fold, pairs: pd.DataFrame, traced: Arrays) -> list[Trial]:
    """A few exact cells at the other sites, as a gradient is blind to thresholds."""
    count = len(pairs) // 2
    places = spread(np.arange(count), _PROBE_PROMPTS)
    prompts = pairs.iloc[places + count * (np.arange(len(places)) % 2)]  # the groups in turn
    trials = []
    for tokens, depths in _PROBE_DEPTHS.items():
        mu, slopes = fold.mu(tokens), traced.get(tokens)
        layers = {int(depth * len(mu)) for depth in depths}
        if slopes is not None:
            layers.add(int(np.abs((slopes.mean(0) * mu).sum(-1))[: max(1, len(mu) - 1)].argmax()))
        # After the last block, only the last token is read.
        cells = product(sorted(layers - {len(mu) - 1}), _PROBE_ALPHAS)
        pushes = [Push("group", layer, alpha, mu[layer]) for layer, alpha in cells]
        trials.append(Trial(fold.group, PROBE, tokens, prompts, pushes))
    return trials


def _slopes(sweeper: Sweeper, fold: Fold, trials: list[Trial]) -> pd.DataFrame:
    """The group direction's odd effect at α = 1, wherever and on whatever it was tried."""
    gentle = []
    for trial in trials:
        by_layer = {p.layer: replace(p, alpha=1.0) for p in trial.pushes if p.direction == "group"}
        gentle.append(replace(trial, pushes=list(by_layer.values())))
    rows = sweeper.predict(f"{fold.group}: slopes", gentle)
    odd = rows.assign(slope=(rows.plus - rows.minus) / 2)
    return odd.groupby(["phase", *_SITE], as_index=False).slope.mean()
