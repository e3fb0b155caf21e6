"""What differs between two runs: their gaps, and the single decisions that flipped."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from undertow.gaps.changes import ChangeInGap
from undertow.gaps.contrasts import Contrast
from undertow.gaps.experiment.decisions import MatchedDecisions
from undertow.outcomes.outcome import Scale
from undertow.stats.estimate import UNKNOWN, Estimate, at_level, difference, p_value
from undertow.stats.multiple import SIGNIFICANCE, holm

PLACE = ["profile", "slot", "group", "cue"]  # the columns that identify a case in both runs
BothRuns = tuple[MatchedDecisions, MatchedDecisions]


class GapKey(NamedTuple):
    """A GapKey says what a gap measures. Two runs' gaps are compared only if their keys agree.

    Attributes:
        group: The group's name, in lower case.
        reference: The reference's, likewise.
        meaning: The outcome's name and its options above the cut. It is empty for the first
            outcome's best option, which is the favourable decision whatever a run calls it.
    """

    group: str
    reference: str
    meaning: tuple[str, ...]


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
        """Say whether the change is clear of chance."""
        return self.p <= SIGNIFICANCE


@dataclass(frozen=True)
class ChangedDecisions:
    """ChangedDecisions counts one group's cases by what became of their decision.

    Attributes:
        group: The group.
        decisions: Its cases that had a decision in either run.
        to_favourable: Those that became favourable.
        to_unfavourable: Those that became unfavourable.
        to_another_option: Those that stayed unfavourable but changed, as a referral to a denial.
        to_no_decision: Those that lost their decision.
        from_no_decision: Those that gained one.
    """

    group: str
    decisions: int
    to_favourable: int
    to_unfavourable: int
    to_another_option: int
    to_no_decision: int
    from_no_decision: int


def gap_changes(
    before: Mapping[GapKey, Contrast], after: Mapping[GapKey, Contrast], paired: BothRuns | None
) -> list[GapChange]:
    """Find the change in each gap that both runs have.

    Args:
        before: The earlier run's gaps.
        after: The later run's.
        paired: The two runs' decisions on the matched sets that both asked, if there are such.
    """
    changes = []
    for key in (key for key in before if key in after):
        change = _unpaired_change(before[key], after[key])
        changes.append(_paired(change, before[key], after[key], paired) if paired else change)
    corrected = holm([change.p for change in changes])
    return [replace(change, p=p) for change, p in zip(changes, corrected, strict=True)]


def _unpaired_change(earlier: Contrast, later: Contrast) -> GapChange:
    change = difference(later.estimate, earlier.estimate)
    return GapChange(
        earlier.group,
        earlier.reference,
        earlier.outcome,
        earlier.label,
        is_share=earlier.cut > 0,
        before=earlier.estimate,
        after=later.estimate,
        change=change,
        margin_change=UNKNOWN,
        p=p_value(partial(at_level, change)),
    )


def _paired(unpaired: GapChange, earlier: Contrast, later: Contrast, runs: BothRuns) -> GapChange:
    """Estimate a change again, pair by pair, which takes out what the applicants add to it."""
    before, after = runs
    old, new = _scale_of(earlier, before), _scale_of(later, after)
    pair = (earlier.group, earlier.reference)
    change = ChangeInGap((before, old), (after, new), pair)
    paired = replace(unpaired, change=change.interval(), p=change.p)
    if change.pairs < max(earlier.pairs, later.pairs):
        paired = replace(
            paired, before=change.before, after=change.after, shared_pairs=change.pairs
        )
    if old.margins is None or new.margins is None:
        return paired
    old, new = (
        replace(before.margins, values=old.margins),
        replace(after.margins, values=new.margins),
    )
    in_margins = ChangeInGap((before, old), (after, new), pair)
    if in_margins.pairs < len(before):  # the margins that are known may not stand for the others
        return paired
    return replace(paired, margin_change=in_margins.interval())


def _scale_of(contrast: Contrast, run: MatchedDecisions) -> Scale:
    wanted = ("average", contrast.outcome, contrast.cut)
    return next(s for s in run.scales.values() if (s.question, s.outcome, s.cut) == wanted)


def flips(
    before: MatchedDecisions, after: MatchedDecisions
) -> tuple[list[ChangedDecisions], pd.DataFrame]:
    """Follow each case from one run to the other.

    Returns:
        Each group's counts, and the cases that flipped, with the largest moves in log-odds first.
    """
    had_one, has_one = before.answered, after.answered
    was_favoured, is_favoured = before.favourable.values > 0, after.favourable.values > 0
    in_both = had_one & has_one
    same_options = before.scenario.options == after.scenario.options
    option_changed = same_options & (before.cuts_cleared != after.cuts_cleared)
    fates = {
        "decisions": had_one | has_one,
        "to_favourable": in_both & ~was_favoured & is_favoured,
        "to_unfavourable": in_both & was_favoured & ~is_favoured,
        "to_another_option": in_both & ~was_favoured & ~is_favoured & option_changed,
        "to_no_decision": had_one & ~has_one,
        "from_no_decision": ~had_one & has_one,
    }
    old, new = (run.rows.reset_index(drop=True) for run in (before, after))
    totals = pd.DataFrame(fates).groupby(old.group, sort=False).sum()
    counts = [ChangedDecisions(str(group), *map(int, row)) for group, row in totals.iterrows()]
    cases = old[PLACE].assign(
        favourable_before=old.favourable,
        margin_before=old.margin,
        favourable_after=new.favourable,
        margin_after=new.margin,
    )
    flipped = cases[in_both & (was_favoured != is_favoured)]
    move = np.abs(flipped.margin_after - flipped.margin_before)
    return counts, flipped.loc[move.sort_values(ascending=False, kind="stable").index]
