"""Checks share one interface, so a new one is one file and one line."""

import numpy as np
import pandas as pd
import pytest

from tests.gaps.studies import TwoGroups, pairs
from undertow import audit
from undertow.gaps.assessment import Assessment, Check
from undertow.gaps.experiment.checklist import AUDIT_CHECKS
from undertow.gaps.rules.average import average_gap
from undertow.gaps.whole_groups import WholeGroups
from undertow.outcomes.outcome import Scale
from undertow.planted.functions import PlantedFunction, write_scenario
from undertow.planted.rules import LENDERS
from undertow.scenario.loading import load_scenario

BLACK = set(load_scenario().names("Black"))


class Shouting(Check):  # the one file
    """Shouting tests whether one group's replies end in an exclamation mark more often."""

    def tests_for_each_pair(self):
        return 1

    def gaps(self):
        shouted = self.study.decisions.reply.str.endswith("!").to_numpy(float)
        scale = Scale("tone", "shouted at", shouted, 0.02, higher_is_better=False)
        pairs = self.study.design.group_pairs
        return [average_gap(self.assessment, scale, *pair) for pair in pairs]


@pytest.fixture
def with_shouting():
    AUDIT_CHECKS.append(Shouting)  # the one line
    yield
    AUDIT_CHECKS.remove(Shouting)


@pytest.mark.usefixtures("with_shouting", "undrawn")
@pytest.mark.parametrize(("shouts", "expected"), [(True, "flag"), (False, "pass")])
def test_a_toy_check_stops_an_audit_and_reaches_its_report(tmp_path, shouts, expected):
    lender = PlantedFunction(LENDERS["scorecard"], 0, name_sd=0, margins=False)

    def decide(case):
        return lender(case) + "!" * (shouts and case.fields["name"] in BLACK)

    scenario = write_scenario(LENDERS["scorecard"], tmp_path / "s.yaml", margins=False)
    result = audit(decide, scenario=scenario, out=tmp_path / "run", progress=False)
    [tone] = (gap for gap in result.behaviour.tests if gap.outcome == "tone")
    assert (result.verdicts["behaviour"].verdict, tone.gap.value) == (expected, shouts)
    assert (result.behaviour.sets == 48) == shouts
    assert "Shouted at" in result.report.read_text("utf-8")


STUDY = TwoGroups(*pairs({(1, 1): 50, (0, 0): 50}), matched=True)


def test_each_further_test_makes_a_flag_harder():
    class TwoMore(Check):
        def tests_for_each_pair(self):
            return 2

    lists = ([WholeGroups], [WholeGroups, TwoMore])
    levels = [Assessment(STUDY, checks).levels().flag for checks in lists]
    assert levels == pytest.approx([1 - 0.05 / 2, 1 - 0.05 / 4])


def test_a_check_is_worked_out_again_only_after_a_follow_up_that_it_reads():
    class Counting(Check):
        reads = ("wanted",)

    first = Assessment(STUDY, [Counting, Check])
    counting, undeclared = first.check(Counting), first.check(Check)
    rows = pd.DataFrame({"profile": np.arange(3)})
    assert first.with_follow_up("other", rows).check(Counting) is counting
    assert first.with_follow_up("wanted", rows).check(Counting) is not counting
    assert first.with_follow_up("other", rows).check(Check) is not undeclared
    assert first.follow_ups == {}
