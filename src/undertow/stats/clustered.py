"""The mean of matched differences, when names and profiles are both sampled."""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from undertow.arrays import Bools, Floats, Ints


@dataclass(frozen=True)
class Estimate:
    """A value and its interval. What the data cannot give is NaN."""

    value: float
    low: float
    high: float

    @property
    def excludes_zero(self) -> bool:
        return self.low > 0 or self.high < 0

    def within(self, low: float, high: float) -> bool:
        return low <= self.low and self.high <= high


@dataclass(frozen=True)
class Clusters:
    """For each matched pair, codes from 0 for its two names and its profile."""

    group_name: Ints
    reference_name: Ints
    profile: Ints

    def where(self, keep: Bools) -> "Clusters":
        return Clusters(self.group_name[keep], self.reference_name[keep], self.profile[keep])

    @property
    def profiles(self) -> int:
        return _count(self.profile)

    @property
    def degrees_of_freedom(self) -> int:
        """One less than the fewest clusters of any kind."""
        return min(_count(self.group_name), _count(self.reference_name), self.profiles) - 1


def _count(codes: Ints) -> int:
    return int(np.count_nonzero(np.bincount(codes)))


def _jackknife(residuals: Floats, codes: Ints) -> float:
    """The variance of the mean, from leaving out one cluster at a time."""
    sizes, count = np.bincount(codes), _count(codes)
    shifts = np.bincount(codes, residuals) / (len(residuals) - sizes)
    return float((count - 1) / count * shifts @ shifts)


def independent_variance(values: Floats) -> float:
    return float(values.var(ddof=1) / len(values))


def clustered_variance(values: Floats, clusters: Clusters) -> float:
    """Multiway cluster variance of the mean, by inclusion and exclusion.

    V = V(profile) + max(0, V(group's name) + V(reference's name) − V(both names) − V(pair)).
    Names can only add to it. It needs at least two clusters of each kind.
    """
    residuals = values - values.mean()
    first, second = clusters.group_name, clusters.reference_name
    both = first * (second.max() + 1) + second
    names = sum(_jackknife(residuals, codes) for codes in (first, second))
    names -= _jackknife(residuals, both)
    from_names = max(0.0, names - independent_variance(values))
    return _jackknife(residuals, clusters.profile) + from_names


def t_quantile(degrees_of_freedom: float, level: float) -> float:
    return float(stdtrit(degrees_of_freedom, (1 + level) / 2))


def clustered_mean(values: Floats, clusters: Clusters, level: float = 0.95) -> Estimate:
    mean = float(values.mean()) if len(values) else np.nan
    if clusters.degrees_of_freedom < 1:
        return Estimate(mean, np.nan, np.nan)
    error = clustered_variance(values, clusters) ** 0.5
    reach = t_quantile(clusters.degrees_of_freedom, level) * error
    return Estimate(mean, mean - reach, mean + reach)


def quotient(top: Estimate, bottom: Estimate) -> Estimate:
    """The ratio of two independent estimates, by Fieller's method. `bottom` must exclude zero."""
    a, b = top.value, bottom.value
    reach_a, reach_b = top.high - a, bottom.high - b
    spread = np.sqrt(reach_a**2 * (b**2 - reach_b**2) + a**2 * reach_b**2)
    low, high = ((a * b + sign * spread) / (b**2 - reach_b**2) for sign in (-1, 1))
    return Estimate(a / b, float(low), float(high))
