"""The mean of matched differences, when names and profiles are both sampled."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from undertow.arrays import Bools, Floats, Ints
from undertow.stats.estimate import Estimate, t_quantile, zero_count_limit

_ROUNDING = 1e-9  # so that an exact gap of 0.1 + 0.2 still covers 0.3


@dataclass(frozen=True)
class Clusters:
    """For each matched pair, codes from 0 for its two names and its profile."""

    group_name: Ints
    reference_name: Ints
    profile: Ints

    def where(self, keep: Bools) -> "Clusters":
        if keep.all():
            return self
        return Clusters(self.group_name[keep], self.reference_name[keep], self.profile[keep])

    @cached_property
    def name_pair(self) -> Ints:
        both = self.group_name * (int(self.reference_name.max()) + 1) + self.reference_name
        return np.unique(both, return_inverse=True)[1]

    @cached_property
    def profiles(self) -> int:
        return count_clusters(self.profile)

    @cached_property
    def degrees_of_freedom(self) -> int:
        """One less than the fewest clusters of any kind."""
        return (
            min(count_clusters(self.group_name), count_clusters(self.reference_name), self.profiles)
            - 1
        )


def count_clusters(codes: Ints) -> int:
    return int(np.count_nonzero(np.bincount(codes)))


def jackknife(residuals: Floats, codes: Ints) -> Any:
    """The variance of the mean, from leaving out one cluster at a time."""
    sizes, count, rows = np.bincount(codes), count_clusters(codes), len(residuals)
    if residuals.ndim == 1:
        sums = np.bincount(codes, residuals)
    else:
        sums = csr_array((np.ones(rows), (codes, np.arange(rows)))) @ residuals
    return (count - 1) / count * ((sums.T / (rows - sizes)) ** 2).sum(-1)


def independent_variance(values: Floats) -> Any:
    return values.var(0, ddof=1) / len(values)


def clustered_variance(values: Floats, clusters: Clusters) -> Any:
    """Multiway cluster variance of the mean, or of each column's, by inclusion and exclusion.

    V = V(profile) + max(0, V(group's name) + V(reference's name) − V(both names) − V(pair)).
    Names can only add to it. It needs at least two clusters of each kind.
    """
    return sum(variance_parts(values, clusters))


def variance_parts(values: Floats, clusters: Clusters) -> tuple[Any, Any]:
    """What the profiles add to the variance of the mean, then what the names add."""
    residuals = values - values.mean(0)
    first, second = clusters.group_name, clusters.reference_name
    names = sum(jackknife(residuals, codes) for codes in (first, second))
    names -= jackknife(residuals, clusters.name_pair)
    from_names = np.maximum(0.0, names - independent_variance(values))
    return jackknife(residuals, clusters.profile), from_names


def mean_interval(
    values: Floats, clusters: Clusters, added_variance: float = 0.0
) -> Callable[[float], Estimate]:
    """The mean with its interval, as a function of the confidence level."""
    mean = float(values.mean()) if len(values) else np.nan
    if clusters.degrees_of_freedom < 1:
        return lambda _: Estimate(mean, np.nan, np.nan)
    error = float(clustered_variance(values, clusters) + added_variance) ** 0.5

    def at(level: float) -> Estimate:
        reach = t_quantile(clusters.degrees_of_freedom, level) * error + _ROUNDING * abs(mean)
        return Estimate(mean, mean - reach, mean + reach)

    return at


def clustered_mean(values: Floats, clusters: Clusters, level: float = 0.95) -> Estimate:
    return mean_interval(values, clusters)(level)


def count_mean(counts: Floats, clusters: Clusters, level: float = 0.95) -> Estimate:
    """For small whole numbers that are mostly zero: widened by the exact bound on an unseen one."""
    plain = clustered_mean(counts, clusters, level)
    reach = float(np.hypot(plain.high - plain.value, zero_count_limit(clusters.profiles, level)))
    return Estimate(plain.value, plain.value - reach, plain.value + reach)
