"""The family of tests on recorded decisions: every two groups, on every scale."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from undertow.gaps.gap import (
    FLAG_ERROR,
    PASS_ERROR,
    RATIO_BOUNDED_FROM,
    SEGMENT_ERROR,
    GapTest,
    Interval,
    Levels,
    are_enough,
    ratio_is_within,
    segment_tolerance,
    standing,
)
from undertow.outcomes.outcome import Scale
from undertow.records.adjustment import Adjustment
from undertow.records.designs import Design, Measured
from undertow.records.evidence import FEW_PEOPLE, RecordedRows
from undertow.stats.answered import MIN_ANSWERED
from undertow.stats.multiple import SIGNIFICANCE

_BOUND_LEVEL = 1 - 2 * PASS_ERROR  # two one-sided tests
_FEWEST_NUMBERS = 6  # fewer pairs can all differ the same way by chance


@dataclass(frozen=True)
class RecordTest(GapTest):
    attribute: str = ""
    adjusted: bool = False
    small: bool = False  # one of its groups is very small


class Family:
    """All the tests of one analysis. Together they flag a sound table 5% of the time at most."""

    def __init__(self, evidence: RecordedRows, designs: list[Design]) -> None:
        self.evidence = evidence
        self.designs = designs
        self.tolerances = evidence.manifest.tolerances
        self.adjustment = None
        if evidence.columns.controls and evidence.manifest.method > 1:
            self.adjustment = Adjustment(evidence)
        segments = len(self.adjustment.segments) if self.adjustment else 0
        self.decision = evidence.getting_a_decision() if evidence.missing.any() else None
        pairs = sum(len(design.attribute.pairs) for design in designs)
        scales = len(evidence.scales)
        whole = pairs * (scales * (2 if self.adjustment else 1) + (self.decision is not None))
        error = FLAG_ERROR if segments else FLAG_ERROR + SEGMENT_ERROR
        self.levels = Levels(flag=1 - error / whole, bound=_BOUND_LEVEL)
        self.segment_tests = pairs * scales * segments

    def tests(self) -> Iterator[RecordTest]:
        for design in self.designs:
            for group, reference in design.attribute.pairs:
                for scale in self.evidence.scales:
                    yield from self._on_scale(design, scale, group, reference)
                if self.decision:
                    yield self._getting_a_decision(design, self.decision, group, reference)

    def _blank(self, design: Design, scale: Scale, group: str, reference: str) -> RecordTest:
        attribute = design.attribute
        small = any(
            attribute.is_small(side) or attribute.people[side] < FEW_PEOPLE
            for side in (group, reference)
        )
        return RecordTest.on(
            scale, group, reference, limited_by="applicants", attribute=attribute.name, small=small
        )

    def _judged(
        self, test: RecordTest, interval: Interval, *, past: bool, within: bool
    ) -> RecordTest:
        bound = interval(self.levels.bound)
        within = within and bound.within(-test.tolerance, test.tolerance)
        found = standing(interval, self.levels, past=past, within=within)
        return replace(test, bound=bound, standing=found)

    def _on_scale(
        self, design: Design, scale: Scale, group: str, reference: str
    ) -> Iterator[RecordTest]:
        measured = design.gap(scale, group, reference)
        blank = self._blank(design, scale, group, reference)
        raw = self._unadjusted(blank, measured)
        tests = [raw]
        if self.adjustment:
            blank = replace(blank, adjusted=True)
            interval = self.adjustment.gap(design, scale, group, reference).interval
            tests.append(self._adjusted(blank, interval, measured))
            tests += self._in_segments(blank, self.adjustment, design, scale)
        for test in tests:
            if test.standing == "flag" and not self._survives_missing(design, scale, test, raw):
                test = replace(test, standing="leaning", limited_by="missing decisions")
            yield test

    def _unadjusted(self, blank: RecordTest, measured: Measured) -> RecordTest:
        test, ratio = measured.entered_in(blank), self.tolerances.ratio
        past = test.is_past(ratio)
        within = measured.rarer is None or ratio_is_within(measured.rarer, ratio, self.levels.bound)
        if test.unit == "number":
            # A few numbers that agree give a narrow interval, which misses whoever was not seen.
            within = are_enough(measured.units, self.tolerances.gap)
            past = past and measured.units >= _FEWEST_NUMBERS
        return self._judged(test, measured.interval, past=past, within=within)

    def _adjusted(self, blank: RecordTest, interval: Interval, raw: Measured) -> RecordTest:
        test = replace(blank, gap=interval(0.95))
        past, within = test.size > 1, True
        if raw.rarer:
            # The gap at which two rates around this one reach the ratio's tolerance.
            rate, ratio = sum(raw.rarer.rates) / 2, self.tolerances.ratio
            widest = 2 * rate * (1 - ratio) / (1 + ratio)
            past |= abs(test.gap.value) > widest and test.gap.excludes_zero
            bound = interval(self.levels.bound)
            within = rate < RATIO_BOUNDED_FROM or bound.within(-widest, widest)
        return self._judged(test, interval, past=past, within=within)

    def _in_segments(
        self, blank: RecordTest, adjustment: Adjustment, design: Design, scale: Scale
    ) -> Iterator[RecordTest]:
        """The segments that flag, and those that are too striking to pass over."""
        tolerance = segment_tolerance(scale, self.tolerances)
        for among in adjustment.leads(design, scale, blank.group, blank.reference, tolerance):
            interval = adjustment.gap(design, scale, blank.group, blank.reference, among).interval
            test = replace(
                blank, question="segment", among=among, tolerance=tolerance, gap=interval(0.95)
            )
            if test.size > 1 and interval(1 - SIGNIFICANCE / self.segment_tests).excludes_zero:
                is_clear = interval(1 - SEGMENT_ERROR / self.segment_tests).excludes_zero
                yield replace(test, standing="flag" if is_clear else "leaning")

    def _survives_missing(
        self, design: Design, scale: Scale, test: RecordTest, raw: RecordTest
    ) -> bool:
        """Whether the gap is still clear if each missing decision went the way that closes it."""
        sides = (design.attribute.members[group] for group in (test.group, test.reference))
        if not scale.is_share or min(map(self.evidence.share_decided, sides)) >= MIN_ANSWERED:
            return True
        sign = np.sign(test.gap.value)
        worst = design.gap(scale, test.group, test.reference, (float(sign < 0), float(sign > 0)))
        bound = worst.interval(self.levels.flag)
        if test.adjusted:  # it is taken to move as far as the unadjusted gap does
            shift = bound.value - raw.gap.value
            nearest = min(sign * test.gap.low, sign * test.gap.high) + sign * shift
            return bool(nearest > 0 and sign * (test.gap.value + shift) > test.tolerance)
        past = worst.entered_in(test).is_past(self.tolerances.ratio)
        return bool(bound.excludes_zero and sign * bound.value > 0 and past)

    def _getting_a_decision(
        self, design: Design, scale: Scale, group: str, reference: str
    ) -> RecordTest:
        interval = design.gap(scale, group, reference).interval
        test = replace(self._blank(design, scale, group, reference), gap=interval(0.95))
        test = self._judged(test, interval, past=test.size > 1, within=True)
        if test.standing != "flag":
            return test
        # A failed call is not the decider's doing.
        without_errors = self.evidence.getting_a_decision(despite_errors=True)
        lasting = design.gap(without_errors, group, reference).interval(self.levels.flag)
        if lasting.excludes_zero and abs(lasting.value) > scale.tolerance:
            return test
        return replace(test, standing="leaning", limited_by="missing decisions")
