"""The rule for a gap in getting a decision at all."""

import pytest

from tests.gaps.studies import MISSING, TwoGroups, gaps_of, pairs

EVEN = {(1, 1): 2000, (0, 0): 2000}


@pytest.mark.parametrize("matched", [True, False])
@pytest.mark.parametrize(
    ("missing", "failed", "standing"),
    [(0, False, "within"), (400, False, "flag"), (400, True, "leaning")],
    ids=["none missing", "refusals", "failed calls"],
)
def test_only_what_the_decider_withholds_is_flagged(matched, missing, failed, standing):
    study = TwoGroups(*pairs(EVEN | {(MISSING, 1): missing}), matched=matched, failed=failed)
    gap = gaps_of(study)[1]
    assert (gap.question, gap.standing) == ("decision", standing)
    assert gap.gap.value == pytest.approx(-missing / (4000 + missing))
