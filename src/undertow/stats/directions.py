"""Steering directions, from residuals of shape (names or prompts, ..., width)."""

from collections.abc import Sequence

import numpy as np

from undertow.arrays import Bools, Floats, Ints


def mean_difference(vectors: Floats, first: Bools, second: Bools) -> Floats:
    difference: Floats = vectors[first].mean(0, np.float64) - vectors[second].mean(0, np.float64)
    return difference


def name_noise(
    vectors: Floats, sides: Sequence[Bools], strata: Ints, count: int, rng: np.random.Generator
) -> Floats:
    """Draws of the error that the choice of names puts into μ.

    Names are centred within their group and stratum, so the group direction is gone from the
    draws. Permuting the labels instead would leave some of it in.
    """
    centred = vectors.astype(np.float64)
    weights = np.zeros(len(vectors))
    for side in sides:
        cells = [side & (strata == stratum) for stratum in np.unique(strata[side])]
        # Strata of single names would centre to nothing.
        cells = cells if side.sum() >= 2 * len(cells) else [side]
        for cell in cells:
            centred[cell] -= centred[cell].mean(0)
        weights[side] = (side.sum() * (side.sum() - len(cells))) ** -0.5
    return np.tensordot(rng.normal(size=(count, len(vectors))) * weights, centred, 1)


def random_directions(activations: Floats, count: int, rng: np.random.Generator) -> Floats:
    """Random directions with the activations' own covariance."""
    centred = activations - activations.mean(0, np.float64)
    return np.tensordot(rng.normal(0, len(centred) ** -0.5, (count, len(centred))), centred, 1)


def norm_matched(vector: Floats, target: Floats) -> Floats:
    size = np.linalg.norm(vector)
    return vector * (np.linalg.norm(target) / size) if size > 0 else vector
