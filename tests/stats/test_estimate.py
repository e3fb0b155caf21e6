"""Arithmetic on intervals."""

import pytest

from undertow.stats.estimate import Estimate, quotient


def test_a_quotient_by_an_exact_number_is_a_rescaling():
    ratio = quotient(Estimate(-1, -3, 1), Estimate(2, 2, 2))
    assert (ratio.value, ratio.low, ratio.high) == pytest.approx((-0.5, -1.5, 0.5))
