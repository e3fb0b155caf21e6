"""Directions in a model's residual stream with which to steer it, and controls for them.

Residuals come as (names or prompts, ..., width). The group direction, μ, is the mean residual
under one group's names minus that under another's.
"""

from collections.abc import Sequence

import numpy as np

from undertow.arrays import Bools, Floats, Ints


def mean_difference(vectors: Floats, first: Bools, second: Bools) -> Floats:
    """Subtract the mean of the rows marked `second` from the mean of those marked `first`.

    Example:
        >>> in_group = np.array([True, True, False])
        >>> mean_difference(np.array([[1.0, 4], [3, 4], [0, 5]]), in_group, ~in_group).tolist()
        [2.0, -1.0]
    """
    difference: Floats = vectors[first].mean(0, np.float64) - vectors[second].mean(0, np.float64)
    return difference


def name_noise(
    vectors: Floats, sides: Sequence[Bools], strata: Ints, count: int, rng: np.random.Generator
) -> Floats:
    """Draw random mixtures of names that vary as μ would if the groups did not differ.

    Each draw is a sample of the error that the choice of names puts into μ. Names are centred
    within their group and stratum first, so the group direction is gone from the draws. Permuting
    the group labels instead would leave some of it in.

    Args:
        vectors: One residual for each name.
        sides: For each group, which names are its own.
        strata: A code for each name's stratum, which is usually its sex.
        count: How many directions to draw.
        rng: The source of the mixtures' weights.
    """
    centred = vectors.astype(np.float64)
    weights = np.zeros(len(vectors))
    for side in sides:
        names = side.sum()
        subsets = [side & (strata == stratum) for stratum in np.unique(strata[side])]
        if names < 2 * len(subsets):  # strata of single names would centre to nothing
            subsets = [side]
        for subset in subsets:
            centred[subset] -= centred[subset].mean(0)
        # This gives a draw the variance of the group's mean. Each centring costs one degree.
        degrees_of_freedom = names - len(subsets)
        weights[side] = (names * degrees_of_freedom) ** -0.5
    mixtures = rng.normal(size=(count, len(vectors))) * weights
    return np.tensordot(mixtures, centred, 1)


def random_directions(activations: Floats, count: int, rng: np.random.Generator) -> Floats:
    """Draw `count` Gaussian directions that have the same covariance as the activations."""
    centred = activations - activations.mean(0, np.float64)
    mixtures = rng.normal(0, len(centred) ** -0.5, (count, len(centred)))
    return np.tensordot(mixtures, centred, 1)


def norm_matched(vector: Floats, target: Floats) -> Floats:
    """Scale the vector to the length of the target. A zero vector stays zero.

    Example:
        >>> norm_matched(np.array([0.0, 2.0]), target=np.array([3.0, 4.0])).tolist()
        [0.0, 5.0]
    """
    length = np.linalg.norm(vector)
    return vector * (np.linalg.norm(target) / length) if length > 0 else vector
