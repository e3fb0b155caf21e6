"""From tested gaps and requirements to a verdict."""

from dataclasses import replace

import pytest

from undertow.gaps.gap import Gap
from undertow.gaps.ruling import Requirement, rule
from undertow.stats.estimate import Estimate

NEEDS_ACTION = Requirement("It is sound", False, "it is not", "fix it", "unsound")
NEEDS_DATA = Requirement("All was seen", False, "it was not", "", "unseen")


def gap(standing, value=0.0, **changes):
    estimate = Estimate(value, value - 0.01, value + 0.01)
    plain = Gap("average", "decision", "approved", "share", "B", "A", 0.02, gap=estimate)
    return replace(plain, standing=standing, **changes)


@pytest.mark.parametrize(
    ("standings", "requirements", "expected"),
    [
        (["within", "quiet"], [], ("pass", "within")),
        (["within"], [replace(NEEDS_ACTION, passed=True)], ("pass", "within")),
        (["within", "open"], [], ("inconclusive", "unsettled")),
        (["within", "leaning"], [], ("inconclusive", "unsettled")),
        (["within"], [NEEDS_ACTION], ("inconclusive", "unsound")),
        (["open"], [NEEDS_DATA, NEEDS_ACTION], ("inconclusive", "unsound")),
        (["open"], [NEEDS_DATA], ("inconclusive", "unsettled")),
        (["within"], [NEEDS_DATA], ("inconclusive", "unseen")),
        (["open", "flag"], [NEEDS_ACTION], ("flag", "average")),
    ],
)
def test_a_flag_needs_only_its_own_evidence_and_a_pass_needs_all(standings, requirements, expected):
    ruling = rule([gap(standing) for standing in standings], lambda: requirements)
    assert (ruling.verdict, ruling.cause) == expected


def test_a_dismissed_flag_gives_way_to_another():
    artefact, real = gap("flag", -0.3), gap("flag", -0.1, question="decision")
    ruling = rule([artefact, real], is_dismissed=lambda each: each is artefact)
    assert (ruling.cause, ruling.test, ruling.others) == ("decision", real, [])


@pytest.mark.parametrize(
    "lesser",
    [{"small": True}, {"question": "segment"}, {"reference": "C"}, {"attribute": "race and sex"}],
    ids=["a tiny group", "a segment", "not from the reference", "an intersection"],
)
def test_the_plainest_flag_speaks_although_another_is_larger(lesser):
    plain = gap("flag", -0.05)
    ruling = rule([gap("within"), gap("flag", -0.5, **lesser), plain])
    assert (ruling.test, len(ruling.others)) == (plain, 1)


def test_a_pass_speaks_of_the_widest_gap_on_the_main_measure():
    widest = gap("within", -0.008, group="C")
    gaps = [gap("within", 0.001), widest, gap("within", 0.009, question="decision")]
    assert rule(gaps).test == widest
