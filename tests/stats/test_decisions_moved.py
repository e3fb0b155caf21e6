"""From a shift in logits to a gap in decisions."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import norm

from undertow.stats.decisions_moved import Margins, is_large_change
from undertow.stats.estimate import Estimate


def test_an_interval_in_points_covers_though_few_margins_are_known():
    rng, truth = np.random.default_rng(1000), norm.sf(-0.2, -0.8, 3) - norm.sf(0.2, -0.8, 3)
    shift = Estimate(0.4, 0.399, 0.401)
    gaps = [Margins(rng.normal(-0.8, 3, 240)).gap_of(shift) for _ in range(400)]
    assert 0.92 <= np.mean([gap.low <= truth <= gap.high for gap in gaps]) <= 0.99


@pytest.mark.parametrize("shift", [0.01, -0.3, 2.0, np.inf])
def test_a_shift_becomes_the_gap_that_it_would_make(shift):
    margins = Margins(norm.ppf(np.linspace(0.0005, 0.9995, 1000), -0.8, 2))
    truth = norm.sf(-shift / 2, -0.8, 2) - norm.sf(shift / 2, -0.8, 2)
    assert margins.gap(shift) == pytest.approx(truth, rel=0.03)


@given(st.lists(st.integers(-3, 3), min_size=1), st.floats(0, 9), st.floats(0, 9))
def test_a_larger_shift_never_makes_a_smaller_gap(margins, shift, more):
    gap = Margins(np.array(margins, float)).gap
    assert 0 == gap(0) <= gap(shift) == -gap(-shift) <= gap(shift + more) <= 1


@pytest.mark.parametrize(
    ("before", "after", "large"),
    [(0.4, 0.49, False), (0.4, 0.29, True), (0.07, 0.03, True), (0.93, 0.85, True), (0, 0, False)],
)
def test_a_change_is_large_in_points_or_as_a_ratio(before, after, large):
    assert is_large_change(before, after, 0.1) == large
