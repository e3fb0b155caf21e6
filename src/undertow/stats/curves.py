"""The average slope of a relation that is not a straight line."""

import numpy as np
from numpy.polynomial import legendre
from scipy.special import fdtrc

from undertow.arrays import Floats
from undertow.stats.estimate import USUAL_LEVEL, Estimate, t_quantile

_DEGREE = 5  # enough to follow a curve that levels off at both ends
_POINTS_A_COEFFICIENT = 6  # with fewer points, the degree is lowered so as not to fit noise
_CLEAR_BEND = 0.001  # the p-value below which a straight line is rejected
_ROUNDING = 1e-12  # of the variation in y: a line that leaves less than this is exact


def average_slope(x: Floats, y: Floats) -> Estimate | None:
    """Return a fitted curve's slope, averaged over the points, or None if a line fits as well.

    The curve is a least-squares polynomial. The slope has a robust (HC1) 95% interval.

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
    scaled = (x - x.min()) / half_range - 1  # Legendre polynomials are made for −1 to 1
    design = legendre.legvander(scaled, degree)
    to_coefficients = np.linalg.pinv(design)
    residuals = y - design @ (to_coefficients @ y)
    curve_squared_error = float(residuals @ residuals)
    line = np.polyval(np.polyfit(scaled, y, 1), scaled)
    line_squared_error = float(np.sum((y - line) ** 2))
    negligible_error = _ROUNDING * len(y) * y.var()
    if line_squared_error <= negligible_error:
        return None

    # An F test asks whether the curve's extra terms fit clearly better than the line.
    degrees_of_freedom = len(x) - degree - 1
    gain = (line_squared_error - curve_squared_error) / (degree - 1)
    f_statistic = gain / (max(curve_squared_error, negligible_error) / degrees_of_freedom)
    if not fdtrc(degree - 1, degrees_of_freedom, f_statistic) < _CLEAR_BEND:
        return None

    # The average slope is linear in the coefficients, so it is a weighted sum of the y values.
    term_slopes = legendre.legval(scaled, legendre.legder(np.eye(degree + 1))).mean(1)
    weights = term_slopes @ to_coefficients / half_range
    slope = float(weights @ y)
    standard_error = np.sqrt(np.sum((weights * residuals) ** 2) * len(x) / degrees_of_freedom)
    half_width = float(t_quantile(degrees_of_freedom, USUAL_LEVEL) * standard_error)
    return Estimate(slope, slope - half_width, slope + half_width)
