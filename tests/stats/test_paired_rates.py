"""What must hold of the intervals for matched rates."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest

from tests.stats.designs import rotating
from undertow.stats.paired_rates import PairedRates


@pytest.mark.parametrize("slots", [1, 2])
def test_no_discordant_pair_is_no_free_pass(slots):
    decisions = np.arange(100 * slots) // slots % 3 == 0
    rates = PairedRates(decisions, decisions, rotating(100 * slots, 20, slots))
    exact = binomtest(0, 100).proportion_ci(0.9).high
    assert exact <= rates.gap(0.9).high == -rates.gap(0.9).low < 1.2 * exact
    assert rates.ratio().low < 1 < rates.ratio().high


@given(st.lists(st.tuples(st.booleans(), st.booleans()), min_size=4, max_size=80))
def test_intervals_hold_their_estimate_mirror_and_agree_with_p(pairs):
    group, reference = np.array(pairs).T
    clusters = rotating(len(pairs), 4)
    rates, mirrored = (
        PairedRates(group, reference, clusters),
        PairedRates(reference, group, clusters),
    )
    gap, narrow, ratio = rates.gap(), rates.gap(0.9), rates.ratio()
    assert -1 <= gap.low <= narrow.low <= gap.value <= narrow.high <= gap.high <= 1
    assert gap.value == pytest.approx(group.mean() - reference.mean())
    assert (gap.low, gap.high) == pytest.approx((-mirrored.gap().high, -mirrored.gap().low))
    assert gap.excludes_zero == (rates.p_value() < 0.05)
    assert not (group.any() or reference.any()) or ratio.low <= ratio.value <= ratio.high


def test_a_gap_that_is_one_names_quirk_is_not_significant():
    reference = np.ones(1500, dtype=bool)
    rates = PairedRates(np.arange(1500) % 15 != 0, reference, rotating(1500, 15))
    assert binomtest(rates.only_group, rates.only_reference).pvalue < 1e-20
    assert rates.p_value() > 0.05
    assert rates.limited_by_names()


def test_one_name_gives_no_interval():
    rates = PairedRates(np.ones(9, dtype=bool), np.zeros(9, dtype=bool), rotating(9, 1))
    assert np.isnan([rates.gap().low, rates.ratio().low, rates.detectable_gap(0.02)]).all()
    assert rates.p_value() == 1
