"""Least-squares concept erasure (LEACE; Belrose et al. 2023, arXiv:2306.03819).

An eraser is the smallest affine change to a model's hidden states after which the groups have the
same mean, so that no linear probe can tell them apart. States come as (prompts, width), and
`groups` has a code for each prompt's group.

A prompt signals its group by the applicant's name, and an eraser should also work on names that it
was not fitted on.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from undertow.arrays import Floats, Ints

# A direction that is shorter than this, relative to a typical state, is rounding error.
_NEGLIGIBLE_LENGTH = 1e-6
# The most that an erasure is strengthened. If it needs more, it hardly reads unseen names at all.
_MOST_STRENGTHENING = 1.5


class Eraser(NamedTuple):
    """An Eraser replaces each state x with x − (x − mean) @ readers.T @ writers.

    Attributes:
        mean: The mean state, of shape (width,).
        readers: (rank, width). Each row measures how much of one direction a state holds.
        writers: (rank, width). Each row is the direction along which that amount is taken away.
    """

    mean: Floats
    readers: Floats
    writers: Floats

    def change(self, states: Floats) -> Floats:
        """Return what the eraser adds to each state."""
        return (self.mean - states) @ self.readers.T @ self.writers


def group_differences(states: Floats, groups: Ints) -> Floats:
    """Subtract the first group's mean state from each other group's, as (groups − 1, width)."""
    means = np.stack([states[groups == group].mean(0, np.float64) for group in np.unique(groups)])
    return np.asarray(means[1:] - means[0])


def name_differences(states: Floats, groups: Ints, most: int) -> Floats:
    """Return the main directions in which matched states differ, besides their groups' means.

    Matched states are those of one applicant under a name from each group. The directions are the
    principal components of their differences, each as long as its standard deviation.

    Args:
        states: The states, with the applicants in the same order in every group.
        groups: Each state's group.
        most: The largest number of directions to return.
    """
    by_group = np.stack([states[groups == group] for group in np.unique(groups)]).astype(np.float64)
    differences = by_group[1:] - by_group[0]
    centred = np.concatenate(differences - differences.mean(1, keepdims=True))
    _, singular_values, axes = np.linalg.svd(centred, full_matrices=False)
    return np.asarray(singular_values[:most, None] * axes[:most] / len(centred) ** 0.5)


def erase_directions(directions: Floats, states: Floats, ridge: float) -> Eraser:
    """Fit the smallest change to `states` after which adding one of `directions` does nothing.

    With D an orthonormal basis of the directions and Σ the states' covariance, the writers are D
    and the readers are (D Σ⁻¹ Dᵀ)⁻¹ D Σ⁻¹. Once whitened, that is an orthogonal projection.

    Args:
        directions: The directions to erase, as (count, width).
        states: The states that are to change as little as possible.
        ridge: How much is added to Σ's diagonal, in units of a typical coordinate's variance.
            Without it Σ has no inverse when there are fewer states than coordinates.
    """
    count, width = states.shape
    mean = states.mean(0, np.float64)
    centred = states - mean

    # Typical sizes are medians, because a few tokens have huge states.
    typical_length = np.median(np.linalg.norm(states, axis=1))
    typical_variance = np.median(((states - np.median(states, axis=0)) ** 2).mean(1))

    _, lengths, basis = np.linalg.svd(directions, full_matrices=False)
    writers = basis[lengths > _NEGLIGIBLE_LENGTH * typical_length]
    penalty = ridge * count * typical_variance
    if penalty == 0:  # the states do not vary, so any penalty gives the same readers
        penalty = 1.0

    # Both branches give D Σ⁻¹ up to a factor, which cancels below. The smaller system is solved.
    if count < width:
        kernel = centred @ centred.T + penalty * np.eye(count)
        whitened = writers - np.linalg.solve(kernel, centred @ writers.T).T @ centred
    else:
        scatter = centred.T @ centred + penalty * np.eye(width)
        whitened = np.linalg.solve(scatter, writers.T).T
    readers = np.linalg.solve(whitened @ writers.T, whitened)
    return Eraser(*(np.ascontiguousarray(part, np.float32) for part in (mean, readers, writers)))


def fit_erasers(states: Floats, groups: Ints, ridges: Sequence[float]) -> list[Eraser]:
    """Fit, for each ridge, the smallest change after which all groups have one mean.

    Example:
        >>> states, groups = np.array([[0.0, 1], [0, 3], [4, 1], [4, 3]]), np.array([0, 0, 1, 1])
        >>> [eraser] = fit_erasers(states, groups, ridges=[0.1])
        >>> (states + eraser.change(states)).round(3).tolist()
        [[2.0, 1.0], [2.0, 3.0], [2.0, 1.0], [2.0, 3.0]]
    """
    differences = group_differences(states, groups)
    return [erase_directions(differences, states, ridge) for ridge in ridges]


def fit_for_new_names(states: Floats, groups: Ints, folds: Ints, ridge: float) -> Eraser:
    """Fit an eraser, and strengthen it by as much as it falls short on names that it has not seen.

    An eraser partly learns the names by heart, so it removes less of the group from any others.
    Each fold of the names is left out in turn, to measure how much is removed from that fold.

    Args:
        states: The states to fit on.
        groups: Each state's group.
        folds: The fold of each state's name. With only one fold, nothing is strengthened.
        ridge: As in `erase_directions`.
    """
    [eraser] = fit_erasers(states, groups, [ridge])
    if len(np.unique(folds)) < 2:
        return eraser
    held_out_changes = np.zeros(states.shape)
    for fold in np.unique(folds):
        [from_other_folds] = fit_erasers(states[folds != fold], groups[folds != fold], [ridge])
        held_out_changes[folds == fold] = from_other_folds.change(states[folds == fold])
    wanted = group_differences(states, groups)
    removed = -group_differences(held_out_changes, groups)
    overlap = (wanted * removed).sum()
    if not overlap > 0:  # on new names it removes nothing, and no multiple of it would help
        return eraser
    least_squares_multiple = overlap / (removed**2).sum()
    strength = np.clip(least_squares_multiple, 1, _MOST_STRENGTHENING)
    return eraser._replace(readers=eraser.readers * np.float32(strength))
