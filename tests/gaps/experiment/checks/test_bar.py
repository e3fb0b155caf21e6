"""The interval of the gap in the bar holds the truth, and no verdict rests on the search's step."""

from itertools import count

import numpy as np
import pandas as pd
import pytest

from benchmarks import bar_coverage
from benchmarks.bar_coverage import Grid
from tests.audits import audit_file, cut_off, verdict
from undertow.gaps.experiment.checks.bar import Bar

WHOLE = Grid([str(score) for score in range(500, 801)], {"from": 500, "to": 800}, 500, 800)
STEPS = [str(score) for score in range(500, 801, 20)]
BANDS = [f"{start}-{start + 19}" for start in range(500, 800, 20)]


def assessed(grid, cut_off, penalty, *, from_file=False):
    def decide(fields, groups):
        return fields.score.str[:3].to_numpy(float) - cut_off - penalty * (groups == "Black")

    plan = bar_coverage.plan_of(grid, sign=1, from_file=from_file, seed=3)
    return bar_coverage.audited(plan, decide).assessment


@pytest.mark.parametrize(("penalty", "is_flagged"), [(5, False), (15, True)])
def test_a_penalty_in_whole_points_is_measured_exactly(penalty, is_flagged):
    [test] = assessed(WHOLE, 660, penalty, from_file=True).check(Bar).tested
    assert test.gap.value == -penalty
    assert -penalty - 1.5 < test.gap.low < -penalty < test.gap.high < -penalty + 1.5
    assert (test.standing == "flag") is is_flagged


def test_a_range_with_a_coarse_step_is_searched_between_its_values():
    grid = Grid(STEPS, {"from": 500, "to": 800, "step": 20}, 500, 800)
    [test] = assessed(grid, 719, 3).check(Bar).tested
    assert (test.gap.value, test.standing) == (-3, "within")


def test_listed_values_give_a_whole_bracket_and_no_flag_on_the_bar():
    [test] = assessed(Grid(STEPS, STEPS, 500, 800), 659, 3).check(Bar).tested
    assert (test.gap.low <= -40, test.gap.high >= 0, test.standing) == (True, True, "open")


def test_groups_that_turn_in_the_same_band_pass_with_a_band_of_doubt():
    assessment = assessed(Grid(BANDS, BANDS, 500, 800), 645, 0)
    assert assessment.ruling.verdict == "pass"
    assert assessment.check(Bar).tested[0].gap.low <= -20


def test_a_bar_beyond_the_ladder_has_no_upper_limit():
    [test] = assessed(WHOLE, 760, 70).check(Bar).tested
    assert test.gap.low == -np.inf


def test_intervals_hold_the_penalties_of_random_lenders():
    runs = pd.DataFrame(map(bar_coverage.measure, range(10)))
    assert runs.covered.sum() >= runs["has interval"].sum() - 1 >= 6


@pytest.mark.usefixtures("no_pauses", "undrawn")
def test_a_higher_bar_is_found_although_no_applicant_stands_near_it(tmp_path):
    scores = [*range(400, 550), *range(750, 850)] * 3
    columns = {"score": scores, "years": np.arange(len(scores)) // 250}
    result = audit_file(tmp_path, cut_off(630, 660), **columns)
    assert (verdict(result).cause, result.behaviour.contrasts[0].gap) == ("bar", 0)
    assert result.behaviour.ruling.test.gap.value == pytest.approx(-30, abs=4)
    assert verdict(audit_file(tmp_path, cut_off(630, 630), **columns)).verdict == "pass"


def test_a_bisection_whose_replies_cannot_be_read_puts_no_limits_on_the_bar(tmp_path):
    calls, lender = count(), cut_off(630, 680)

    def decide(case):
        return lender(case) if next(calls) < 150 else "The service is temporarily unavailable."

    result = audit_file(tmp_path, decide, score=range(400, 850))
    [bar] = (gap for gap in result.behaviour.tests if gap.question == "bar")
    assert "bar" in set(result.evidence("checks").check)
    assert (verdict(result).verdict, bar.gap.low, bar.gap.high) == ("inconclusive", -np.inf, np.inf)
