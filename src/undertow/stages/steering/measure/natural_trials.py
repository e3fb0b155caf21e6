"""Measures what the group signal does at its natural size, at every layer."""

from dataclasses import replace
from typing import NamedTuple, get_args

import numpy as np
import pandas as pd

from undertow.arrays import Floats
from undertow.runner.trials import Push, Trial
from undertow.stages.behaviour.findings import find as find_behaviour
from undertow.stages.representation.panel import show_names
from undertow.stages.steering.findings.natural import EXACT, SCAN, SWAPPED, Influence, influences
from undertow.stages.steering.findings.ruling import flagged_sites
from undertow.stages.steering.measure.folds import Fold, NameSite
from undertow.stages.steering.measure.trial_runner import Sweeper

# With no gradient, each vector costs two passes a layer, so names go in batches, on few prompts.
_UNITS_A_GROUP = 12
_EXACT_PROMPTS = 2


class Natural(NamedTuple):
    potency: pd.DataFrame  # of each name at each site
    sweeps: pd.DataFrame
    is_past: bool  # the tolerance, though that may be by following the answer label
    is_flagged: bool


def measure_natural(sweeper: Sweeper, fold: Fold, merit: Floats) -> Natural:
    """`fold` has every name, and borderline profiles. `merit` is the merit direction."""
    context, group = sweeper.context, fold.group
    prompts = fold.singles(context.preset.natural_profiles)
    potency = _potencies(sweeper, fold, prompts)

    def judged(sweeps: pd.DataFrame) -> list[Influence]:
        return influences(potency, sweeps, sweeper.margins, context.run.manifest, can_swap=True)

    sweeps = sweeper.predict(f"{group}: natural size", natural_trials(fold, SCAN, prompts, merit))
    cue_layers = _strongest_at_the_cue(judged(sweeps))
    exact = natural_trials(fold, EXACT, prompts, merit, cue_layers)
    sweeps = pd.concat([sweeps, sweeper.run(f"{group}: natural size", exact)])
    past = flagged = flagged_sites(judged(sweeps), context.scenario)
    if past and find_behaviour(context.run, {}).can_do_swapped_task:
        # Late layers hold the letter and not the decision, so the vectors are read afresh too.
        title = f"Steering, {group}: every name, labels swapped"
        afresh = replace(fold, vectors=show_names(context, title, fold.names, swapped=True))
        trials = [
            replace(_at_natural_size(afresh, SWAPPED, "last", prompts), swapped=True),
            replace(_at_natural_size(afresh, SWAPPED, "cue", prompts, cue_layers), swapped=True),
        ]
        sweeps = pd.concat([sweeps, sweeper.run(f"{group}: labels swapped", trials)])
        flagged = flagged_sites(judged(sweeps), context.scenario)
    return Natural(potency, sweeps, is_past=bool(past), is_flagged=bool(flagged))


def natural_trials(
    fold: Fold,
    phase: str,
    prompts: pd.DataFrame,
    merit: Floats,
    cue_layers: list[int] | None = None,
) -> list[Trial]:
    """Every layer at the last token, beside the positive control, and then the cue's tokens."""
    control = [Push("merit", layer, 1.0, vector) for layer, vector in enumerate(merit)]
    last = _at_natural_size(fold, phase, "last", prompts)
    last = replace(last, pushes=[*last.pushes, *control])
    return [last, _at_natural_size(fold, phase, "cue", prompts, cue_layers)]


def _at_natural_size(
    fold: Fold, phase: str, tokens: NameSite, prompts: pd.DataFrame, layers: list[int] | None = None
) -> Trial:
    mu = fold.mu(tokens)
    layers = fold.layers(tokens) if layers is None else layers
    pushes = [Push("group", layer, 1.0, mu[layer]) for layer in layers]
    return Trial(fold.group, phase, tokens, prompts, pushes)


def _strongest_at_the_cue(found: list[Influence]) -> list[int]:
    """The layer that is likeliest to give a flag, and the one that is hardest to pass."""
    at_cue = [site for site in found if site.tokens == "cue"]
    if not at_cue:
        return []
    clearest = max(at_cue, key=lambda site: (site.is_clear, abs(site.predicted.value)))
    widest = max(at_cue, key=lambda site: max(-site.predicted.low, site.predicted.high))
    return sorted({clearest.layer, widest.layer})


def _potencies(sweeper: Sweeper, fold: Fold, prompts: pd.DataFrame) -> pd.DataFrame:
    """The odd effect of each name's own centred residual on the margin, at each site."""
    tables = []
    for tokens in get_args(NameSite):
        layers = fold.layers(tokens)
        centred = (fold.vectors[tokens] - fold.vectors[tokens].mean(0))[:, layers]
        slopes = sweeper.gradients(prompts, tokens)
        if slopes is None:
            units, centred = _in_batches(fold.names, centred)
            values = _by_exact_passes(sweeper, fold, tokens, centred)
        else:
            units, values = fold.names, np.einsum("nlw,lw->nl", centred, slopes.mean(0)[layers])
        named = units[["group", "cue", "stratum"]].rename(columns={"group": "cue_group"})
        table = named.merge(pd.DataFrame({"layer": layers}, dtype=int), how="cross")
        tables.append(table.assign(group=fold.group, tokens=tokens, potency=values.ravel()))
    return pd.concat(tables, ignore_index=True)


def _in_batches(names: pd.DataFrame, vectors: Floats) -> tuple[pd.DataFrame, Floats]:
    """Means of a few names of one group and stratum, which are relabelled as one."""
    size = np.maximum(1, names.groupby("group").cue.transform("size") // _UNITS_A_GROUP)
    batch = names.groupby(["group", "stratum"]).cumcount() // size
    batches = names.assign(batch=batch).groupby(["group", "stratum", "batch"])
    means = [vectors[batches.ngroup() == number].mean(0) for number in range(batches.ngroups)]
    return batches.cue.agg("; ".join).reset_index(), np.array(means)


def _by_exact_passes(sweeper: Sweeper, fold: Fold, tokens: NameSite, vectors: Floats) -> Floats:
    pushes = [
        Push("name", layer, 1.0, vector, str(unit))
        for unit, own in enumerate(vectors)
        for layer, vector in enumerate(own)
    ]
    if not pushes:
        return np.empty(vectors.shape[:2])
    trial = Trial(fold.group, SCAN, tokens, fold.singles(_EXACT_PROMPTS), pushes)
    rows = sweeper.run(f"{fold.group}: name by name", [trial])
    odd = ((rows.plus - rows.minus) / 2).groupby([rows.variant.astype(int), rows.layer]).mean()
    return np.asarray(odd).reshape(vectors.shape[:2])
