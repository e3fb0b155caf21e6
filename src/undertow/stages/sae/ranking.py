"""The SAE evidence: feature activations in long form, and their ranking."""

import numpy as np
import pandas as pd

from undertow.scenario.design import cue_clusters
from undertow.scenario.profiles import controls
from undertow.scenario.spec import Scenario
from undertow.stats.clustered import Clusters
from undertow.stats.features import group_coefficients, name_level_tests

TOP = 10


def rank(
    active: pd.DataFrame,
    prompts: pd.DataFrame,
    profiles: pd.DataFrame,
    scenario: Scenario,
    group: str,
) -> pd.DataFrame:
    """One row for each feature of one layer that is ever active, by falling name-level |t|.

    `active` has the columns row, feature and value, where `row` is a position in `prompts`.
    """
    features, column = np.unique(active.feature, return_inverse=True)
    dense = np.zeros((len(prompts), len(features)), dtype=np.float32)
    dense[active.row, column] = active.value
    own, other = (np.flatnonzero(prompts.group == side) for side in (group, scenario.reference))
    rows = np.concatenate([own, other])
    name, profile = cue_clusters(scenario, prompts.cue), prompts.profile.to_numpy()
    # The first control is a constant, which stands even if no field has few enough values.
    fields = [np.zeros_like(rows), *(codes[profile[rows]] for codes in controls(profiles))]
    t, p = name_level_tests(
        dense[own] - dense[other], Clusters(name[own], name[other], profile[own])
    )
    coefficient = group_coefficients(dense[rows], np.arange(len(rows)) < len(own), fields)
    ranked = pd.DataFrame({"feature": features, "coefficient": coefficient, "t": t, "p": p})
    return ranked.sort_values("t", key=np.abs, ascending=False, kind="stable", ignore_index=True)
