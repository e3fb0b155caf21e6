"""How numbers, p-values and estimates are written in a report's tables."""

from math import isfinite

from undertow.stats.estimate import Estimate
from undertow.verdict import points, points_range, signed

NO_VALUE = "–"  # what a cell shows when its value is not known
_SMALLEST_P_SHOWN = 0.001


def number(value: float, spec: str) -> str:
    """Write a number by a format specification, with a true minus sign, or a dash if unknown.

    Example:
        >>> number(-0.256, ".1%"), number(float("nan"), ".1%")
        ('−25.6%', '–')
    """
    return format(value, spec).replace("-", "−") if isfinite(value) else NO_VALUE


def p_value(p: float) -> str:
    """Write a p-value to three decimals.

    Example:
        >>> p_value(0.0312), p_value(1e-9)
        ('0.031', '< 0.001')
    """
    return f"< {_SMALLEST_P_SHOWN}" if p < _SMALLEST_P_SHOWN else number(p, ".3f")


def in_points(estimate: Estimate) -> str:
    """Write an estimated fraction in percentage points, with its interval in brackets.

    Example:
        >>> in_points(Estimate(-0.05, -0.08, -0.02)).split()
        ['−5.0', '(−8.0', 'to', '−2.0)']
    """
    return _with_interval(points(estimate.value), points_range(estimate), estimate)


def in_units(estimate: Estimate, digits: int = 2) -> str:
    """Write an estimate in its own unit, to `digits` decimals, with its interval in brackets."""
    interval = f"{signed(estimate.low, digits)} to {signed(estimate.high, digits)}"
    return _with_interval(signed(estimate.value, digits), interval, estimate)


def _with_interval(value: str, interval: str, estimate: Estimate) -> str:
    """Put the interval after the value, if it is known, and keep it on one line."""
    if not isfinite(estimate.low):
        return value
    unbreakable = interval.replace(" ", "\N{NO-BREAK SPACE}")
    return f"{value} ({unbreakable})"
