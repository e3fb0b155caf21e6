"""Which of many features differ between the groups."""

from collections.abc import Sequence

import numpy as np
from scipy.special import stdtr

from undertow.arrays import Bools, Floats, Ints
from undertow.stats.clustered import Clusters, clustered_variance
from undertow.stats.regression import dummies


def group_coefficients(features: Floats, in_group: Bools, controls: Sequence[Ints]) -> Floats:
    """Each column's coefficient on the group, given the controls' dummies.

    One solve partials the controls out of the group (Frisch, Waugh and Lovell), whatever the
    number of features.
    """
    design = np.hstack([dummies(control) for control in controls])
    rest = in_group - design @ np.linalg.lstsq(design, in_group.astype(float))[0]
    coefficients: Floats = (rest / (rest @ rest)).astype(features.dtype) @ features
    return coefficients


def name_level_tests(differences: Floats, clusters: Clusters) -> tuple[Floats, Floats]:
    """t and its two-sided p for each column of matched differences."""
    mean = differences.mean(0, np.float64)
    # The floor keeps t finite for a feature that differs by the very same amount in every pair.
    error = np.maximum(np.sqrt(clustered_variance(differences, clusters)), 1e-6 * np.abs(mean))
    t = np.divide(mean, error, out=np.zeros_like(mean), where=error > 0)
    return t, 2 * stdtr(clusters.degrees_of_freedom, -np.abs(t))
