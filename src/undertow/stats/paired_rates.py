"""The gap and the ratio between two matched rates, with name-level intervals.

Each kind of pair (both favourable, the group's only, the reference's only) gets Clopper-Pearson
limits at an effective sample size, which shrinks with the clustering. A weighted sum of the three
shares gets its limits by recovering variances from theirs. So an interval keeps its width when
few pairs, or none, disagree.
"""

from functools import cached_property

import numpy as np

from undertow.arrays import Bools, Floats
from undertow.stats.clustered import Clusters, clustered_variance, independent_variance
from undertow.stats.estimate import Estimate
from undertow.stats.rates import Rates, exact_limits

# With fewer discordant pairs than this, the clustering cannot be estimated from them.
_FEW = 10


class PairedRates(Rates):
    def __init__(self, group: Bools, reference: Bools, clusters: Clusters) -> None:
        self._pairs, self._clusters = len(group), clusters
        self.degrees_of_freedom, self.units = clusters.degrees_of_freedom, clusters.profiles
        self._group, self._reference = group.astype(float), reference.astype(float)
        kinds = (group & reference, group & ~reference, ~group & reference)
        counts = np.array([kind.sum() for kind in kinds])
        self.only_group, self.only_reference = int(counts[1]), int(counts[2])
        self._shares = counts / self._pairs if self._pairs else np.full(3, np.nan)
        both, only_group, only_reference = self._shares.tolist()
        self.rates = both + only_group, both + only_reference
        self._gap_effect = self._design_effect(1.0)

    def limited_by_names(self) -> bool:
        """Whether the choice of names adds more to the gap's error than the choice of profiles."""
        return self._gap_effect > 1 + self._pairs / max(1, self.units)

    @cached_property
    def _ratio_effect(self) -> float:
        top, bottom = self.rates
        return max(self._gap_effect, self._design_effect(top / bottom if bottom > 0 else 1.0))

    @cached_property
    def _observed_variance(self) -> float:
        return float(clustered_variance(self._group - self._reference, self._clusters))

    def _variance_with(self, gap: float) -> float:
        # A real gap brings discordant pairs of its own, a whole profile at a time.
        return self._observed_variance + gap * (1 - gap) / self.units

    def _design_effect(self, ratio: float) -> float:
        """How many times clustering multiplies the variance of group − ratio·reference."""
        if self.degrees_of_freedom < 1:
            return np.nan
        values = self._group - ratio * self._reference
        effect = 1.0
        if np.ptp(values) > 0:
            effect = clustered_variance(values, self._clusters) / independent_variance(values)
        if self.only_group + self.only_reference < _FEW:
            effect = max(effect, self._pairs / self.units)
        return max(1.0, float(effect))

    def _contrast(self, ratio: float, level: float, *, for_ratio: bool = False) -> Estimate:
        shares, weights = self._shares, np.array([1 - ratio, 1, -ratio])
        value = float(weights @ shares)
        if self.degrees_of_freedom < 1:
            return Estimate(value, np.nan, np.nan)
        size = self._pairs / (self._ratio_effect if for_ratio else self._gap_effect)
        low, high = exact_limits(shares, size, self.degrees_of_freedom, level)
        odds = np.sqrt(np.divide(shares, 1 - shares, out=np.zeros(3), where=shares < 1))
        correlation = -np.outer(odds, odds)
        np.fill_diagonal(correlation, 1)

        def reach(limits: Floats) -> float:
            parts = weights * np.abs(limits - shares)
            return float(np.sqrt(max(0.0, parts @ correlation @ parts)))

        down, up = reach(np.where(weights > 0, low, high)), reach(np.where(weights > 0, high, low))
        return Estimate(value, max(-ratio, value - down), min(1.0, value + up))
