"""The gap and the ratio between two rates, from limits for group − θ·reference."""

from abc import ABC, abstractmethod

import numpy as np
from scipy.optimize import brentq
from scipy.special import betaincinv, ndtri, stdtrit

from undertow.arrays import Floats
from undertow.stats.estimate import Estimate, p_value, t_quantile

_LARGEST_RATIO = 1e6
# Aimed above the 80% that the report states, because the variance is itself an estimate.
_POWER = 0.9


class Rates(ABC):
    rates: tuple[float, float]  # the group's, then the reference's
    degrees_of_freedom: int  # below 1 there is no interval
    units: int  # independent ones: a real gap changes a whole unit at a time

    @abstractmethod
    def _contrast(self, ratio: float, level: float, *, for_ratio: bool = False) -> Estimate: ...

    @abstractmethod
    def _variance_with(self, gap: float) -> float:
        """Of the estimated gap, if the true one were this large."""

    def gap(self, level: float = 0.95) -> Estimate:
        """The group's rate minus the reference's."""
        return self._contrast(1.0, level)

    def ratio(self, level: float = 0.95) -> Estimate:
        """The group's rate over the reference's: every θ at which group − θ·reference may be 0."""
        top, bottom = self.rates
        value = top / bottom if bottom > 0 else np.inf if top > 0 else np.nan
        if self.degrees_of_freedom < 1:
            return Estimate(value, np.nan, np.nan)

        def root(side: str) -> float:
            def limit(log_ratio: float) -> float:
                found = self._contrast(np.exp(log_ratio), level, for_ratio=True)
                return float(getattr(found, side))

            reach = np.log(_LARGEST_RATIO)
            if limit(-reach) <= 0:
                return 0.0
            return np.inf if limit(reach) >= 0 else float(np.exp(brentq(limit, -reach, reach)))

        return Estimate(value, root("low"), root("high"))

    def ratio_within(self, low: float, high: float, level: float) -> bool:
        """Whether the ratio's interval lies within these limits, without finding its ends."""
        at_low, at_high = (self._contrast(limit, level, for_ratio=True) for limit in (low, high))
        return at_low.low > 0 and at_high.high < 0

    def p_value(self) -> float:
        return p_value(self.gap)

    def detectable_gap(self, tolerance: float, level: float = 0.95) -> float:
        """The smallest true gap that this design would flag at least 80% of the time."""
        if self.degrees_of_freedom < 1:
            return np.nan

        def clearing(floor: float, errors: float) -> float:
            """The gap that lies so many of its own standard errors above the floor."""

            def shortfall(gap: float) -> float:
                return float(floor + errors * np.sqrt(self._variance_with(gap)) - gap)

            return float(brentq(shortfall, 0, 1)) if shortfall(1) < 0 else np.nan

        significant = clearing(0.5 / self.units, t_quantile(self.degrees_of_freedom, level))
        return clearing(float(np.maximum(tolerance, significant)), ndtri(_POWER))


def exact_limits(
    shares: Floats, size: Floats | float, freedom: Floats | int, level: float
) -> Floats:
    """Clopper-Pearson, low then high, with Korn and Graubard's allowance for few clusters."""
    tail = (1 - level) / 2
    size = size * (ndtri(tail) / stdtrit(freedom, tail)) ** 2
    hits, misses = shares * size, (1 - shares) * size
    low = np.where(shares > 0, betaincinv(hits, misses + 1, tail), 0.0)
    high = np.where(shares < 1, betaincinv(hits + 1, misses, 1 - tail), 1.0)
    return np.array([low, high])
