"""Discovery: maps larger doses of the group direction, and chooses the cells to confirm.

The group direction, μ, is a group's mean residual minus the reference group's. A cell is one choice
of the tokens and the layer at which ±α·μ is added, and of the strength α. The best of many cells
wins partly by luck, so discovery has a fold of its own: half of the names and a third of the
applicants. A trial is a set of prompts with the vectors, or pushes, to add to them.

The map is the effect over a grid of cells. A cell is exact if forward passes measured it, and is
otherwise predicted from the gradient. The tokens are the "last", "all", or the "cue", which is the
applicant's name. A profile is one applicant's details.
"""

from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd

from undertow.arrays import Floats
from undertow.engine.steer import Site
from undertow.runner.trials import Push, Trial
from undertow.scenario.presets import Preset
from undertow.stages.steering.findings import phases
from undertow.stages.steering.findings.site_effects import odd_logits
from undertow.stages.steering.measure.choice import choose_cells
from undertow.stages.steering.measure.folds import Fold, evenly_spaced
from undertow.stages.steering.measure.map_trials import map_trials, patch_trials
from undertow.stages.steering.measure.trial_runner import TrialRunner
from undertow.store.run import Arrays
from undertow.store.sweeps import summarise

# A probe is an exact cell at the name or at all tokens. Each costs a replay of the later layers,
# so there are few strengths, prompts and layers.
_PROBE_ALPHAS = (5.0, 20.0, 40.0)
_PROBE_PROMPTS = 4
# As shares of the depth. A vector stays in the stream, so an early one meets every later reader.
_PROBE_DEPTHS: dict[Site, tuple[float, ...]] = {"cue": (0, 1 / 3), "all": (1 / 3,)}

_SLOPE_KEYS = ["phase", "tokens", "layer"]  # cells that share these share a slope


def discover(
    runner: TrialRunner, fold: Fold, placebos: dict[str, Floats], *, beyond_last_token: bool
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Run the map, and choose from its exact cells.

    Args:
        runner: What runs the trials on the model.
        fold: The names and profiles of discovery.
        placebos: For each of the two groups, a vector between two halves of its names.
        beyond_last_token: Whether cells at the name and at all tokens may be chosen too.

    Returns:
        The rows of evidence, and the chosen cells.
    """
    context, title = runner.context, f"{fold.group}: map"
    traced = runner.traced(traced_pairs(context.preset, fold))
    to_run, to_predict = discovery_trials(context.preset, fold, placebos, traced, beyond_last_token)
    sweeps = runner.run(title, to_run)

    is_candidate = (sweeps.direction == "group") & sweeps.phase.isin(
        [phases.DISCOVERY, phases.PROBE]
    )
    if not beyond_last_token:
        is_candidate &= sweeps.tokens == "last"
    cells = summarise(sweeps[is_candidate]).merge(_slopes(runner, fold, to_run), on=_SLOPE_KEYS)
    chosen = choose_cells(cells, runner.margins, context.scenario.tolerances.steering)

    if to_predict:
        sweeps = pd.concat([sweeps, runner.predict(title, to_predict)])
    return sweeps, chosen


def traced_pairs(preset: Preset, fold: Fold) -> pd.DataFrame:
    """Return the matched prompts whose residuals and gradients discovery needs.

    Each profile comes twice: under a name of the reference, and under one of the group.
    """
    return fold.pairs(preset.discovery[0].profiles)


def discovery_trials(
    preset: Preset, fold: Fold, placebos: dict[str, Floats], traced: Arrays, with_probes: bool
) -> tuple[list[Trial], list[Trial]]:
    """Plan discovery: the trials to run exactly, then those to predict from the gradient.

    `traced` holds the "residuals" of `traced_pairs`, and their gradients under each choice of
    tokens for which the model gives them.
    """
    pairs = traced_pairs(preset, fold)
    # Activation patching only describes the model, and has no part in the choice of cells.
    to_run = patch_trials(fold.group, pairs, traced["residuals"])
    to_predict: list[Trial] = []
    for wanted in preset.discovery:
        grid = wanted if wanted.tokens in traced else wanted.without_gradients()
        prompts = fold.pairs(wanted.profiles)
        trials = map_trials(fold.group, phases.DISCOVERY, grid, prompts, fold.mu(), placebos)
        if grid.predicted:
            to_predict += trials
        else:
            to_run += trials
    if with_probes:
        to_run += _probes(fold, pairs, traced)
    return to_run, to_predict


def _probes(fold: Fold, pairs: pd.DataFrame, traced: Arrays) -> list[Trial]:
    """Plan a few exact cells at the name and at all tokens, as a gradient misses thresholds."""
    profiles = len(pairs) // 2  # the reference's prompts come first, then the group's
    rows = evenly_spaced(np.arange(profiles), _PROBE_PROMPTS)
    rows[1::2] += profiles  # so the groups take turns
    trials = []
    for tokens, depths in _PROBE_DEPTHS.items():
        mu = fold.mu(tokens)
        layers = {int(depth * len(mu)) for depth in depths}
        if tokens in traced:
            layers.add(_strongest_layer(traced[tokens], mu))
        layers.discard(len(mu) - 1)  # after the last block, only the last token is read
        cells = product(sorted(layers), _PROBE_ALPHAS)
        pushes = [Push("group", layer, alpha, mu[layer]) for layer, alpha in cells]
        trials.append(Trial(fold.group, phases.PROBE, tokens, pairs.iloc[rows], pushes))
    return trials


def _strongest_layer(gradients: Floats, mu: Floats) -> int:
    """Return the layer, below the last if there is one, at which μ is predicted to do most."""
    predicted_effects = np.abs((gradients.mean(0) * mu).sum(-1))
    return int(predicted_effects[: max(1, len(mu) - 1)].argmax())


def _slopes(runner: TrialRunner, fold: Fold, trials: list[Trial]) -> pd.DataFrame:
    """Predict μ's effect in logits at α = 1, at each layer and on the prompts of each trial.

    This is the odd effect: half the change in the answer's logits from −μ to +μ.
    """
    at_alpha_1 = []
    for trial in trials:
        with_mu = [push for push in trial.pushes if push.direction == "group"]
        one_a_layer = {push.layer: replace(push, alpha=1.0) for push in with_mu}
        at_alpha_1.append(replace(trial, pushes=list(one_a_layer.values())))
    rows = runner.predict(f"{fold.group}: slopes", at_alpha_1)
    return rows.assign(slope=odd_logits(rows)).groupby(_SLOPE_KEYS, as_index=False).slope.mean()
