"""An estimate with its confidence interval, and arithmetic on such intervals.

A `level` is a two-sided confidence level, such as 0.95. The half-width of an interval is the
distance from its value to one of its ends.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.optimize import brentq
from scipy.special import ndtri, stdtrit

# The level of every interval that a report shows, unless it states another.
USUAL_LEVEL = 0.95

# The range in which a p-value is searched for. Below it, 1 − p is too close to 1 for a float.
# Above it, the interval has hardly any width, and p is given as 1.
_SMALLEST_P = 1e-12
_LARGEST_P = 0.99


@dataclass(frozen=True)
class Estimate:
    """An Estimate holds a value and the two ends of its confidence interval.

    Whatever the data cannot give is NaN, and every test on a NaN is false.

    Example:
        >>> gap = Estimate(-0.03, low=-0.05, high=-0.01)
        >>> gap.excludes_zero, gap.within(-0.02, 0.02)
        (True, False)
    """

    value: float
    low: float
    high: float

    @property
    def excludes_zero(self) -> bool:
        """Say whether the whole interval lies on one side of zero."""
        return self.low > 0 or self.high < 0

    def within(self, low: float, high: float) -> bool:
        """Say whether the whole interval lies between these limits."""
        return low <= self.low and self.high <= high


UNKNOWN = Estimate(np.nan, np.nan, np.nan)


def symmetric(value: float, half_width: float) -> Estimate:
    """Return the value with an interval that extends equally far on both sides."""
    return Estimate(value, value - half_width, value + half_width)


def t_quantile(degrees_of_freedom: float, level: float) -> float:
    """Return the half-width of Student's t interval at this level, in standard errors.

    Example:
        >>> round(t_quantile(10, 0.95), 3)
        2.228
    """
    return float(stdtrit(degrees_of_freedom, (1 + level) / 2))


def zero_count_limit(units: int, level: float) -> float:
    """Return the highest plausible rate of an event that happened to none of `units` units.

    This is the upper Clopper-Pearson limit for a count of zero: the rate p at which
    (1 − p)ⁿ = (1 − level)/2. It keeps an interval from having no width when nothing was seen.

    Example:
        >>> round(zero_count_limit(100, 0.95), 4)
        0.0362
    """
    tail = (1 - level) / 2
    return float(1 - tail ** (1 / max(1, units)))


def p_value(interval: Callable[[float], Estimate]) -> float:
    """Return the two-sided p-value that agrees with a confidence interval.

    It is one minus the level at which the interval just touches zero. So p is under 0.05 exactly
    when the 95% interval excludes zero.

    Args:
        interval: A function from a confidence level to the estimate at that level.

    Example:
        >>> round(p_value(lambda level: symmetric(2.228, t_quantile(10, level))), 3)
        0.05
    """

    def distance_from_zero(log_p: float) -> float:
        """Return how far zero lies outside the interval, which is negative if it lies inside."""
        estimate = interval(1 - np.exp(log_p))
        return max(estimate.low, -estimate.high)

    smallest, largest = np.log(_SMALLEST_P), np.log(_LARGEST_P)
    if not distance_from_zero(largest) > 0:  # also where the interval is NaN
        return 1.0
    if distance_from_zero(smallest) > 0:
        return _SMALLEST_P
    return float(np.exp(brentq(distance_from_zero, smallest, largest)))


def difference(first: Estimate, second: Estimate) -> Estimate:
    """Subtract the second of two independent estimates from the first.

    The interval comes from the method of variance estimates recovery (MOVER): on each side, the
    distances to the two limits that push the difference that way are squared and added.

    Example:
        >>> difference(symmetric(10, 3), symmetric(2, 4))
        Estimate(value=8, low=3.0, high=13.0)
    """
    value = first.value - second.value
    down = np.hypot(first.value - first.low, second.high - second.value)
    up = np.hypot(first.high - first.value, second.value - second.low)
    return Estimate(value, value - float(down), value + float(up))


def at_level(at_95: Estimate, level: float) -> Estimate:
    """Rescale a 95% interval to another confidence level, taking its error to be normal.

    Example:
        >>> round(at_level(symmetric(0, 1.96), 0.9).high, 2)
        1.64
    """
    scale = float(ndtri((1 + level) / 2) / ndtri((1 + USUAL_LEVEL) / 2))
    value = at_95.value
    low = value + scale * (at_95.low - value)
    high = value + scale * (at_95.high - value)
    return Estimate(value, low, high)


def quotient(top: Estimate, bottom: Estimate) -> Estimate:
    """Divide one estimate by another, independent one, with Fieller's interval.

    For values a and b with half-widths h and k, the interval holds every ratio r for which
    (a − r·b)² ≤ h² + r²·k². Its ends are the two roots of that quadratic.

    Args:
        top: The numerator, with a symmetric interval.
        bottom: The denominator, with a symmetric interval that excludes zero.

    Example:
        >>> quotient(symmetric(6, 2), symmetric(2, 0))
        Estimate(value=3.0, low=2.0, high=4.0)
    """
    a, h = top.value, top.high - top.value
    b, k = bottom.value, bottom.high - bottom.value
    denominator = b**2 - k**2
    root = np.sqrt(h**2 * denominator + a**2 * k**2)
    return Estimate(a / b, float((a * b - root) / denominator), float((a * b + root) / denominator))
