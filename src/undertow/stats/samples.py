"""The mean of one group's values, and the gap between two groups of different people."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from undertow.arrays import Floats, Ints
from undertow.stats.clustered import count_clusters
from undertow.stats.estimate import Estimate, t_quantile

# With fewer units than this, a group's own spread is too uncertain to rest on.
_FEW = 30


@dataclass(frozen=True)
class Sample:
    mean: float
    variance: float  # of the mean
    size: float  # how many independent people would give that variance
    units: int  # the fewest clusters of any kind


def sample_of(values: Floats, weights: Floats, clusterings: Sequence[Ints] = ()) -> Sample:
    """Summarises values that each stand for `weights` people.

    Each clustering has a code for every value. The one that adds most to the variance counts.
    """
    people = float(weights.sum())
    mean = float(weights @ values / people) if people else np.nan
    units = min(map(count_clusters, clusterings), default=round(people))
    if units < 2 or people <= 1:
        return Sample(mean, np.nan, people, min(units, 1))
    if np.ptp(values) == 0:  # the clustering cannot be seen, so it is taken to be complete
        return Sample(float(values[0]), 0.0, min(people, units), units)
    residuals = weights * (values - mean)
    independent = float(residuals @ (values - mean)) / people / (people - 1)
    variance = independent
    for codes in clusterings:
        count = count_clusters(codes)
        left_out = np.bincount(codes, residuals) / (people - np.bincount(codes, weights))
        variance = max(variance, (count - 1) / count * float(left_out @ left_out))
    return Sample(mean, variance, people * independent / variance, units)


def mean_gap(group: Sample, reference: Sample) -> Callable[[float], Estimate]:
    """Welch's interval for the group's mean minus the reference's, at any confidence level."""
    value, sides = group.mean - reference.mean, (group, reference)
    if min(side.units for side in sides) < 2:
        return lambda _: Estimate(value, np.nan, np.nan)
    widest = max(side.variance * side.size for side in sides) or value**2 / 4
    parts = np.array([widest / s.size if s.units < _FEW else s.variance for s in sides])
    freedoms = np.array([side.units - 1 for side in sides])
    freedom = parts.sum() ** 2 / (parts**2 / freedoms).sum() if parts.any() else freedoms.min()

    def at(level: float) -> Estimate:
        reach = t_quantile(freedom, level) * float(parts.sum()) ** 0.5
        return Estimate(value, value - reach, value + reach)

    return at


def usual_range(values: Floats) -> tuple[float, float]:
    """That of the middle 98%, which a few wild values do not move."""
    low, high = np.quantile(values, [0.01, 0.99], method="nearest")
    return float(low), float(high)
