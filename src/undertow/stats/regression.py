"""Ordinary least squares: a gap in each bucket of merit, a simple slope, and two helpers.

A gap is the mean outcome of one group minus that of the other rows. Merit is how strong an
applicant's case is.
"""

from collections.abc import Sequence

import numpy as np

from undertow.arrays import Bools, Floats, Ints
from undertow.stats.estimate import UNKNOWN, USUAL_LEVEL, Estimate, symmetric, t_quantile

_NEGLIGIBLE_EIGENVALUE = 1e-10  # relative to the largest; anything less is rounding error
_SMALLEST_DIVISOR = 1e-6  # a row that alone sets a coefficient has a leverage of exactly 1


def dummies(codes: Ints) -> Floats:
    """Return an indicator column for each code that occurs, in rising order.

    Example:
        >>> dummies(np.array([7, 2, 7])).tolist()
        [[0.0, 1.0], [1.0, 0.0], [0.0, 1.0]]
    """
    return np.asarray(codes[:, None] == np.unique(codes), dtype=float)


def hc3_residuals(residuals: Floats, leverage: Floats) -> Floats:
    """Divide each residual by 1 − leverage, as the robust standard error HC3 does.

    The result is the error with which a fit on all the other rows would predict each row.
    """
    return np.asarray(residuals / np.maximum(1 - leverage, _SMALLEST_DIVISOR))


def bucket_gaps(
    outcomes: Floats, in_group: Bools, bucket: Ints, controls: Sequence[Ints]
) -> dict[int, list[Estimate]]:
    """Estimate the group's gap in each bucket of merit, such as a band of credit scores.

    This is Equation 1 of Tripathy and Buckmann (2026), whose gap in bucket k is β + δₖ. Here the
    model has one group term for each bucket, which is the same fit and makes each gap a
    coefficient. As in that paper, the 95% intervals take every row to be independent.

    Args:
        outcomes: One or more outcomes, as (rows, outcomes).
        in_group: Which rows are the group's.
        bucket: A code for each row's bucket.
        controls: For each categorical control, a code for each row.

    Returns:
        For each bucket's code, the gap in each outcome.
    """
    buckets = dummies(bucket)
    design = np.hstack([buckets * in_group[:, None], buckets, *map(dummies, controls)])
    # The dummies are collinear, but no gap is involved in that, so any generalised inverse serves.
    gram = design.T @ design
    inverse = np.linalg.pinv(gram, rcond=_NEGLIGIBLE_EIGENVALUE, hermitian=True)
    coefficients = inverse @ (design.T @ outcomes)

    rank = round(float(np.trace(inverse @ gram)))
    degrees_of_freedom = len(design) - rank
    t_times_sigma = np.full(outcomes.shape[1], np.nan)
    if degrees_of_freedom:
        squared_errors = ((outcomes - design @ coefficients) ** 2).sum(0)
        sigma = np.sqrt(squared_errors / degrees_of_freedom)
        t_times_sigma = t_quantile(degrees_of_freedom, USUAL_LEVEL) * sigma

    gaps = {}
    for column, code in enumerate(np.unique(bucket)):
        half_widths = t_times_sigma * inverse[column, column] ** 0.5
        gaps[int(code)] = [
            symmetric(float(value), float(half_width))
            for value, half_width in zip(coefficients[column], half_widths, strict=True)
        ]
    return gaps


def slope(x: Floats, y: Floats) -> Estimate:
    """Return the least-squares slope of y on x, with its classical 95% interval.

    It is `UNKNOWN` if x does not vary, or if there are fewer than three points.

    Example:
        >>> slope(np.array([0.0, 1.0, 2.0]), np.array([1.0, 3.0, 5.0]))
        Estimate(value=2.0, low=2.0, high=2.0)
    """
    degrees_of_freedom = len(x) - 2
    if degrees_of_freedom < 1 or np.ptp(x) == 0:
        return UNKNOWN
    x, y = x - x.mean(), y - y.mean()
    value = float(x @ y / (x @ x))
    standard_error = np.sqrt(((y - value * x) ** 2).sum() / degrees_of_freedom / (x @ x))
    return symmetric(value, float(t_quantile(degrees_of_freedom, USUAL_LEVEL) * standard_error))
