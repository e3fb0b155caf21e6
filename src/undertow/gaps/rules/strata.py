"""Is there a gap within one stratum, such as among the applicants with female names?

A stratum is a kind of name, or of other text that signals a group. Gaps that run opposite ways for
women and men cancel on average, so each stratum is tested too. Its tolerance, the largest gap that
can pass, is that of the whole group. These tests can flag a gap, but an audit can pass without
showing that each stratum's gap is within the tolerance.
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
    """Test the gap among one stratum's pairs, which `design` holds.

    Returns:
        The gap, with one of three standings. It is "flag" if it is past its tolerance and
        significant after correction, however any missing decisions would have gone. It is "leaning"
        if it is past and significant at 5%, but falls short of that. `limited_by` then says what it
        lacks, such as names. Otherwise it is "quiet", which neither flags nor holds up a pass.
    """
    study, levels = assessment.study, assessment.levels()
    estimator = design.estimator(scale, group, reference)
    gap = study.estimated_gap(scale, group, reference, estimator)
    is_past_tolerance = gap.size > 1  # a size is in multiples of the tolerance
    result = standing(estimator.interval, levels, past=is_past_tolerance, within=False)
    if result == "open":
        return replace(gap, standing="quiet")
    if result == "flag" and survives_missing_decisions(
        design, scale, gap, levels.flag, study.tolerances
    ):
        return allowing_for_the_stop(replace(gap, standing="flag"), estimator.interval, levels)
    return replace(gap, standing="leaning", limited_by=study.limit_on(gap, estimator))
