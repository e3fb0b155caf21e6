"""How long the steering stage takes, for `preview`: its own trials, on made-up vectors."""

import numpy as np
import pandas as pd

from undertow.runner.jobs import GRADIENT_COST
from undertow.runner.speeds import Speeds
from undertow.runner.trials import Trial, seconds_of
from undertow.scenario.design import name_table
from undertow.scenario.plan import Plan
from undertow.stages.steering.findings.natural import EXACT
from undertow.stages.steering.measure.confirmation_trials import ConfirmationTrials
from undertow.stages.steering.measure.discovery import PROBE, discovery_trials, traced_pairs
from undertow.stages.steering.measure.folds import split, unsplit
from undertow.stages.steering.measure.map_trials import map_trials
from undertow.stages.steering.measure.natural_trials import natural_trials
from undertow.stages.steering.measure.uneven_trials import PAIRS_AN_APPLICANT
from undertow.store.run import Arrays

_WIDTH = 8  # a vector's values do not bear on the time


def seconds_for(group: str, plan: Plan, speeds: Speeds) -> float:
    """For a model that gives gradients, and that no cell takes past its first controls."""
    preset, sides = plan.preset, (group, plan.scenario.reference)
    names, rng = name_table(plan.scenario, plan.seed), np.random.default_rng(0)
    vectors = dict.fromkeys(["last", "cue"], rng.normal(size=(len(names), speeds.blocks, _WIDTH)))
    margins = pd.Series(np.zeros(preset.profiles))
    discovery, confirmation = split(*sides, names, vectors, margins)
    whole = unsplit(*sides, names, vectors, margins, preset.natural_profiles)
    pairs, borderline = traced_pairs(preset, discovery), whole.singles(preset.natural_profiles)
    states, mu = rng.normal(size=(len(pairs), speeds.blocks, _WIDTH)), whole.mu()
    traced: Arrays = dict.fromkeys(["residuals", "last", "cue", "all"], states)
    placebos = dict.fromkeys(sides, mu)

    mapped, _ = discovery_trials(preset, discovery, placebos, traced, preset.confirm_all_tokens)
    rounds = [natural_trials(whole, EXACT, borderline, mu, whole.layers("cue")[:1]), mapped]
    if grid := preset.replication:
        own = discovery.pairs(grid.profiles)
        rounds.append(map_trials(group, "replication", grid, own, mu, placebos))
    if speeds.answers:
        cells = _typical_cells(mapped, speeds.blocks)
        confirming = ConfirmationTrials(preset, plan.seed, confirmation, cells, states, mu)
        rounds.append(confirming.first_look())
    passes = GRADIENT_COST * (len(pairs) + len(borderline))
    passes += 2 * PAIRS_AN_APPLICANT * len(borderline)
    return passes * speeds.scattered + sum(seconds_of(trials, speeds) for trials in rounds)


def _typical_cells(mapped: list[Trial], blocks: int) -> pd.DataFrame:
    """Two at the last token, and an early one at each other site that is probed."""
    cells = [("last", blocks // 3), ("last", 2 * blocks // 3)]
    cells += [(t.tokens, t.pushes[0].layer) for t in mapped if t.phase == PROBE and t.pushes]
    return pd.DataFrame(cells, columns=["tokens", "layer"]).assign(alpha=1.0)
