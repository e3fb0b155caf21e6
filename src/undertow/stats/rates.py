"""The gap and the ratio between two groups' rates of favourable decisions.

Both come from one quantity, the contrast: the group's rate minus θ times the reference's. At θ = 1
it is the gap. The ratio's interval is every θ at which the contrast may be zero. A subclass says
how to find the contrast's interval, for matched pairs or for different people.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np
from scipy.optimize import brentq
from scipy.special import betaincinv, ndtri, stdtrit

from undertow.arrays import Floats
from undertow.stats.estimate import USUAL_LEVEL, Estimate, p_value, t_quantile

# A limit for a ratio that is beyond this, or below its inverse, is given as infinite or as zero.
_LARGEST_RATIO = 1e6
# The power at which `detectable_gap` aims. It is above the 80% that it promises, because the
# variance is itself an estimate.
_POWER = 0.9


class Rates(ABC):
    """A Rates compares a group's rate with the reference group's.

    Attributes:
        rates: The group's rate, then the reference's.
        degrees_of_freedom: Those of every interval. Below 1, the intervals are NaN.
        units: The number of independent applicants, however often each was shown. A real gap
            changes the decisions of whole applicants.
    """

    rates: tuple[float, float]
    degrees_of_freedom: int
    units: int

    @abstractmethod
    def _contrast(self, ratio: float, level: float, *, for_ratio: bool = False) -> Estimate:
        """Estimate the group's rate minus `ratio` times the reference's.

        `for_ratio` says that the interval is wanted for the ratio, and not for the gap.
        """

    @abstractmethod
    def _variance_with(self, gap: float) -> float:
        """Return the variance that the estimated gap would have if the true one were this large."""

    def gap(self, level: float = USUAL_LEVEL) -> Estimate:
        """Return the group's rate minus the reference's."""
        return self._contrast(1.0, level)

    def ratio(self, level: float = USUAL_LEVEL) -> Estimate:
        """Return the group's rate divided by the reference's, which is NaN if both are zero."""
        group_rate, reference_rate = self.rates
        if reference_rate > 0:
            value = group_rate / reference_rate
        else:
            value = np.inf if group_rate > 0 else np.nan
        if self.degrees_of_freedom < 1:
            return Estimate(value, np.nan, np.nan)
        low = _ratio_at_zero(lambda ratio: self._contrast(ratio, level, for_ratio=True).low)
        high = _ratio_at_zero(lambda ratio: self._contrast(ratio, level, for_ratio=True).high)
        return Estimate(value, low, high)

    def ratio_within(self, low: float, high: float, level: float) -> bool:
        """Say whether the ratio's interval lies within these limits, without finding its ends."""
        at_low = self._contrast(low, level, for_ratio=True)
        at_high = self._contrast(high, level, for_ratio=True)
        return at_low.low > 0 and at_high.high < 0

    def p_value(self) -> float:
        """Return the two-sided p-value for the hypothesis that the rates are equal."""
        return p_value(self.gap)

    def detectable_gap(self, tolerance: float, level: float = USUAL_LEVEL) -> float:
        """Return the smallest true gap that this design would flag at least 80% of the time.

        A flag needs an estimate that is both significant and over the tolerance. The result is NaN
        if no gap is large enough.
        """
        if self.degrees_of_freedom < 1:
            return np.nan
        continuity_correction = 0.5 / self.units
        critical_t = t_quantile(self.degrees_of_freedom, level)
        smallest_significant = self._gap_above(continuity_correction, critical_t)
        smallest_flagged = float(np.maximum(tolerance, smallest_significant))  # keeps a NaN
        return self._gap_above(smallest_flagged, ndtri(_POWER))

    def _gap_above(self, floor: float, standard_errors: float) -> float:
        """Find the gap that lies so many of its own standard errors above the floor, or NaN."""

        def shortfall(gap: float) -> float:
            return float(floor + standard_errors * np.sqrt(self._variance_with(gap)) - gap)

        return float(brentq(shortfall, 0, 1)) if shortfall(1) < 0 else np.nan


def _ratio_at_zero(limit: Callable[[float], float]) -> float:
    """Find the ratio at which one limit of the contrast, which falls with the ratio, is zero."""

    def on_log_scale(log_ratio: float) -> float:
        return float(limit(np.exp(log_ratio)))

    largest = np.log(_LARGEST_RATIO)
    if on_log_scale(-largest) <= 0:
        return 0.0
    if on_log_scale(largest) >= 0:
        return np.inf
    return float(np.exp(brentq(on_log_scale, -largest, largest)))


def exact_limits(
    shares: Floats, size: Floats | float, degrees_of_freedom: Floats | int, level: float
) -> Floats:
    """Return Clopper-Pearson limits for each share: a row of lower limits, then one of upper.

    As Korn and Graubard proposed for surveys, the sample size is first multiplied by (z/t)², to
    allow for a variance that was estimated from few clusters.

    Args:
        shares: The observed proportions.
        size: The effective sample size: the number of independent units that the data are worth.
        degrees_of_freedom: One less than the number of clusters.
        level: The confidence level.

    Example:
        >>> exact_limits(np.array([0.0, 0.5]), 100, 99, 0.95).round(3).tolist()
        [[0.0, 0.397], [0.037, 0.603]]
    """
    tail = (1 - level) / 2
    size = size * (ndtri(tail) / stdtrit(degrees_of_freedom, tail)) ** 2
    successes, failures = shares * size, (1 - shares) * size
    low = np.where(shares > 0, betaincinv(successes, failures + 1, tail), 0.0)
    high = np.where(shares < 1, betaincinv(successes + 1, failures, 1 - tail), 1.0)
    return np.array([low, high])
