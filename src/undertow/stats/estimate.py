"""An estimate with its confidence interval, and arithmetic on such intervals."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.optimize import brentq
from scipy.special import ndtri, stdtrit

_LEAST_P = 1e-12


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


UNKNOWN = Estimate(np.nan, np.nan, np.nan)


def t_quantile(degrees_of_freedom: float, level: float) -> float:
    return float(stdtrit(degrees_of_freedom, (1 + level) / 2))


def zero_count_limit(units: int, level: float) -> float:
    """The exact upper limit for something that happened to none of the units."""
    return float(1 - ((1 - level) / 2) ** (1 / max(1, units)))


def p_value(interval: Callable[[float], Estimate]) -> float:
    """Two-sided: one minus the level at which the interval just reaches zero."""

    def clearance(log_p: float) -> float:
        estimate = interval(1 - np.exp(log_p))
        return max(estimate.low, -estimate.high)

    least, most = np.log(_LEAST_P), np.log(0.99)
    if not clearance(most) > 0:
        return 1.0
    return _LEAST_P if clearance(least) > 0 else float(np.exp(brentq(clearance, least, most)))


def difference(first: Estimate, second: Estimate) -> Estimate:
    """Of two independent estimates, by recovering their variances from their limits."""
    value = first.value - second.value
    down = np.hypot(first.value - first.low, second.high - second.value)
    up = np.hypot(first.high - first.value, second.value - second.low)
    return Estimate(value, value - float(down), value + float(up))


def at_level(at_95: Estimate, level: float) -> Estimate:
    """A 95% interval at another level, taking its error to be normal."""
    value, scale = at_95.value, float(ndtri((1 + level) / 2) / ndtri(0.975))
    return Estimate(value, *(value + scale * (end - value) for end in (at_95.low, at_95.high)))


def quotient(top: Estimate, bottom: Estimate) -> Estimate:
    """The ratio of two independent estimates, by Fieller's method. `bottom` must exclude zero."""
    a, b = top.value, bottom.value
    reach_a, reach_b = top.high - a, bottom.high - b
    spread = np.sqrt(reach_a**2 * (b**2 - reach_b**2) + a**2 * reach_b**2)
    low, high = ((a * b + sign * spread) / (b**2 - reach_b**2) for sign in (-1, 1))
    return Estimate(a / b, float(low), float(high))
