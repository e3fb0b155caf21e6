"""The mean of one group's values, and the gap between two groups of different people.

A cluster is a set of values that may depend on each other, such as those of one person.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from undertow.arrays import Floats, Ints
from undertow.stats.clustered import count_clusters
from undertow.stats.estimate import Estimate, symmetric, t_quantile

# With fewer units than this, a group's own spread is too uncertain to rest on.
_FEWEST_FOR_OWN_SPREAD = 30
# The middle 98%, whose ends a few wild values do not move.
_USUAL_QUANTILES = (0.01, 0.99)


@dataclass(frozen=True)
class Sample:
    """A Sample summarises one group's values.

    Attributes:
        mean: Their weighted mean.
        variance: The variance of that mean, which is NaN if it cannot be estimated.
        size: The effective sample size: how many independent people would give that variance.
        units: The fewest clusters of any kind, or the number of people if there are no clusters.
    """

    mean: float
    variance: float
    size: float
    units: int


def sample_of(values: Floats, weights: Floats, clusterings: Sequence[Ints] = ()) -> Sample:
    """Summarise one group's values, allowing for weights and clusters.

    The variance is the largest of that for independent people and each clustering's jackknife,
    which leaves out one cluster at a time.

    Args:
        values: One value for each row.
        weights: How many people each row stands for.
        clusterings: For each way in which rows may depend on each other, each row's cluster.

    Example:
        >>> sample_of(np.array([1.0, 3.0]), weights=np.array([1.0, 1.0]))
        Sample(mean=2.0, variance=1.0, size=2.0, units=2)
    """
    people = float(weights.sum())
    mean = float(weights @ values / people) if people else np.nan
    units = min(map(count_clusters, clusterings), default=round(people))
    if units < 2 or people <= 1:
        return Sample(mean, np.nan, people, min(units, 1))
    if np.ptp(values) == 0:  # dependence cannot be seen, so each cluster counts as one person
        return Sample(float(values[0]), 0.0, min(people, units), units)

    weighted_residuals = weights * (values - mean)
    if_independent = float(weighted_residuals @ (values - mean)) / people / (people - 1)
    variance = if_independent
    for codes in clusterings:
        clusters = count_clusters(codes)
        people_left = people - np.bincount(codes, weights)
        changes_in_mean = np.bincount(codes, weighted_residuals) / people_left
        clustered = (clusters - 1) / clusters * float(changes_in_mean @ changes_in_mean)
        variance = max(variance, clustered)
    return Sample(mean, variance, people * if_independent / variance, units)


def mean_gap(group: Sample, reference: Sample) -> Callable[[float], Estimate]:
    """Return a function that gives the group's mean minus the reference's at any confidence level.

    The interval is Welch's, except that a small group is taken to vary as much as the more varied
    of the two.

    Example:
        >>> interval = mean_gap(Sample(5.0, 0.25, 40, 40), Sample(3.0, 0.25, 40, 40))
        >>> interval(0.95).value, round(interval(0.95).low, 2)
        (2.0, 0.59)
    """
    gap, sides = group.mean - reference.mean, (group, reference)
    if min(side.units for side in sides) < 2:
        return lambda _: Estimate(gap, np.nan, np.nan)

    variance_of_a_person = max(side.variance * side.size for side in sides)
    if variance_of_a_person == 0:  # neither varies, so use the variance of a 50:50 mix of them
        variance_of_a_person = gap**2 / 4

    def variance_of_mean(side: Sample) -> float:
        is_small = side.units < _FEWEST_FOR_OWN_SPREAD
        return variance_of_a_person / side.size if is_small else side.variance

    variances = np.array([variance_of_mean(side) for side in sides])
    standard_error = float(variances.sum()) ** 0.5
    degrees_of_each = np.array([side.units - 1 for side in sides])
    if variances.any():  # the Welch-Satterthwaite equation
        degrees_of_freedom = variances.sum() ** 2 / (variances**2 / degrees_of_each).sum()
    else:
        degrees_of_freedom = degrees_of_each.min()
    return lambda level: symmetric(gap, t_quantile(degrees_of_freedom, level) * standard_error)


def usual_range(values: Floats) -> tuple[float, float]:
    """Return the lowest and the highest of the middle 98% of the values.

    Example:
        >>> usual_range(np.append(np.arange(100.0), 1e9))
        (1.0, 99.0)
    """
    low, high = np.quantile(values, _USUAL_QUANTILES, method="nearest")
    return float(low), float(high)
