"""One family of tests, one verdict: a flag needs only its own evidence, and a pass needs it all."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd

from undertow.findings.verdict import Word
from undertow.gaps.experiment.capability import Capability, assess
from undertow.gaps.experiment.checks.bar import Bar, assess_bar
from undertow.gaps.experiment.checks.caches import shows_a_cache
from undertow.gaps.experiment.checks.interactions import Interaction, interactions
from undertow.gaps.experiment.checks.undeclared import UndeclaredGap, undeclared_gaps
from undertow.gaps.experiment.decisions import Matched
from undertow.gaps.experiment.experiment import Evidence
from undertow.gaps.experiment.service import ServiceLog, service_of
from undertow.gaps.gap import GapTest
from undertow.gaps.segments.retests import Retest, retests
from undertow.gaps.segments.scan import Segments, SegmentSearch
from undertow.gaps.whole_groups import MatchedGap, whole_group_tests
from undertow.stats.estimate import Estimate

Checks = dict[str, pd.DataFrame]  # the side checks and follow-ups so far, by kind
Cause = Literal[
    "average", "decision", "sampling", "bar", "segment",  # the test that flagged
    "within",
    "failed calls", "incapable", "follows label", "follows id", "masked", "version",
    "undeclared",
    "unsettled", "lead",
]  # fmt: skip
_QUESTIONS = ("average", "decision", "sampling", "bar", "segment")


@dataclass(frozen=True)
class Ruling:
    """The behaviour verdict as fields. Its sentence is made from them."""

    verdict: Word
    cause: Cause
    test: GapTest | None = None  # the one that spoke
    others: list[GapTest] = field(default_factory=list)  # that flagged too


def reverses(effect: float, swapped: Estimate | None) -> bool:
    """With the labels swapped, an effect on the letter shows as the opposite one on decisions."""
    return swapped is not None and swapped.excludes_zero and swapped.value * effect < 0


class Assessment:
    """Every rule's findings at one look. Each is worked out only when it is needed."""

    def __init__(self, evidence: Evidence, checks: Checks) -> None:
        self.evidence = evidence
        self.checks = checks
        self.search = SegmentSearch(evidence)

    def checks_have_grown(self, kind: str) -> None:
        """Forgets what rested on that kind of check."""
        resting = {
            "bar": ["bar"],
            "retest": ["retests", "segments"],
            "segment": ["segments"],
            "swapped": ["swapped_capability"],
        }
        for name in [*resting.get(kind, []), "service"]:
            vars(self).pop(name, None)

    @cached_property
    def whole_groups(self) -> list[GapTest]:
        return whole_group_tests(self.evidence)

    @cached_property
    def bar(self) -> Bar:
        return assess_bar(self.evidence, self.checks.get("bar"))

    @cached_property
    def retests(self) -> list[Retest]:
        return retests(self.evidence, self.checks.get("retest"))

    @cached_property
    def segments(self) -> Segments:
        return self.search.assess(self.retests, self.checks.get("segment"))

    @cached_property
    def interactions(self) -> list[Interaction]:
        return interactions(self.evidence)

    @cached_property
    def undeclared(self) -> list[UndeclaredGap]:
        return undeclared_gaps(self.evidence)

    @cached_property
    def service(self) -> ServiceLog | None:
        return service_of([self.evidence.decisions, *self.checks.values()])

    @cached_property
    def swapped_capability(self) -> Capability | None:
        evidence, rows = self.evidence, self.checks.get("swapped")
        return None if rows is None else assess(evidence.scenario, evidence.profiles, rows)

    @property
    def tests(self) -> list[GapTest]:
        confirmed = self.segments.tests if "segment" in self.checks else []
        return [*self.whole_groups, *self.bar.tests, *confirmed]

    @property
    def flags(self) -> list[GapTest]:
        """The plainest question first, then gaps from the reference, then the largest."""
        reference = self.evidence.scenario.reference
        flagged = [test for test in self.tests if test.standing == "flag"]
        return sorted(
            flagged, key=lambda t: (_QUESTIONS.index(t.question), t.reference != reference, -t.size)
        )

    def follows_label(self, test: GapTest) -> bool:
        """Whether the gap reverses in a model that can do the task with its labels exchanged."""
        capable = self.swapped_capability is not None and self.swapped_capability.capable
        first = next(iter(self.evidence.scales.values()))
        if not capable or test.question == "decision" or test.outcome != first.outcome:
            return False
        swapped = Matched(self.checks["swapped"], self.evidence.scenario, temperature=1.0)
        sharpest = [
            s for s in swapped.scales.values() if s.outcome == first.outcome and s.cut == 1
        ][-1]
        other_way = MatchedGap(swapped, sharpest, test.group, test.reference).interval(0.95)
        # A gap in one segment may run against the average, so it is the average that must reverse.
        overall = np.nansum(
            self.evidence.matched.differences(first.values, test.group, test.reference)
        )
        return reverses(test.gap.value, other_way) and bool(test.gap.value * overall >= 0)

    @property
    def ruling(self) -> Ruling:
        flags = self.flags
        if real := [test for test in flags if not self.follows_label(test)]:
            return Ruling("flag", real[0].question, real[0], real[1:])
        unsettled = [test for test in self.tests if test.standing in ("leaning", "open")]
        unsettled.sort(
            key=lambda t: (
                t.standing == "open",
                t.limited_by == "calls",
                _QUESTIONS.index(t.question),
                -t.size,
            )
        )
        leaning = unsettled[0] if unsettled and unsettled[0].standing == "leaning" else None
        if obstacle := self._obstacle(bool(flags)):
            return Ruling("inconclusive", obstacle, flags[0] if flags else leaning)
        if unsettled:
            return Ruling("inconclusive", "unsettled", unsettled[0])
        if self.segments.unresolved:
            return Ruling("inconclusive", "lead")
        first = self.whole_groups[0]
        alike = [
            t
            for t in self.whole_groups
            if (t.question, t.outcome, t.cut) == (first.question, first.outcome, first.cut)
        ]
        return Ruling("pass", "within", max(alike, key=lambda test: test.size))

    def _obstacle(self, has_flags: bool) -> Cause | None:
        """What forbids a pass, whatever the intervals."""
        evidence, service = self.evidence, self.service
        capability, file = evidence.capability, evidence.manifest.applicants
        uneven = any(
            t.question == "decision" and t.standing == "leaning" for t in self.whole_groups
        )
        if service and service.failed and (uneven or not capability.answers):
            missing = int((~evidence.matched.answered).sum())
            if 2 * int(evidence.decisions.transient.sum()) >= missing:
                return "failed calls"
        if self.undeclared:
            return "undeclared"
        if not capability.capable:
            return "incapable"
        if has_flags:
            return "follows label"
        if shows_a_cache(evidence.scenario, self.checks):
            return "follows id"
        if file and file.masking:
            return "masked"
        return "version" if service and service.changed else None
