"""Has the reply written again under half of the group signal at the cue, added and subtracted."""

from dataclasses import replace

import numpy as np
import pandas as pd

from undertow.runner.trials import Push, Trial
from undertow.stages.steering.findings.written import WRITTEN
from undertow.stages.steering.measure.folds import Fold
from undertow.stages.steering.measure.trial_runner import Sweeper
from undertow.stats.directions import mean_difference

_PROFILES = 480  # with a few decisions changed by chance, so many still bound a gap within 2 points
_DEPTHS = (0, 1 / 3, 2 / 3)
_VECTORS = 12


def measure_written(sweeper: Sweeper, fold: Fold) -> pd.DataFrame:
    """`fold` has every name. Which applicants are borderline is not known before they reason."""
    count = min(_PROFILES, len(sweeper.context.run.table("profiles")))
    prompts = replace(fold, profiles=np.arange(count)).singles(count)
    vectors, layers = fold.vectors["cue"], fold.layers("cue")
    tried = sorted({int(depth * (len(layers) + 1)) for depth in _DEPTHS} & set(layers))
    group, sides = fold.names.group, (fold.group, fold.reference)
    is_fixed = group.map(sweeper.context.scenario.is_fixed)
    shares, trials = min([_VECTORS, *group[~is_fixed].value_counts()]), []
    for share in range(shares):
        # Each vector comes from its own share of the names. Fixed phrases are in every one.
        own = is_fixed | (group.groupby(group).cumcount() % shares == share)
        mu = mean_difference(vectors, *((own & (group == side)).to_numpy() for side in sides))
        pushes = [Push("group", layer, 0.5, mu[layer], str(share)) for layer in tried]
        if pushes and len(shown := prompts.iloc[share::shares]):
            trials.append(Trial(fold.group, WRITTEN, "cue", shown, pushes))
    return sweeper.run(f"{fold.group}: written again", trials) if trials else pd.DataFrame()
