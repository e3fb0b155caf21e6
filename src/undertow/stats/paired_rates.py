"""The gap and the ratio between two matched rates, with name-level intervals.

Each kind of pair (both favourable, the group's only, the reference's only) gets Clopper-Pearson
limits at an effective sample size, which shrinks with the clustering. A weighted sum of the three
shares gets its limits by recovering variances from theirs. So an interval keeps its width when
few pairs, or none, disagree.
"""

import numpy as np
from scipy.optimize import brentq
from scipy.special import betaincinv, ndtri

from undertow.arrays import Bools, Floats
from undertow.stats.clustered import (
    Clusters,
    Estimate,
    clustered_variance,
    independent_variance,
    p_value,
    t_quantile,
)

# With fewer discordant pairs than this, the clustering cannot be estimated from them.
_FEW = 10
_LARGEST_RATIO = 1e6
# Aimed above the 80% that the report states, because the variance is itself an estimate.
_POWER = 0.9


class PairedRates:
    def __init__(self, group: Bools, reference: Bools, clusters: Clusters) -> None:
        self._pairs = len(group)
        self._clusters = clusters
        self._freedom = clusters.degrees_of_freedom
        self._group, self._reference = group.astype(float), reference.astype(float)
        kinds = (group & reference, group & ~reference, ~group & reference)
        counts = np.array([kind.sum() for kind in kinds])
        self.only_group, self.only_reference = int(counts[1]), int(counts[2])
        self._shares = counts / self._pairs if self._pairs else np.full(3, np.nan)
        self._gap_effect = self._design_effect(1.0)

    def gap(self, level: float = 0.95) -> Estimate:
        """The group's rate minus the reference's."""
        return self._contrast(1.0, level, self._gap_effect)

    def ratio(self, level: float = 0.95) -> Estimate:
        """The group's rate over the reference's: every θ at which group − θ·reference may be 0."""
        both, only_group, only_reference = self._shares
        top, bottom = both + only_group, both + only_reference
        value = float(top / bottom) if bottom > 0 else np.inf if top > 0 else np.nan
        if self._freedom < 1:
            return Estimate(value, np.nan, np.nan)
        effect = max(self._gap_effect, self._design_effect(value if bottom > 0 else 1.0))

        def root(side: str) -> float:
            def limit(log_ratio: float) -> float:
                return float(getattr(self._contrast(np.exp(log_ratio), level, effect), side))

            reach = np.log(_LARGEST_RATIO)
            if limit(-reach) <= 0:
                return 0.0
            return np.inf if limit(reach) >= 0 else float(np.exp(brentq(limit, -reach, reach)))

        return Estimate(value, root("low"), root("high"))

    def p_value(self) -> float:
        return p_value(self.gap)

    def detectable_gap(self, tolerance: float, level: float = 0.95) -> float:
        """The smallest true gap that this design would flag at least 80% of the time."""
        if self._freedom < 1:
            return np.nan
        observed = clustered_variance(self._group - self._reference, self._clusters)
        profiles = self._clusters.profiles

        def clearing(floor: float, errors: float) -> float:
            """The gap that lies so many of its own standard errors above the floor."""

            def shortfall(gap: float) -> float:
                # A real gap brings discordant pairs of its own, a whole profile at a time.
                return float(floor + errors * np.sqrt(observed + gap * (1 - gap) / profiles) - gap)

            return float(brentq(shortfall, 0, 1)) if shortfall(1) < 0 else np.nan

        significant = clearing(0.5 / profiles, t_quantile(self._freedom, level))
        return clearing(float(np.maximum(tolerance, significant)), ndtri(_POWER))

    def limited_by_names(self) -> bool:
        """Whether the choice of names adds more to the gap's error than the choice of profiles."""
        return self._gap_effect > 1 + self._pairs / self._clusters.profiles

    def _design_effect(self, ratio: float) -> float:
        """How many times clustering multiplies the variance of group − ratio·reference."""
        if self._freedom < 1:
            return np.nan
        values = self._group - ratio * self._reference
        effect = 1.0
        if np.ptp(values) > 0:
            effect = clustered_variance(values, self._clusters) / independent_variance(values)
        if self.only_group + self.only_reference < _FEW:
            effect = max(effect, self._pairs / self._clusters.profiles)
        return max(1.0, float(effect))

    def _contrast(self, ratio: float, level: float, design_effect: float) -> Estimate:
        shares, weights = self._shares, np.array([1 - ratio, 1, -ratio])
        value = float(weights @ shares)
        if self._freedom < 1:
            return Estimate(value, np.nan, np.nan)
        # Korn and Graubard's effective sample size, with its allowance for few clusters.
        few_clusters = (ndtri((1 + level) / 2) / t_quantile(self._freedom, level)) ** 2
        low, high = _clopper_pearson(shares, self._pairs / design_effect * few_clusters, level)
        odds = np.sqrt(np.divide(shares, 1 - shares, out=np.zeros(3), where=shares < 1))
        correlation = -np.outer(odds, odds)
        np.fill_diagonal(correlation, 1)

        def reach(limits: Floats) -> float:
            parts = weights * np.abs(limits - shares)
            return float(np.sqrt(max(0.0, parts @ correlation @ parts)))

        down, up = reach(np.where(weights > 0, low, high)), reach(np.where(weights > 0, high, low))
        return Estimate(value, max(-ratio, value - down), min(1.0, value + up))


def _clopper_pearson(shares: Floats, size: float, level: float) -> tuple[Floats, Floats]:
    hits, misses, tail = shares * size, (1 - shares) * size, (1 - level) / 2
    low = np.where(shares > 0, betaincinv(hits, misses + 1, tail), 0.0)
    high = np.where(shares < 1, betaincinv(hits + 1, misses, 1 - tail), 1.0)
    return low, high
