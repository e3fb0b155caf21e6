"""The average slope of a relation that is not a straight line."""

import numpy as np
from numpy.polynomial import legendre
from scipy.special import fdtrc

from undertow.arrays import Floats
from undertow.stats.estimate import Estimate, t_quantile

_DEGREE = 5  # enough to follow a curve that levels off at both ends
_POINTS_A_COEFFICIENT = 6
_CLEAR_BEND = 0.001  # the p-value below which a straight line is rejected
_ROUNDING = 1e-12  # of the variation in y: a line that leaves less than this is exact


def average_slope(x: Floats, y: Floats) -> Estimate | None:
    """Return a fitted curve's slope, averaged over the points, or None if a line fits as well.

    Example:
        >>> x = np.linspace(-1, 1, 2001)
        >>> round(average_slope(x, x**3).value, 2)  # a straight line's slope is 0.6
        1.0
        >>> average_slope(x, 2 * x) is None
        True
    """
    degree = min(_DEGREE, len(np.unique(x)) - 1, len(x) // _POINTS_A_COEFFICIENT - 1)
    if degree < 2:
        return None
    half_range = np.ptp(x) / 2
    scaled = (x - x.min()) / half_range - 1
    design = legendre.legvander(scaled, degree)
    solver = np.linalg.pinv(design)
    residuals = y - design @ (solver @ y)
    left_by_curve = float(residuals @ residuals)
    left_by_line = float(np.sum((y - np.polyval(np.polyfit(scaled, y, 1), scaled)) ** 2))
    exact = _ROUNDING * len(y) * y.var()
    if left_by_line <= exact:
        return None
    degrees_of_freedom = len(x) - degree - 1
    gain = (left_by_line - left_by_curve) / (degree - 1)
    f_statistic = gain / (max(left_by_curve, exact) / degrees_of_freedom)
    if not fdtrc(degree - 1, degrees_of_freedom, f_statistic) < _CLEAR_BEND:
        return None
    term_slopes = legendre.legval(scaled, legendre.legder(np.eye(degree + 1))).mean(1)
    weights = term_slopes @ solver / half_range
    slope = float(weights @ y)
    error = np.sqrt(np.sum((weights * residuals) ** 2) * len(x) / degrees_of_freedom)
    half_width = float(t_quantile(degrees_of_freedom, 0.95) * error)
    return Estimate(slope, slope - half_width, slope + half_width)
