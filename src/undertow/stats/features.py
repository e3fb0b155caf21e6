"""Finds which of many features differ between two groups.

A feature is a column of activations, such as one unit of a sparse autoencoder. There may be tens
of thousands, so each function treats them all in one step.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import stdtr

from undertow.arrays import Bools, Floats, Ints
from undertow.stats.clustered import Clusters, clustered_variance
from undertow.stats.regression import dummies

# A standard error is at least this share of its mean. That keeps t finite for a feature that
# differs by the very same amount in every pair.
_SMALLEST_RELATIVE_ERROR = 1e-6


def group_coefficients(features: Floats, in_group: Bools, controls: Sequence[Ints]) -> Floats:
    """Return the group's coefficient in a regression of each feature on the group and controls.

    By the Frisch-Waugh-Lovell theorem it is enough to take the controls out of the group once,
    whatever the number of features.

    Args:
        features: The activations, as (prompts, features).
        in_group: Which prompts are the group's.
        controls: For each categorical control, a code for each prompt.

    Example:
        >>> feature, in_group = np.array([[1.0], [3], [11], [13]]), np.array([False, True] * 2)
        >>> group_coefficients(feature, in_group, [np.array([0, 0, 1, 1])]).round(6).tolist()
        [2.0]
    """
    design = np.hstack([dummies(control) for control in controls])
    unexplained = in_group - design @ np.linalg.lstsq(design, in_group.astype(float))[0]
    weights = unexplained / (unexplained @ unexplained)
    coefficients: Floats = weights.astype(features.dtype) @ features
    return coefficients


def name_level_tests(differences: Floats, clusters: Clusters) -> tuple[Floats, Floats]:
    """Test each feature's mean difference against zero, allowing for names that are reused.

    A matched pair is one applicant's details, or profile, under a name from each group.

    Args:
        differences: The group's activation minus the reference's, as (matched pairs, features).
        clusters: The names and the profile of each pair.

    Returns:
        Each feature's t statistic, and its two-sided p-value, which is not corrected.
    """
    mean = differences.mean(0, np.float64)
    standard_error = np.sqrt(clustered_variance(differences, clusters))
    standard_error = np.maximum(standard_error, _SMALLEST_RELATIVE_ERROR * np.abs(mean))
    t = np.divide(mean, standard_error, out=np.zeros_like(mean), where=standard_error > 0)
    return t, 2 * stdtr(clusters.degrees_of_freedom, -np.abs(t))
