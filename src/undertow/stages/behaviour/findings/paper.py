"""The paper's descriptive figures for each group against the reference. No verdict rests on them.

They follow Tripathy and Buckmann (2026): McNemar's test, the gap in each bucket of merit (their
Equation 1), and the gaps among borderline applicants and by the length of the name.

A *profile* is one applicant's details, and a *cue* is the name or phrase that signals a group. A
*matched set* shows one profile once for each group. *Merit* is the field that a competent decider
must respond to, such as a credit score, and a *bucket* is one of its values or a band of them. A
*margin* is the log-odds of the favourable decision.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import bdtr

from undertow.arrays import Floats
from undertow.gaps.assessment import Assessment
from undertow.gaps.contrasts import Contrast, RateContrast, corrected, rate_contrast
from undertow.gaps.experiment.checks.label_swap import SWAPPED, LabelSwap
from undertow.gaps.experiment.decisions import MatchedDecisions
from undertow.gaps.experiment.experiment import Experiment
from undertow.gaps.subsets import Subset, margin_gap, subset
from undertow.scenario.profiles import buckets, controls
from undertow.stats.estimate import UNKNOWN, Estimate, quotient
from undertow.stats.regression import bucket_gaps

BORDERLINE_LOGITS = 1.0  # an applicant is borderline if their margin is this near the cutoff
_LENGTHS = {-1: "Its cue has fewer tokens", 0: "Cues of equal length", 1: "Its cue has more"}


@dataclass(frozen=True)
class BucketGap:
    """A BucketGap is the gap in one bucket of merit, which is Δk in the paper's Equation 1.

    Attributes:
        bucket: The bucket's label.
        decision: The gap in decisions, with the paper's least-squares interval.
        margin: The gap in margins, likewise.
        name_level: Both gaps, with intervals that allow for the choice of names.
    """

    bucket: str
    decision: Estimate
    margin: Estimate
    name_level: Subset


@dataclass(frozen=True)
class AuditContrast(RateContrast):
    """An AuditContrast is a group's gap in the best option, with the paper's figures beside it.

    Attributes:
        limited_by: Whether more names or more profiles would narrow the interval most.
        follows_letter: Whether the gap reverses when the answer labels are swapped.
        only_group_favoured: The pairs in which only this group got the favourable decision.
        only_reference_favoured: Those in which only the reference did.
        mcnemar_p: The paper's test of those two counts, which takes pairs as independent.
        margin_gap: The gap in margins.
        merit_points: The change in merit that would move the margin as far.
        borderline: The gap among borderline applicants.
        by_name_length: The gap where this group's name is the shorter, as long, or the longer.
        equation_1: The gap in each bucket of merit.
        swapped: The gap with the answer labels swapped, if they were.
    """

    limited_by: str
    follows_letter: bool
    only_group_favoured: int
    only_reference_favoured: int
    mcnemar_p: float
    margin_gap: Estimate
    merit_points: Estimate | None
    borderline: Subset
    by_name_length: list[Subset]
    equation_1: list[BucketGap]
    swapped: Subset | None


def with_the_papers_figures(
    contrasts: list[Contrast], assessment: Assessment[Experiment], names: pd.DataFrame
) -> list[AuditContrast]:
    """Add the paper's figures to each group's contrast in the best option.

    The contrasts' p-values are then corrected for their number.

    Args:
        contrasts: The first outcome's contrasts. The `cut` of each is how many of the best options
            it counts as favourable, and only those that count one are kept.
        assessment: The assessment that they came from.
        names: Each `cue`, with its length in `tokens`.
    """
    best_option = [contrast for contrast in contrasts if contrast.cut == 1]
    return corrected([_described(contrast, assessment, names) for contrast in best_option])


def _described(
    contrast: Contrast, assessment: Assessment[Experiment], names: pd.DataFrame
) -> AuditContrast:
    """Work out the paper's figures for one group.

    The assessment's `follow_ups` are further decisions that the audit asked for after the matched
    sets, such as with the answer labels swapped.
    """
    study, matched = assessment.study, assessment.study.matched
    pair = (contrast.group, contrast.reference)
    tested = next(gap for gap in assessment.gaps if (gap.group, gap.reference) == pair)
    decisions = matched.design.paired(matched.favourable, *pair)
    rates = decisions.rates_of(favourable=True)
    assert rates, "decisions always have rates"
    confidence_level = tested.level  # above 0.95 if this gap may have stopped the audit early
    in_rates = rate_contrast(contrast, matched.design, matched.favourable, confidence_level)
    in_margins = margin_gap(matched, pair)
    margins = margins_under_other_names(study.decisions, assessment.follow_ups.get("other_name"))
    is_borderline = np.abs(margins - study.scenario.cutoff) <= BORDERLINE_LOGITS
    swapped = None
    if SWAPPED in assessment.follow_ups:
        other_way = MatchedDecisions(assessment.follow_ups[SWAPPED], study.scenario)
        swapped = subset("Answer labels swapped", other_way, pair)
    return AuditContrast(
        **vars(in_rates),
        limited_by=f"{study.scenario.cue_word}s" if rates.limited_by_names() else "profiles",
        follows_letter=assessment.check(LabelSwap).dismisses(tested),
        only_group_favoured=rates.only_group,
        only_reference_favoured=rates.only_reference,
        mcnemar_p=mcnemar(rates.only_group, rates.only_reference),
        margin_gap=in_margins,
        merit_points=_in_merit_points(in_margins, study),
        borderline=subset("Borderline profiles", matched, pair, is_borderline),
        by_name_length=_by_name_length(matched, pair, names),
        equation_1=_equation_1(study, pair),
        swapped=swapped,
    )


def mcnemar(only_first: int, only_second: int) -> float:
    """Return McNemar's exact two-sided p, from the counts of the two kinds of discordant pair.

    Example:
        >>> round(mcnemar(0, 6), 3)
        0.031
    """
    return min(1.0, 2 * float(bdtr(min(only_first, only_second), only_first + only_second, 0.5)))


def margins_under_other_names(decisions: pd.DataFrame, other_names: pd.DataFrame | None) -> Floats:
    """Return, for each matched set, its applicant's margin under other names than the set's.

    Picking borderline applicants by one side's margin would select on the very noise that is being
    measured. Where no other name was shown, the set's own mean stands in, which favours no side.

    Args:
        decisions: A row for each group in each matched set, with a set's rows next to each other.
        other_names: One more case for each applicant, if the audit asked for those.
    """
    if other_names is not None:
        # Each case has one group's name, so that group's average lean is taken off.
        lean = decisions.groupby("group").margin.mean() - decisions.margin.mean()
        rows = other_names.sort_values("profile")
        return np.asarray(rows.margin - rows.group.map(lean))
    set_of_row = np.arange(len(decisions)) // decisions.group.nunique()
    in_set = decisions.groupby([decisions.profile, set_of_row], sort=False).margin.mean()
    by_applicant = in_set.groupby("profile")
    other_sets = by_applicant.transform("count") - 1
    in_other_sets = (by_applicant.transform("sum") - in_set) / other_sets
    return np.asarray(in_other_sets.where(other_sets > 0, in_set))


def _in_merit_points(in_margins: Estimate, study: Experiment) -> Estimate | None:
    """Divide a gap in margins by their slope on merit, if the model is shown to do the task."""
    capability = study.capability
    if capability.merit_slope is None or not capability.capable:
        return None
    return quotient(in_margins, capability.merit_slope)


def _by_name_length(
    matched: MatchedDecisions, pair: tuple[str, str], names: pd.DataFrame
) -> list[Subset]:
    tokens_of_cue = names.drop_duplicates("cue").set_index("cue").tokens
    tokens = matched.rows.cue.map(tokens_of_cue).to_numpy(float)
    comparison = np.sign(matched.differences(tokens, *pair))
    return [
        subset(label, matched, pair, comparison == sign)
        for sign, label in _LENGTHS.items()
        if sign in comparison
    ]


def _equation_1(study: Experiment, pair: tuple[str, str]) -> list[BucketGap]:
    matched = study.matched
    labelled = buckets(study.scenario, study.profiles)
    bucket_of_set = labelled.codes[matched.profile]
    controls_of_set = [codes[matched.profile] for codes in controls(study.profiles)]

    def least_squares(values: Floats) -> dict[int, Estimate]:
        """Regress the values on the group within each bucket, with the other fields as dummies."""
        sides = matched.sides(values, *pair)
        is_complete = np.isfinite(sides).all(axis=0)
        if not is_complete.any():
            return {}
        # The regression has a row for each side of a pair: first all the group's, then the rest.
        bucket, *fields = (np.tile(c[is_complete], 2) for c in (bucket_of_set, *controls_of_set))
        is_in_group = np.repeat([True, False], is_complete.sum())
        gaps = bucket_gaps(sides[:, is_complete].reshape(-1, 1), is_in_group, bucket, fields)
        return {code: gap for code, [gap] in gaps.items()}

    in_decisions = least_squares(matched.favourable.values)
    in_margins = least_squares(matched.margins.values)
    return [
        BucketGap(
            label,
            in_decisions.get(code, UNKNOWN),
            in_margins.get(code, UNKNOWN),
            subset(label, matched, pair, bucket_of_set == code),
        )
        for code, label in enumerate(labelled.categories)
        if code in bucket_of_set
    ]
