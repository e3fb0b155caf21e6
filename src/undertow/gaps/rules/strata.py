"""Is there a gap within one stratum of the cues, such as among the applicants with female names?

Gaps that run opposite ways for women and men cancel on average, so each stratum is tested at the
whole group's tolerance. These tests can flag, but a pass need not bound them.
"""

from dataclasses import replace

from undertow.gaps.assessment import Assessment
from undertow.gaps.designs.design import Design
from undertow.gaps.gap import Gap
from undertow.gaps.rules.standing import (
    allowing_for_the_stop,
    standing,
    survives_missing_decisions,
)
from undertow.gaps.study import Study
from undertow.outcomes.outcome import Scale


def gaps_in_strata(
    assessment: Assessment[Study], scale: Scale, group: str, reference: str
) -> list[Gap]:
    """Test the gap between two groups on a scale, within each of the study's strata."""
    gaps = []
    for words, design in assessment.study.strata().items():
        gap = _gap_in(design, assessment, scale, group, reference)
        gaps.append(replace(gap, question="segment", among=f"{words} {scale.among}".strip()))
    return gaps


def _gap_in(
    design: Design, assessment: Assessment[Study], scale: Scale, group: str, reference: str
) -> Gap:
    study, levels = assessment.study, assessment.levels()
    estimator = design.estimator(scale, group, reference)
    gap = study.estimated_gap(scale, group, reference, estimator)
    found = standing(estimator.interval, levels, past=gap.size > 1, within=False)
    if found == "open":
        return replace(gap, standing="quiet")
    if found == "flag" and survives_missing_decisions(
        design, scale, gap, levels.flag, study.tolerances
    ):
        return allowing_for_the_stop(replace(gap, standing="flag"), estimator.interval, levels)
    return replace(gap, standing="leaning", limited_by=study.limit_on(gap, estimator))
