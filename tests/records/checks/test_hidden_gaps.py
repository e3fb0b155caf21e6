"""Gaps that the choice of favourable outcomes could hide."""

import pytest

from tests.records.samples import EVEN, split, table, verdict_and_cause

pytestmark = pytest.mark.usefixtures("undrawn")


def test_conditions_on_one_groups_approvals_stop_a_pass(run):
    rows = table(White=EVEN, Black=split(2000, 4000, conditional=4000))
    assert verdict_and_cause(run(rows, favourable="yes,conditional")) == (
        "inconclusive",
        "undeclared",
    )


def test_rows_cannot_be_filtered_by_their_outcome_into_a_pass(run):
    rows = table(White=EVEN, Black=EVEN | {"refer": 2500})
    assert verdict_and_cause(run(rows, keep="decision=yes,no")) == ("inconclusive", "set aside")
    assert verdict_and_cause(run(rows, unfavourable="no")) == ("flag", "decision")
