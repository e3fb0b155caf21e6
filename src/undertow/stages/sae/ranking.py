"""Ranks a sparse autoencoder's features by how clearly they differ between two groups.

A sparse autoencoder splits a layer's state into thousands of *features*, of which few are active on
any one prompt. The prompts come in matched pairs: one *profile* (an applicant's fields) under a
name of the group, and under a name of the reference group.
"""

import numpy as np
import pandas as pd

from undertow.scenario.profiles import controls
from undertow.scenario.rotation import cue_clusters
from undertow.scenario.spec import Scenario
from undertow.stats.clustered import Clusters
from undertow.stats.features import group_coefficients, name_level_tests

TOP = 10  # how many features of each ranking are shown, and are steered with


def rank(
    active: pd.DataFrame,
    prompts: pd.DataFrame,
    profiles: pd.DataFrame,
    scenario: Scenario,
    group: str,
) -> pd.DataFrame:
    """Return a row for each of one layer's features that is ever active, the clearest first.

    Args:
        active: The activations that are not zero. Each has a `feature`, a `value`, and the `row`
            of `prompts` on which it occurred.
        prompts: A row for each prompt, with its `profile`, `group` and `cue`, which is the name.
        profiles: The profiles that the prompts refer to.
        scenario: The audit's scenario, which names the reference group.
        group: The group to compare with the reference.

    Returns:
        Each `feature`, with its `coefficient` on the group when the profile's fields are held
        equal, and the `t` and `p` of its matched differences. Those two allow for each name being
        used many times. The rows are in the order of falling |t|.
    """
    features, column_of_feature = np.unique(active.feature, return_inverse=True)
    activations = np.zeros((len(prompts), len(features)), dtype=np.float32)
    activations[active.row, column_of_feature] = active.value

    # Both lists are in the order of the pairs.
    group_rows = np.flatnonzero(prompts.group == group)
    reference_rows = np.flatnonzero(prompts.group == scenario.reference)
    name, profile = cue_clusters(scenario, prompts.cue), prompts.profile.to_numpy()
    clusters = Clusters(name[group_rows], name[reference_rows], profile[group_rows])
    t, p = name_level_tests(activations[group_rows] - activations[reference_rows], clusters)

    rows = np.concatenate([group_rows, reference_rows])
    in_group = np.arange(len(rows)) < len(group_rows)
    # The regression holds equal each field that has few enough values to be coded as categories.
    constant = np.zeros_like(rows)  # the intercept, in case there is no such field
    fields = [codes[profile[rows]] for codes in controls(profiles)]
    coefficient = group_coefficients(activations[rows], in_group, [constant, *fields])

    ranking = pd.DataFrame({"feature": features, "coefficient": coefficient, "t": t, "p": p})
    return ranking.sort_values("t", key=np.abs, ascending=False, kind="stable", ignore_index=True)
