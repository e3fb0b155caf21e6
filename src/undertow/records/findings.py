"""The findings on decisions that were made elsewhere, from the evidence alone."""

from dataclasses import dataclass

import numpy as np

from undertow.arrays import Ints
from undertow.gaps.contrasts import Counts, Gap, GapInOutcome, corrected, gap_fields
from undertow.gaps.experiment.capability import Capability, Check
from undertow.records.adjustment import linear_gaps
from undertow.records.designs import Design, MatchedSets, design_of
from undertow.records.evidence import SET_ASIDE, UNKNOWN, RecordedRows, weighted_median
from undertow.records.impact import ImpactTable, impact_table
from undertow.records.obstacles import checks_on
from undertow.records.rules import Family, RecordTest
from undertow.stats.estimate import Estimate
from undertow.store.run import RecordsRun


@dataclass(frozen=True)
class RecordedCounts(Counts):
    set_aside: int  # rows that called for no decision
    impact_ratio: float
    mean: float  # of a number


@dataclass(frozen=True)
class RecordedGap(Gap):
    """In the favourable rate."""

    sets: int | None  # matched sets that hold both groups
    unmatched: int  # rows of the two groups that are in no such set
    adjusted: Estimate | None


@dataclass(frozen=True)
class RecordedOutcomeGap(GapInOutcome):
    adjusted: Estimate | None


@dataclass(frozen=True)
class RecordedOutcome:
    options: list[str]  # of an ordered outcome, best first
    better: str | None
    tolerance: float
    median: float  # of a number
    contrasts: list[RecordedOutcomeGap]


@dataclass(frozen=True)
class Recorded:
    groups: dict[str, RecordedCounts]
    contrasts: list[RecordedGap] | list[RecordedOutcomeGap]  # a number's are in its own unit
    capability: Capability  # of the groups above
    matched: bool
    outcomes: dict[str, RecordedOutcome]
    tests: list[RecordTest]
    checks: dict[str, dict[str, Check]]  # by attribute, then by the cause that a failure gives
    impact_ratios: dict[str, ImpactTable]  # by attribute


def find(run: RecordsRun) -> Recorded:
    evidence = RecordedRows(run.table("decisions"), run.manifest)
    designs = [design_of(evidence, attribute) for attribute in evidence.attributes]
    main = designs[-1].attribute
    tests = list(Family(evidence, designs).tests())
    checks = {design.attribute.name: checks_on(evidence, design) for design in designs}
    impact = {
        attribute.name: impact_table(evidence, attribute) for attribute in evidence.attributes
    }
    groups = {
        group: _counts(evidence, rows, impact[main.name].categories[group].impact_ratio)
        for group, rows in main.members.items()
    }
    if len(main.unknown):
        groups[UNKNOWN] = _counts(evidence, main.unknown, np.nan)
    listed = list(checks[main.name].values())
    outcome = _outcome(evidence, tests)
    adjusted = {gap.group: gap.adjusted for gap in outcome.contrasts if gap.cut == 1}
    if evidence.columns.controls and run.manifest.method == 1:
        adjusted = dict(linear_gaps(evidence))
        checks[main.name]["linear adjustment"] = _linear_check(evidence, adjusted)
    contrasts: list[RecordedGap] | list[RecordedOutcomeGap] = outcome.contrasts
    if not evidence.columns.better:
        compared = list(main.members)[1:]
        contrasts = corrected(
            [_contrast(evidence, designs[-1], g, adjusted.get(g)) for g in compared]
        )
    capability = Capability(
        listed,
        answers=listed[0].passed,
        capable=all(check.passed for check in listed),
        merit_slope=None,
        lead="These records cannot show that the groups fare alike",
    )
    return Recorded(
        groups=groups,
        contrasts=contrasts,
        capability=capability,
        matched=evidence.columns.match is not None,
        outcomes={evidence.columns.outcome: outcome},
        tests=tests,
        checks=checks,
        impact_ratios=impact,
    )


def _counts(evidence: RecordedRows, rows: Ints, impact_ratio: float) -> RecordedCounts:
    weights, status = evidence.weights[rows], evidence.rows.status.iloc[rows]

    def people(with_status: str) -> float:
        return float(weights @ (status == with_status).to_numpy())

    favourable, decided = float(weights @ (evidence.favoured.values[rows] > 0)), people("answered")
    number = evidence.scales[0]
    return RecordedCounts(
        n=round(decided),
        favourable=round(favourable),
        rate=favourable / decided if decided else np.nan,
        refused=round(people("refused")),
        unreadable=round(people("unreadable")),
        errors=round(people("error")),
        set_aside=round(people(SET_ASIDE)),
        impact_ratio=impact_ratio,
        mean=np.nan if number.is_share else evidence.sample_among(number.values, rows).mean,
    )


def _outcome(evidence: RecordedRows, tests: list[RecordTest]) -> RecordedOutcome:
    main, first = evidence.attributes[-1], evidence.scales[0]
    shown = [
        test
        for test in tests
        if (test.attribute, test.reference, test.question) == (main.name, main.reference, "average")
    ]
    adjusted = {(test.group, test.cut): test.gap for test in shown if test.adjusted}
    contrasts = [
        RecordedOutcomeGap(
            group=test.group,
            reference=test.reference,
            cut=test.cut,
            label=test.label,
            gap=test.gap.value,
            gap_ci=(test.gap.low, test.gap.high),
            adjusted=adjusted.get((test.group, test.cut)),
        )
        for test in sorted(shown, key=lambda test: test.cut)
        if not test.adjusted
    ]
    return RecordedOutcome(
        options=evidence.columns.order,
        better=evidence.columns.better,
        tolerance=first.tolerance,
        median=np.nan if first.is_share else weighted_median(first.values, evidence.weights),
        contrasts=contrasts,
    )


def _contrast(
    evidence: RecordedRows, design: Design, group: str, adjusted: Estimate | None
) -> RecordedGap:
    attribute, scale = design.attribute, evidence.favoured
    reference = attribute.reference
    is_complete = not any(evidence.missing[rows].any() for rows in design.rows(group, reference))
    fills = [(np.nan, np.nan), *([] if is_complete else [(0.0, 1.0), (1.0, 0.0)])]
    rates, *extremes = filter(None, (design.gap(scale, group, reference, f).rates for f in fills))
    pairing = design.pairing(group, reference) if isinstance(design, MatchedSets) else None
    return RecordedGap(
        group=group,
        reference=reference,
        **gap_fields(rates, extremes, evidence.manifest.tolerances, len(attribute.members) - 1),
        limited_by="matched sets" if pairing else "records",
        follows_letter=False,
        sets=pairing.sets if pairing else None,
        unmatched=pairing.unmatched if pairing else 0,
        adjusted=adjusted,
    )


def _linear_check(evidence: RecordedRows, adjusted: dict[str, Estimate | None]) -> Check:
    """A linear adjustment can accuse a blind rule, so it may forbid a pass but never flags."""
    limit = evidence.manifest.tolerances.gap
    inside = all(gap is not None and gap.within(-limit, limit) for gap in adjusted.values())
    return Check(
        "The adjusted gap is within the tolerance",
        inside,
        f"the linear adjusted gap of release 0.1 is {'' if inside else 'not '}bounded within it",
        "analyse the file again, into a new folder",
    )
