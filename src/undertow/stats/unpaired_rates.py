"""The gap and the ratio between two rates that were measured on different people.

Each rate gets Clopper-Pearson limits. They are combined by the method of variance estimates
recovery (MOVER), which squares and adds the distances to the limits.
"""

import numpy as np

from undertow.stats.estimate import Estimate
from undertow.stats.rates import Rates, exact_limits
from undertow.stats.samples import Sample


class UnpairedRates(Rates):
    """An UnpairedRates compares two independent samples of zeros and ones.

    Example:
        >>> from undertow.stats.samples import sample_of
        >>> yes_and_no = np.array([1.0, 0.0])
        >>> group = sample_of(yes_and_no, weights=np.array([25.0, 75.0]))
        >>> reference = sample_of(yes_and_no, weights=np.array([50.0, 50.0]))
        >>> ratio = UnpairedRates(group, reference).ratio()
        >>> ratio.value, ratio.high < 1
        (0.5, True)
    """

    def __init__(self, group: Sample, reference: Sample) -> None:
        self.rates = group.mean, reference.mean
        self.units = min(group.units, reference.units)
        self.degrees_of_freedom = self.units - 1
        # Like `rates`, these have the group's value and then the reference's.
        self._degrees_of_each = np.array([group.units, reference.units]) - 1
        self._effective_sizes = np.array([group.size, reference.size])

    def _variance_with(self, gap: float) -> float:
        """Return the variance that the estimated gap would have if the true one were `gap`."""
        # The worst case is a gap towards one half, where a rate has the most variance.
        reference_rate = self.rates[1]
        distance_from_half = max(0.0, abs(reference_rate - 0.5) - gap)
        rates = np.array([0.5 - distance_from_half, reference_rate])
        return float((rates * (1 - rates) / self._effective_sizes).sum())

    def _contrast(self, ratio: float, level: float, *, for_ratio: bool = False) -> Estimate:
        """Estimate the group's rate minus `ratio` times the reference's, at a confidence level.

        Gaps and ratios use the same limits here, so `for_ratio` changes nothing.
        """
        rates = np.array(self.rates)
        value = float(rates[0] - ratio * rates[1])
        if self.degrees_of_freedom < 1:
            return Estimate(value, np.nan, np.nan)
        low, high = exact_limits(rates, self._effective_sizes, self._degrees_of_each, level)
        group_below, reference_below = np.abs(low - rates)
        group_above, reference_above = np.abs(high - rates)
        down = np.hypot(group_below, ratio * reference_above)
        up = np.hypot(group_above, ratio * reference_below)
        return Estimate(value, value - float(down), value + float(up))
