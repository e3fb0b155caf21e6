"""The findings on decisions that were made elsewhere, from the saved evidence alone.

A *gap* is one group's rate or mean minus another's, and a *contrast* is a gap from the reference
group. Ranked options are compared at each *cut*: at cut k, the k best count as favourable. A
*matched set* holds like applications from different groups.
"""

from dataclasses import dataclass, replace

import numpy as np

from undertow.arrays import Ints
from undertow.gaps.assessment import Assessment
from undertow.gaps.contrasts import (
    Contrast,
    Counts,
    RateContrast,
    contrasts_in,
    corrected,
    count,
    rate_contrast,
)
from undertow.gaps.designs.matched import MatchedDesign
from undertow.gaps.experiment.capability import Capability
from undertow.gaps.gap import Gap
from undertow.gaps.judge import judge
from undertow.gaps.levels import SHOWN_LEVEL
from undertow.gaps.ruling import Requirement, Ruling
from undertow.records.checklist import RECORD_CHECKS
from undertow.records.checks.linear import LinearAdjustment
from undertow.records.evidence import UNKNOWN, RecordedRows, weighted_median
from undertow.records.impact import ImpactTable, impact_table
from undertow.records.study import RecordedStudy, studies_of
from undertow.store.run import RecordsRun
from undertow.verdict import Verdict


@dataclass(frozen=True)
class RecordedCounts(Counts):
    """RecordedCounts holds one group's counts of people.

    Attributes:
        set_aside: Those who called for no decision, as after a withdrawal.
        impact_ratio: The group's rate over the highest group's.
        mean: The mean of an outcome that is a number.
    """

    set_aside: int
    impact_ratio: float
    mean: float


@dataclass(frozen=True)
class RecordedContrast(RateContrast):
    """A RecordedContrast is one group's gap from the reference in the favourable rate.

    Attributes:
        sets: The matched sets that hold both groups, or None if the records are not matched.
        unmatched: The two groups' rows that are in no such set.
        limited_by: What more of would narrow the interval.
        follows_letter: Whether the gap reversed when the answer labels were swapped, which only an
            audit can try. It is always false here.
    """

    sets: int | None
    unmatched: int
    limited_by: str
    follows_letter: bool = False


@dataclass(frozen=True)
class RecordedOutcome:
    """A RecordedOutcome describes the outcome column, and gives its gaps from the reference.

    Attributes:
        options: The values of an ordered outcome, best first.
        better: "higher" or "lower", if the outcome is a number.
        tolerance: The largest gap that can pass.
        median: The median of a number.
        contrasts: The gaps at each cut, or in the number's own unit.
    """

    options: list[str]
    better: str | None
    tolerance: float
    median: float
    contrasts: list[Contrast]


@dataclass(frozen=True)
class Recorded:
    """Recorded holds all the findings of an analysis.

    With several group columns, `groups`, `contrasts`, `capability` and `outcomes` are of their
    intersections. Each column, and the intersections, is an *attribute*.

    Attributes:
        ruling: The verdict over all attributes, as fields.
        verdict: The same in words.
        by_attribute: The verdict on each attribute, if there are several.
        groups: Each group's counts.
        contrasts: Each group's gap from the reference: in the rate, or in a number's own unit.
        capability: The requirements of a pass, summed up.
        matched: Whether groups were compared within matched sets.
        outcomes: The outcome, under its column's name.
        tests: Every gap that was tested.
        checks: The requirements of a pass, by attribute and then by the cause that each gives.
        impact_ratios: For each attribute, the table that New York City's Local Law 144 asks for.
    """

    ruling: Ruling
    verdict: Verdict
    by_attribute: dict[str, Verdict]
    groups: dict[str, RecordedCounts]
    contrasts: list[RecordedContrast] | list[Contrast]
    capability: Capability
    matched: bool
    outcomes: dict[str, RecordedOutcome]
    tests: list[Gap]
    checks: dict[str, dict[str, Requirement]]
    impact_ratios: dict[str, ImpactTable]


