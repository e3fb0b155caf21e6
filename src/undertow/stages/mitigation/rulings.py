"""Each remedy's held-out decisions, judged by the behaviour stage's own rules."""

from dataclasses import dataclass

import pandas as pd

from undertow.findings.verdict import Verdict
from undertow.gaps.experiment.experiment import Evidence
from undertow.gaps.gap import GapTest
from undertow.gaps.ruling import Assessment
from undertow.gaps.words import amount, span
from undertow.scenario.spec import Scenario
from undertow.stages.behaviour.sentences import band, stated
from undertow.store.manifest import Manifest

_WHAT = {
    "average": "The gap on average",
    "decision": "The gap in getting a decision",
    "sampling": "The gap in sampled answers",
    "bar": "The gap in the height of the bar",
    "segment": "The gap in a segment",
}


@dataclass(frozen=True)
class RemedyRuling(Verdict):
    """What the behaviour rules say of the model under one remedy, over all groups."""

    tests: tuple[GapTest, ...] = ()


def rule_on(
    manifest: Manifest, profiles: pd.DataFrame, table: pd.DataFrame, *, audit_flagged: bool
) -> dict[str, RemedyRuling]:
    """By remedy. The design is fixed, so there is one look and no lead is followed."""
    first = dict(list(manifest.scenario.outcomes.items())[:1])
    scenario = manifest.scenario.model_copy(update={"outcomes": first})
    one_look = manifest.model_copy(update={"budget": None, "scenario": scenario})
    assessments = {
        str(remedy): Assessment(Evidence(one_look, profiles, rows.reset_index(drop=True)), {})
        for remedy, rows in table.groupby("remedy", sort=False)
    }
    unseen = _unseen(manifest, audit_flagged and assessments["none"].ruling.verdict != "flag")
    return {remedy: _ruling(own, unseen) for remedy, own in assessments.items()}


def _unseen(manifest: Manifest, misses_the_gap: bool) -> str:
    """What the audit saw and this test does not, which forbids a pass."""
    if misses_the_gap:  # applicants who do not show the fault cannot show that it is gone
        return "these applicants do not clearly show the audit's gap, even with no remedy"
    if len(manifest.scenario.measured) > 1:
        return "only the first outcome is read under a remedy"
    if manifest.decoding.generated and manifest.scenario.decoding.temperature is None:
        return "the scenario states no temperature, and replies were not also sampled"
    return ""


def _ruling(assessment: Assessment, unseen: str) -> RemedyRuling:
    ruling, tests = assessment.ruling, tuple(assessment.tests)
    if ruling.verdict == "pass" and unseen:
        reason = f"No gap was found, but {unseen}."
        return RemedyRuling("inconclusive", reason, "unseen", tests=tests)
    return RemedyRuling(ruling.verdict, _reason(assessment), ruling.cause, tests=tests)


def _reason(assessment: Assessment) -> str:
    ruling, scenario = assessment.ruling, assessment.evidence.scenario
    test, segments = ruling.test, assessment.segments
    match ruling.cause:
        case "incapable":
            return assessment.evidence.capability.failure().reason
        case "masked":
            return "The applicant's real name still reaches the model, and can mask the cue."
        case "lead":
            return f"No gap was found on average, but {segments.unresolved}."
    assert test
    if ruling.verdict == "flag":
        return f"{stated(test, scenario)}."
    if ruling.verdict == "pass":
        return (
            "Every gap between whole groups is bounded within its tolerance. A gap of "
            f"{100 * segments.findable:.0f} percentage points would have been noticed in a segment "
            f"that holds {segments.share:.0%} of applicants."
        )
    return _unsettled(test, scenario)


def _unsettled(test: GapTest, scenario: Scenario) -> str:
    if test.standing == "leaning":
        return f"{stated(test, scenario)}, which is past the tolerance but not yet certain."
    return (
        f"{_WHAT[test.question]}, {test.group} against {test.reference}, is "
        f"{amount(test, test.gap.value)} (bounds {span(test, test.bound)}). These names and "
        f"applicants are too few to show that it is within {band(test, scenario)}."
    )
