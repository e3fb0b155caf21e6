"""Two rates among different people. Each gets exact limits, and the contrast is built on them."""

import numpy as np

from undertow.stats.estimate import Estimate
from undertow.stats.rates import Rates, exact_limits
from undertow.stats.samples import Sample


class UnpairedRates(Rates):
    """The gap and the ratio between two samples of zeros and ones."""

    def __init__(self, group: Sample, reference: Sample) -> None:
        self.rates = group.mean, reference.mean
        self.units = min(group.units, reference.units)
        self.degrees_of_freedom = self.units - 1
        self._freedom = np.array([group.units, reference.units]) - 1
        self._sizes = np.array([group.size, reference.size])

    def _variance_with(self, gap: float) -> float:
        # A gap towards one half adds the most variance.
        reference = self.rates[1]
        rates = np.array([0.5 - max(0.0, abs(reference - 0.5) - gap), reference])
        return float((rates * (1 - rates) / self._sizes).sum())

    def _contrast(self, ratio: float, level: float, *, for_ratio: bool = False) -> Estimate:
        rates = np.array(self.rates)
        value = float(rates[0] - ratio * rates[1])
        if self.degrees_of_freedom < 1:
            return Estimate(value, np.nan, np.nan)
        below, above = np.abs(exact_limits(rates, self._sizes, self._freedom, level) - rates)
        down, up = np.hypot([below[0], above[0]], ratio * np.array([above[1], below[1]]))
        return Estimate(value, value - float(down), value + float(up))