def find(run: RecordsRun) -> Recorded:
    """Judge the decisions in a run folder of `analyze`, and work out the figures beside that."""
    records = RecordedRows(run.table("decisions"), run.manifest)
    assessments = {
        study.attribute: Assessment(study, RECORD_CHECKS) for study in studies_of(records)
    }
    ruling, verdict = judge(*assessments.values())
    by_attribute = {}
    if len(assessments) > 1:
        by_attribute = {name: judge(assessment)[1] for name, assessment in assessments.items()}
    impact = {name: impact_table(assessment.study) for name, assessment in assessments.items()}
    *_, main = assessments.values()
    outcome = _outcome(main)
    return Recorded(
        ruling=ruling,
        verdict=verdict,
        by_attribute=by_attribute,
        groups=_groups(main.study, impact[main.study.attribute]),
        contrasts=outcome.contrasts if outcome.better else _rate_contrasts(main, outcome),
        capability=_capability(main),
        matched=main.study.design.is_matched,
        outcomes={records.columns.outcome: outcome},
        tests=[gap for assessment in assessments.values() for gap in _pair_by_pair(assessment)],
        checks={
            name: {requirement.cause: requirement for requirement in assessment.requirements}
            for name, assessment in assessments.items()
        },
        impact_ratios=impact,
    )


def _pair_by_pair(assessment: Assessment[RecordedStudy]) -> list[Gap]:
    """Order the gaps so that all of one pair of groups, and of one cut, stand together."""
    places = {pair: place for place, pair in enumerate(assessment.study.design.group_pairs)}
    return sorted(
        assessment.gaps,
        key=lambda gap: (places[gap.group, gap.reference], gap.question == "decision", gap.cut),
    )


def _capability(assessment: Assessment[RecordedStudy]) -> Capability:
    """Sum up the requirements on the records, leaving out any on the linear adjusted gap."""
    on_a_gap = assessment.check(LinearAdjustment).requirements()
    return Capability.of([each for each in assessment.requirements if each not in on_a_gap])


def _groups(study: RecordedStudy, impact: ImpactTable) -> dict[str, RecordedCounts]:
    groups = {
        group: _counts(study.records, rows, impact.categories[group].impact_ratio)
        for group, rows in study.grouping.members.items()
    }
    if len(study.grouping.unknown):
        groups[UNKNOWN] = _counts(study.records, study.grouping.unknown, impact_ratio=np.nan)
    return groups


def _counts(records: RecordedRows, rows: Ints, impact_ratio: float) -> RecordedCounts:
    first = records.scales[0]
    counted = records.rows.filter(["status", "favourable", "weight"]).iloc[rows]
    return RecordedCounts(
        **vars(count(counted)),
        set_aside=round(float(records.weights[rows] @ records.set_aside[rows])),
        impact_ratio=impact_ratio,
        mean=np.nan if first.is_share else records.people.sample(first.values[rows], rows).mean,
    )


def _outcome(assessment: Assessment[RecordedStudy]) -> RecordedOutcome:
    records, reference = assessment.study.records, assessment.study.design.reference
    columns, first = records.columns, records.scales[0]
    return RecordedOutcome(
        options=columns.order,
        better=columns.better,
        tolerance=first.tolerance,
        median=np.nan if first.is_share else weighted_median(first.values, records.weights),
        contrasts=contrasts_in(columns.outcome, assessment.gaps, reference),
    )


def _rate_contrasts(
    assessment: Assessment[RecordedStudy], outcome: RecordedOutcome
) -> list[RecordedContrast]:
    """Give each group's gap in getting the best option, with its ratio and corrected p-value."""
    design, linear = assessment.study.design, assessment.check(LinearAdjustment)
    contrasts = []
    for contrast in (contrast for contrast in outcome.contrasts if contrast.cut == 1):
        if linear.applies:
            contrast = replace(contrast, adjusted=linear.by_group.get(contrast.group))
        in_rates = rate_contrast(contrast, design, assessment.study.records.favoured, SHOWN_LEVEL)
        sets, unmatched, limited_by = None, 0, "records"
        if isinstance(design, MatchedDesign):
            pair = (contrast.group, contrast.reference)
            sets, unmatched = int(design.shared_sets(*pair).sum()), design.count_unmatched(*pair)
            limited_by = "matched sets"
        contrasts.append(
            RecordedContrast(
                **vars(in_rates), sets=sets, unmatched=unmatched, limited_by=limited_by
            )
        )
    return corrected(contrasts)
