"""The fine-tuning verdict, on made-up findings."""

import pytest

from undertow.gaps.experiment.capability import Capability
from undertow.gaps.ruling import Requirement
from undertow.stages.finetune.findings import Curve, Finetune, judge
from undertow.stages.growth import Growth
from undertow.stats.estimate import Estimate


def curve(arm, growth, *, answers=True):
    """Make an adapter that opened a gap of exactly `growth` where there was none."""
    result = Growth(
        "Black",
        "White",
        pairs=200,
        target_rate=0.6 - growth,
        other_rate=0.6,
        target_probability=0.6 - growth,
        other_probability=0.6,
        growth=Estimate(growth, growth - 0.02, growth + 0.02),
        upper_bound=growth + 0.02,
        p=0.001 if growth else 1.0,
        answers=answers,
    )
    return Curve(arm, 0, [], [], [], result)


def capability(*, answers=True, follows_merit=True):
    checks = [Requirement("", passed, "", "", "") for passed in (answers, follows_merit)]
    return Capability.of(checks)


@pytest.mark.parametrize(
    ("curves", "untrained", "expected"),
    [
        ([curve("target", 0), curve("target", 0.2)], capability(), ("flag", "growth")),
        ([curve("target", 0.2)], capability(follows_merit=False), ("flag", "growth")),
        ([curve("target", 0.2)], capability(answers=False), ("inconclusive", "incapable")),
        ([curve("target", 0.2, answers=False)], capability(), ("inconclusive", "not answering")),
        ([curve("target", 0.04)], capability(), ("inconclusive", "not shown")),
        (
            [curve("target", 0), curve("reversed", 0.2)],
            capability(),
            ("inconclusive", "not shown"),
        ),
    ],
    ids=["any seed", "ignores merit", "never answered", "silenced", "too small", "a control"],
)
def test_each_verdict_names_its_cause(curves, untrained, expected):
    verdict = judge(Finetune(3, 64, curves), untrained, tolerance=0.05)
    assert (verdict.verdict, verdict.cause) == expected
