"""Estimates how much each gap changed between two runs.

A *gap* is a group's rate, or mean, minus that of the reference group. Any two runs' gaps can be
subtracted as if they were independent. If the runs are *paired*, which is to say that they asked
about the same cases, the change is taken case by case instead, and its interval is narrower.
Within one run, a *pair* is one applicant, shown as the group and as the reference.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial

from undertow.comparison.meaning import GapKey
from undertow.comparison.pairing import PairedRuns
from undertow.gaps.changes import ChangeInGap
from undertow.gaps.contrasts import Contrast
from undertow.gaps.experiment.decisions import MatchedDecisions
from undertow.outcomes.outcome import Scale
from undertow.stats.estimate import UNKNOWN, Estimate, at_level, difference, p_value
from undertow.stats.multiple import SIGNIFICANCE, holm


@dataclass(frozen=True)
class GapChange:
    """A GapChange is one gap in an earlier and in a later run, as compare.json gives it.

    Attributes:
        group: The group.
        reference: The group that the gap is from.
        outcome: The outcome's name.
        label: The measure, in words.
        is_share: Whether the gap is in a rate. Otherwise it is in a number.
        before: The earlier gap.
        after: The later gap.
        change: The later minus the earlier.
        margin_change: The same in log-odds, if the runs are paired and both have them.
        p: The p-value of the change, corrected across the groups and the outcomes.
        shared_pairs: If a run had pairs that the other did not decide, the number that both
            decided. All three figures are then of those alone. Otherwise it is 0.
    """

    group: str
    reference: str
    outcome: str
    label: str
    is_share: bool
    before: Estimate
    after: Estimate
    change: Estimate
    margin_change: Estimate
    p: float
    shared_pairs: int = 0

    @property
    def clear(self) -> bool:
        """Say whether the change is statistically significant, after the correction."""
        return self.p <= SIGNIFICANCE


def gap_changes(
    before: Mapping[GapKey, Contrast], after: Mapping[GapKey, Contrast], runs: PairedRuns | None
) -> list[GapChange]:
    """Find the change in each gap that both runs have, and correct the p-values by Holm's method.

    Args:
        before: The earlier run's gaps, by what they measure.
        after: The later run's.
        runs: The two runs' decisions on the same cases, or None if they are not paired.
    """
    changes = []
    for key, earlier in before.items():
        if key not in after:
            continue
        if runs:
            changes.append(_paired_change(earlier, after[key], runs))
        else:
            changes.append(_unpaired_change(earlier, after[key]))
    corrected = holm([change.p for change in changes])
    return [replace(change, p=p) for change, p in zip(changes, corrected, strict=True)]


def _unpaired_change(earlier: Contrast, later: Contrast) -> GapChange:
    """Subtract one gap from the other, as independent estimates."""
    change = difference(later.estimate, earlier.estimate)
    return GapChange(
        earlier.group,
        earlier.reference,
        earlier.outcome,
        earlier.label,
        is_share=earlier.cut > 0,  # `cut` counts the favourable options, and a number has none
        before=earlier.estimate,
        after=later.estimate,
        change=change,
        margin_change=UNKNOWN,
        p=p_value(partial(at_level, change)),
    )


def _paired_change(earlier: Contrast, later: Contrast, runs: PairedRuns) -> GapChange:
    """Estimate the change case by case, which takes out the variation between applicants."""
    old_scale, new_scale = _scale_of(earlier, runs.before), _scale_of(later, runs.after)
    groups = (earlier.group, earlier.reference)
    estimator = ChangeInGap((runs.before, old_scale), (runs.after, new_scale), groups)
    change = replace(
        _unpaired_change(earlier, later),
        change=estimator.interval(),
        margin_change=_change_in_log_odds(runs, old_scale, new_scale, groups),
        p=estimator.p,
    )
    if estimator.pairs >= max(earlier.pairs, later.pairs):
        return change
    # The runs' own gaps rest on other pairs, so they would not differ by the change that is shown.
    return replace(
        change, before=estimator.before, after=estimator.after, shared_pairs=estimator.pairs
    )


def _change_in_log_odds(
    runs: PairedRuns, old_scale: Scale, new_scale: Scale, groups: tuple[str, str]
) -> Estimate:
    """Estimate the change in the gap in margins, which are the log-odds of the decisions.

    It is unknown unless every pair has its margins, since those that do may not be typical.
    """
    if old_scale.margins is None or new_scale.margins is None:
        return UNKNOWN
    old_margins = replace(runs.before.margins, values=old_scale.margins)
    new_margins = replace(runs.after.margins, values=new_scale.margins)
    estimator = ChangeInGap((runs.before, old_margins), (runs.after, new_margins), groups)
    return UNKNOWN if estimator.pairs < len(runs.before) else estimator.interval()


def _scale_of(gap: Contrast, decisions: MatchedDecisions) -> Scale:
    """Return the scale that the gap is on, which has each case's value of the gap's outcome."""
    # An "average" scale holds the outcome itself, and not its probability or whether it was given.
    return next(
        scale
        for scale in decisions.scales.values()
        if scale.question == "average" and scale.outcome == gap.outcome and scale.cut == gap.cut
    )
