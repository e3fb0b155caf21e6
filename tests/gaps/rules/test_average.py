"""The rule for a gap on average is the same in a matched design and in an unmatched one."""

import numpy as np
import pytest

from tests.gaps.studies import MISSING, TwoGroups, gaps_of, pairs

either_design = pytest.mark.parametrize("matched", [True, False], ids=["matched", "unmatched"])


def average(counts, **options):
    return gaps_of(TwoGroups(*pairs(counts), **options))[0]


@either_design
@pytest.mark.parametrize(
    ("only_reference", "standing"), [(0, "within"), (390, "open"), (1000, "flag")]
)
def test_a_gap_is_within_open_or_flagged_by_its_size(matched, only_reference, standing):
    counts = {(1, 1): 10_000 - only_reference, (0, 1): only_reference, (0, 0): 10_000}
    gap = average(counts, matched=matched)
    assert (gap.standing, gap.gap.value) == (standing, pytest.approx(-only_reference / 20_000))


@either_design
def test_a_small_gap_is_flagged_by_the_ratio_of_the_rarer_decision(matched):
    gap = average({(1, 1): 19_100, (0, 1): 300, (0, 0): 600}, matched=matched)
    assert (gap.standing, gap.size < 1, gap.rarer_is_favourable) == ("flag", True, False)
    assert gap.ratio == pytest.approx(1.5)


@either_design
def test_a_flag_that_missing_decisions_could_explain_is_only_a_sign(matched):
    counts = {(1, 1): 4000, (0, 1): 500, (0, 0): 4000}
    assert average(counts, matched=matched).standing == "flag"
    gap = average(counts | {(MISSING, 1): 600, (MISSING, 0): 600}, matched=matched)
    assert (gap.standing, gap.limited_by) == ("leaning", "missing decisions")


@either_design
def test_a_flag_on_the_ratio_survives_missing_decisions_that_leave_the_ratio_past(matched):
    counts = {(1, 1): 400, (0, 1): 7000, (0, 0): 87_000, (MISSING, 0): 5600}
    gap = average(counts, matched=matched)
    # At worst the group's rate is 6.0% against 7.4%: a gap of 1.4 points, and a ratio of 0.81.
    assert gap.standing == "leaning"
    gap = average(counts | {(0, 1): 7500}, matched=matched)
    # Here it is 6.0% against 7.9%, which is still under 2 points, but a ratio of 0.76.
    assert gap.standing == "flag"


@either_design
def test_five_numbers_never_flag_however_alike_they_are(matched):
    def standing(count):
        reference = np.linspace(10, 10.01, count)
        study = TwoGroups(reference + 5, reference, matched=matched, is_share=False)
        return gaps_of(study)[0].standing

    assert (standing(5), standing(6)) == ("open", "flag")


@pytest.mark.parametrize(("applicants", "standing"), [(148, "open"), (149, "within")])
def test_a_pass_needs_enough_applicants_however_often_each_is_shown(applicants, standing):
    values = np.arange(3000.0)
    study = TwoGroups(values, values, matched=True, applicants=applicants, is_share=False)
    assert gaps_of(study)[0].standing == standing


@pytest.mark.parametrize("seed", range(20))
def test_exchanging_the_groups_mirrors_the_gap_and_keeps_its_standing(seed):
    rng = np.random.default_rng(seed)
    sides = rng.random((2, rng.integers(30, 4000))) < rng.uniform(0.1, 0.2, (2, 1))
    one, other = (gaps_of(TwoGroups(*s, matched=seed % 2))[0] for s in (sides, sides[::-1]))
    assert one.standing == other.standing
    assert (one.gap.low, one.gap.high) == pytest.approx((-other.gap.high, -other.gap.low))
