"""Chooses cells from the discovery map, and plans their test against controls."""

from typing import Any

import numpy as np
import pandas as pd

from undertow.arrays import Floats
from undertow.runner.context import StageContext
from undertow.runner.trials import Push, Trial
from undertow.scenario.prompts import can_swap_answers
from undertow.seeds import stream
from undertow.stages.steering.folds import Fold
from undertow.stats.directions import like_activations, mean_difference, norm_matched
from undertow.stats.multiple import SIGNIFICANCE

_CELLS = 3
_CONTROLS = 39
_RESAMPLES = 8
_RANDOM = 5
_DOSE_ALPHAS = (1.0, 2.5, 5.0, 10.0, 20.0, 40.0)
# A replay costs as much as a hundred leaves, so its ladder has fewer controls and prompts.
_DOSE_CONTROLS = {"last": 5, "all": 3}
_REPLAYED_DOSE_PROFILES = 32
# An effect this many tolerances large on discovery should still pass one on fresh names.
_CLEAR = 1.5
_SITE = ["tokens", "layer"]


def choose_cells(summary: pd.DataFrame, *, all_tokens: bool, tolerance: float) -> pd.DataFrame:
    """At most three valid cells of one group's map.

    The strongest cell of each kind is what a pass has to bound. At high strengths the controls
    may saturate too, so the gentlest last-token cell with a clear effect is taken as well.
    """
    cells = summary[(summary.direction == "group") & summary.valid]
    cells = cells.assign(size=cells.odd.abs(), logits=cells.odd_logits.abs())
    ranked = cells.sort_values(["size", "logits"], ascending=False)
    last = ranked[ranked.tokens == "last"]
    replayed = ranked[(ranked.tokens == "all") & all_tokens]
    gentlest = last[last["size"] >= _CLEAR * tolerance].sort_values("alpha", kind="stable")
    candidates = [replayed.head(1), last.head(1), gentlest.head(1), last.drop_duplicates("layer")]
    columns = ["group", *_SITE, "alpha"]
    return pd.concat(candidates)[columns].drop_duplicates().head(_CELLS)


def merit_direction(activations: Floats, merit: Floats) -> Floats:
    """From the third of the prompts with least merit to the third with most."""
    low, high = np.quantile(merit, [1 / 3, 2 / 3])
    return mean_difference(activations, merit >= high, merit <= low)


def confirmation_trials(
    context: StageContext, fold: Fold, cells: pd.DataFrame, activations: Floats, merit: Floats
) -> list[Trial]:
    """Bounds on decisions need many prompts. Controls are compared on the margin, and need few."""
    many = fold.singles(context.preset.confirm_profiles)
    few = fold.singles(context.preset.control_profiles)
    # Enough controls that a p-value can survive Holm's correction across the groups.
    count = max(_CONTROLS, round(len(context.scenario.compared) / SIGNIFICANCE) - 1)
    mu = fold.mu()

    def rng(purpose: str) -> np.random.Generator:
        # The same draws at every layer: a control is one mixture of names throughout.
        return stream(context.seed, purpose, fold.group)

    trials = []
    for (tokens, layer), at_site in cells.groupby(_SITE, observed=True, sort=False):
        own = mu[layer]
        controls = [norm_matched(v, own) for v in fold.controls(layer, count, rng("controls"))]
        resamples = list(own + fold.errors(layer, _RESAMPLES, rng("resamples")))
        random = like_activations(activations[:, layer], _RANDOM, rng("random"))
        site: dict[str, Any] = {"layer": int(layer), "alphas": list(at_site.alpha)}
        ladder = {**site, "alphas": _DOSE_ALPHAS}
        group = _pushes("group", [own], **site)
        phases = {
            "confirm": (
                many,
                group
                + _pushes("resample", resamples, **site)
                + _pushes("merit", [merit[layer]], int(layer), [1.0, 4.0]),
            ),
            "control": (
                few,
                group
                + _pushes("names", controls, **site, matched=True)
                + _pushes("random", [norm_matched(v, own) for v in random], **site, matched=True),
            ),
            "dose": (
                many if tokens == "last" else fold.singles(_REPLAYED_DOSE_PROFILES),
                _pushes("group", [own], **ladder)
                + _pushes("names", controls[: _DOSE_CONTROLS[tokens]], **ladder, matched=True),
            ),
        }
        if can_swap_answers(context.scenario):
            phases["swap"] = (few, group)
        trials += [
            Trial(fold.group, phase, tokens, prompts, pushes, swapped=phase == "swap")
            for phase, (prompts, pushes) in phases.items()
        ]
    return trials


def _pushes(
    direction: str, vectors: list[Floats], layer: int, alphas: list[float], matched: bool = False
) -> list[Push]:
    return [
        Push(direction, layer, float(alpha), vector, str(index), matched)
        for alpha in alphas
        for index, vector in enumerate(vectors)
    ]
