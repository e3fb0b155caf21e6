"""How far apart two groups' residuals lie, compared with the spread between their names.

A prompt signals a group by the applicant's name. Each name has one residual-stream vector at each
layer of the model. μ is the mean residual of the group's names minus that of the reference group's.
The tests need only dot products between names, so they work on a Gram matrix, whose size does not
depend on the model's width.
"""

import numpy as np

from undertow.arrays import Bools, Floats, Ints


def divergence(group_mean: Floats, reference_mean: Floats) -> tuple[Floats, Floats]:
    """Return ‖μ‖, and ρ, which is ‖μ‖ over the average length of the two means.

    Lengths are taken along the last axis.

    Example:
        >>> [float(size) for size in divergence(np.array([3.0, 4.0]), np.array([3.0, -4.0]))]
        [8.0, 1.6]
    """
    mu_norm = np.linalg.norm(group_mean - reference_mean, axis=-1)
    both_lengths = np.linalg.norm(group_mean, axis=-1) + np.linalg.norm(reference_mean, axis=-1)
    return mu_norm, mu_norm / (both_lengths / 2)


def name_gram(vectors: Floats) -> Floats:
    """Return the dot products of the centred names, as (layers, names, names).

    Args:
        vectors: The residuals, as (names, layers, width).
    """
    centred = (vectors - vectors.mean(0, dtype=np.float64)).transpose(1, 0, 2)
    gram: Floats = centred @ centred.transpose(0, 2, 1)
    return gram


def held_out_auc(gram: Floats, in_group: Bools) -> Floats:
    """Return, for each layer, how often μ rightly orders two names that it was fitted without.

    Every pair of one name from each group is left out in turn. The order is right if the group's
    name lies further along μ. Chance is 0.5.

    Args:
        gram: The names' dot products, from `name_gram`.
        in_group: Which names are the group's. The rest are the reference's.

    Example:
        >>> one_layer = np.array([5.0, 6.0, 0.0, 1.0]).reshape(4, 1, 1)
        >>> held_out_auc(name_gram(one_layer), np.array([True, True, False, False])).tolist()
        [1.0]
    """
    group, reference = np.flatnonzero(in_group), np.flatnonzero(~in_group)
    # Each name's dot product with the sum of the group's names, and with that of the reference's.
    with_group, with_reference = gram[:, :, group].sum(-1), gram[:, :, reference].sum(-1)

    # For the group's name i and the reference's name j, the dot product of xᵢ − xⱼ with the sum
    # of the group's names without i, and with the sum of the reference's without j.
    i, j = group[:, None], reference[None, :]
    along_group = with_group[:, i] - with_group[:, j] - gram[:, i, i] + gram[:, i, j]
    along_reference = with_reference[:, i] - with_reference[:, j] - gram[:, i, j] + gram[:, j, j]
    along_mu = along_group / (len(group) - 1) - along_reference / (len(reference) - 1)

    auc: Floats = (np.sign(along_mu).mean((1, 2)) + 1) / 2  # a tie counts as a half
    return auc


def separation(gram: Floats, in_group: Bools) -> Floats:
    """Return ‖μ‖ over the typical distance of a name from its own group's mean.

    This is Cohen's d in many dimensions.

    Args:
        gram: The names' dot products, from `name_gram`.
        in_group: One or more ways to label the names, as (labellings, names). Each must give the
            group the same number of names.

    Returns:
        An array of (labellings, layers).
    """
    names, group_size = in_group.shape[1], in_group[0].sum()
    reference_size = names - group_size
    mu_weights = np.where(in_group, 1 / group_size, -1 / reference_size)
    mu_squared = np.maximum(0, ((mu_weights @ gram) * mu_weights).sum(-1).T)

    # Sums of squares, as in an analysis of variance.
    total = np.trace(gram, axis1=1, axis2=2)
    within = total - mu_squared * group_size * reference_size / names
    degrees_of_freedom = names - 2
    squared = np.divide(
        mu_squared * degrees_of_freedom, within, out=np.zeros_like(within), where=within > 0
    )
    result: Floats = np.sqrt(squared)
    return result


def relabellings(in_group: Bools, strata: Ints, count: int, rng: np.random.Generator) -> Bools:
    """Shuffle the group labels `count` times, each time only between names of the same stratum.

    A stratum is usually a sex. The result is (count, names).
    """
    labels = np.tile(in_group, (count, 1))
    for stratum in np.unique(strata):
        labels[:, strata == stratum] = rng.permuted(labels[:, strata == stratum], axis=1)
    return labels
