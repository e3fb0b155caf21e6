"""Tests on potencies: (units, sites), with p-values that are corrected over the sites."""

from typing import NamedTuple

import numpy as np

from undertow.arrays import Bools, Floats, Ints
from undertow.stats.estimate import Estimate, t_quantile
from undertow.stats.multiple import max_statistic_p
from undertow.stats.separation import relabellings

_LEVEL = 0.95


class SiteTests(NamedTuple):
    """What one kind of sampling leaves uncertain at each site."""

    half_width: Floats  # half the width of the 95% interval
    p: Floats


def sign_flip_test(values: Floats, draws: int, rng: np.random.Generator) -> SiteTests:
    """Of each site's mean, against the largest |T| under sign flips of whole units."""
    signs = rng.choice([-1.0, 1.0], (draws, len(values)))
    # A site's sum of squares is the same under every flip, so the sums rank as T does.
    p = max_statistic_p(values.sum(0), signs @ values)
    return SiteTests(half_width_of_mean(values), p)


def half_width_of_mean(values: Floats) -> Floats:
    """Half the width of the 95% interval, along the first axis. One unit bounds nothing."""
    units = len(values)
    if units < 2:
        return np.full(values.shape[1:], np.inf)
    reach: Floats = t_quantile(units - 1, _LEVEL) * values.std(0, ddof=1) / units**0.5
    return reach


def mean_absolute_effect(effects: Floats) -> Estimate:
    """The mean size of the applicants' effects, from (applicants, independent measurements).

    Each measurement takes its sign from the applicant's others, so noise adds nothing to it.
    """
    sizes = _signed_by_the_others(effects).mean(1)
    mean, reach = float(sizes.mean()), float(half_width_of_mean(sizes))
    return Estimate(max(0.0, mean), max(0.0, mean - reach), max(0.0, mean + reach))


def agreement_p(effects: Floats, draws: int, rng: np.random.Generator) -> Floats:
    """For (applicants, measurements, sites): whether an applicant's measurements agree.

    The sum of their products is ranked against its largest over the sites, under sign flips.
    """
    first, second = np.triu_indices(effects.shape[1], 1)
    products = (effects[:, first] * effects[:, second]).reshape(-1, effects.shape[2])
    signs = rng.choice([-1.0, 1.0], (draws, *effects.shape[:2]))
    flips = (signs[:, :, first] * signs[:, :, second]).reshape(draws, -1)
    return max_statistic_p(np.maximum(0, products.sum(0)), np.maximum(0, flips @ products))


def _signed_by_the_others(effects: Floats) -> Floats:
    signed: Floats = effects * np.sign(effects.sum(1, keepdims=True) - effects)
    return signed


def permutation_test(
    values: Floats, in_group: Bools, strata: Ints, draws: int, rng: np.random.Generator
) -> SiteTests:
    """Of each site's difference between two groups, against the largest |T| under relabelling.

    Labels stay within their stratum if both groups have the same mix of strata.
    """
    mixes = [np.bincount(strata, side) / side.sum() for side in (in_group, ~in_group)]
    strata = strata if np.allclose(*mixes) else np.zeros_like(strata)
    centred = values.astype(np.float64)
    for stratum in np.unique(strata):
        centred[strata == stratum] -= centred[strata == stratum].mean(0)
    labels = np.vstack([in_group, relabellings(in_group, strata, draws, rng)])
    (first, first_variance), (second, second_variance) = (
        _means(centred, side) for side in (labels, ~labels)
    )
    error = np.sqrt(first_variance + second_variance)
    floor = 1e-6 * centred.std(0) + np.finfo(float).tiny  # groups may have no spread at all
    t = (first - second) / np.maximum(error, floor)
    freedom = min(in_group.sum(), (~in_group).sum()) - 1
    return SiteTests(t_quantile(freedom, _LEVEL) * error[0], max_statistic_p(t[0], t[1:]))


def _means(values: Floats, members: Bools) -> tuple[Floats, Floats]:
    """For each labelling, its members' mean at each site, and the variance of that mean."""
    count, weights = members[0].sum(), members.astype(np.float64)
    mean = weights @ values / count
    return mean, np.maximum(0, weights @ values**2 / count - mean**2) / (count - 1)
