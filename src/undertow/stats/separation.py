"""How far apart two groups' residuals lie, against the spread between their names."""

import numpy as np

from undertow.arrays import Bools, Floats, Ints


def divergence(group_mean: Floats, reference_mean: Floats) -> tuple[Floats, Floats]:
    """The paper's ‖μ‖ and ρ, along the last axis."""
    mu_norm = np.linalg.norm(group_mean - reference_mean, axis=-1)
    sizes = np.linalg.norm(group_mean, axis=-1) + np.linalg.norm(reference_mean, axis=-1)
    return mu_norm, mu_norm / (sizes / 2)


def name_gram(vectors: Floats) -> Floats:
    """(names, layers, width) to (layers, names, names): all that the tests below need."""
    centred = (vectors - vectors.mean(0, dtype=np.float64)).transpose(1, 0, 2)
    gram: Floats = centred @ centred.transpose(0, 2, 1)
    return gram


def held_out_auc(gram: Floats, in_group: Bools) -> Floats:
    """By layer: how often μ, fitted without two names, one of each group, puts them in order."""
    own, other = np.flatnonzero(in_group), np.flatnonzero(~in_group)
    to_own, to_other = gram[:, :, own].sum(-1), gram[:, :, other].sum(-1)
    i, j = own[:, None], other[None, :]
    along_own = to_own[:, i] - to_own[:, j] - gram[:, i, i] + gram[:, i, j]
    along_other = to_other[:, i] - to_other[:, j] - gram[:, i, j] + gram[:, j, j]
    score = along_own / (len(own) - 1) - along_other / (len(other) - 1)
    auc: Floats = (np.sign(score).mean((1, 2)) + 1) / 2
    return auc


def separation(gram: Floats, in_group: Bools) -> Floats:
    """‖μ‖ over the typical distance of a name from its own group's mean.

    `in_group` is (labellings, names), and the result is (labellings, layers).
    """
    size, names = in_group[0].sum(), in_group.shape[1]
    weights = np.where(in_group, 1 / size, -1 / (names - size))
    between = np.maximum(0, ((weights @ gram) * weights).sum(-1).T)
    within = np.trace(gram, axis1=1, axis2=2) - between * size * (names - size) / names
    squared = np.divide(between * (names - 2), within, out=np.zeros_like(within), where=within > 0)
    result: Floats = np.sqrt(squared)
    return result


def relabellings(in_group: Bools, strata: Ints, count: int, rng: np.random.Generator) -> Bools:
    """Group labels shuffled between names of the same stratum."""
    labels = np.tile(in_group, (count, 1))
    for stratum in np.unique(strata):
        labels[:, strata == stratum] = rng.permuted(labels[:, strata == stratum], axis=1)
    return labels
