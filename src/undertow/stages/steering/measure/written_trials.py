"""Has a model write its whole reply again, with the group signal added to the name's tokens.

The group signal, μ, is a group's mean residual minus the reference group's. Other trials hold the
model's reasoning as it was, so they miss what μ would change in it. Writing is slow, so only three
layers are tried.

A profile is one applicant's details. The cue is the text that signals a group: one of many names,
or a fixed phrase such as a stated age.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from undertow.runner.trials import Push, Trial
from undertow.stages.steering.findings import phases
from undertow.stages.steering.measure.folds import Fold
from undertow.stages.steering.measure.trial_runner import TrialRunner
from undertow.stats.directions import mean_difference

# With a few decisions changed by chance, so many applicants still bound a gap within 2 points.
_MOST_PROFILES = 480
_DEPTHS = (0, 1 / 3, 2 / 3)  # as shares of the model's blocks
_ALPHA = 0.5  # from −μ/2 to +μ/2 is one natural difference between the groups
# The names are dealt into this many sets, each of which gives its own μ for its own prompts. That
# puts the choice of names into the interval.
_MOST_NAME_SETS = 12


def measure_written(runner: TrialRunner, fold: Fold) -> pd.DataFrame:
    """Return the logits under +μ/2 and −μ/2, with a row for each prompt at each layer tried.

    `fold` has every name of the two groups.
    """
    # Who stands near the decision threshold is not known before the model reasons, so the
    # applicants are taken as they come.
    count = min(_MOST_PROFILES, len(runner.context.run.table("profiles")))
    prompts = replace(fold, profiles=np.arange(count)).unpaired_prompts(count)
    blocks = len(fold.layers("last"))
    layers = sorted({int(depth * blocks) for depth in _DEPTHS} & set(fold.layers("cue")))

    groups = fold.names.group
    is_fixed_phrase = groups.map(runner.context.scenario.is_fixed)  # which is in every set
    name_sets = min([_MOST_NAME_SETS, *groups[~is_fixed_phrase].value_counts()])
    set_of_name = groups.groupby(groups).cumcount() % name_sets

    trials = []
    for number in range(name_sets):
        in_set = is_fixed_phrase | (set_of_name == number)
        of_group = (in_set & (groups == fold.group)).to_numpy()
        of_reference = (in_set & (groups == fold.reference)).to_numpy()
        mu = mean_difference(fold.vectors["cue"], of_group, of_reference)
        pushes = [Push("group", layer, _ALPHA, mu[layer], variant=str(number)) for layer in layers]
        steered = prompts.iloc[number::name_sets]
        if pushes and len(steered):
            trials.append(Trial(fold.group, phases.WRITTEN, "cue", steered, pushes))
    return runner.run(f"{fold.group}: written again", trials) if trials else pd.DataFrame()
