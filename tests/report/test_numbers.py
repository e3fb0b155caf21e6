"""How estimates are written."""

from math import nan

from undertow.report.numbers import in_units
from undertow.stats.estimate import Estimate


def test_an_interval_that_is_not_known_is_left_out():
    assert in_units(Estimate(0.5, nan, nan)) == "+0.50"
