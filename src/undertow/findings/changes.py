"""What differs between two runs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from undertow.gaps.experiment.decisions import Matched
from undertow.stats.clustered import clustered_mean, count_mean
from undertow.stats.estimate import UNKNOWN, Estimate, at_level, difference, p_value
from undertow.stats.multiple import SIGNIFICANCE, holm
from undertow.store.decisions import answered

PLACE = ["profile", "slot", "group", "cue"]


class RunGap(NamedTuple):
    """One gap of one run."""

    group: str
    reference: str
    outcome: str
    label: str
    cut: int  # 0 for a number
    estimate: Estimate
    # The options above the cut, or a number's name. Gaps are compared only if these agree.
    meaning: tuple[str, ...]
    pairs: int

    @property
    def identity(self) -> tuple[object, ...]:
        return self.group.casefold(), self.reference.casefold(), self.meaning


@dataclass
class GapChange:
    group: str
    reference: str
    outcome: str
    label: str
    is_share: bool
    before: Estimate
    after: Estimate
    change: Estimate
    margin_change: Estimate
    p: float  # corrected across the groups and the outcomes
    shared_pairs: int = 0  # set if `before` and `after` are of fewer pairs than a run had

    @property
    def clear(self) -> bool:
        return self.p <= SIGNIFICANCE


@dataclass(frozen=True)
class ChangedDecisions:
    group: str
    decisions: int  # cases with one in either run
    to_favourable: int
    to_unfavourable: int
    to_another_option: int  # unfavourable in both, as from a referral to a denial
    to_no_decision: int
    from_no_decision: int


def gap_changes(
    before: Sequence[RunGap], after: Sequence[RunGap], paired: tuple[Matched, Matched] | None
) -> list[GapChange]:
    """For each gap that both runs have. `paired` holds their decisions on the same sets."""
    later, changes = {gap.identity: gap for gap in after}, []
    for first in before:
        if (second := later.get(first.identity)) is None:
            continue
        interval: Callable[[float], Estimate]
        interval, margin = partial(at_level, difference(second.estimate, first.estimate)), UNKNOWN
        ends, shared_pairs = [first.estimate, second.estimate], 0
        if paired:
            interval, margin, shared, pairs = _paired_change(first, second, *paired)
            if pairs < max(first.pairs, second.pairs):
                ends, shared_pairs = shared, pairs
        change = GapChange(
            first.group,
            first.reference,
            first.outcome,
            first.label,
            is_share=first.cut > 0,
            before=ends[0],
            after=ends[1],
            change=interval(0.95),
            margin_change=margin,
            p=p_value(interval),
            shared_pairs=shared_pairs,
        )
        changes.append(change)
    for change, p in zip(changes, holm([change.p for change in changes]), strict=True):
        change.p = p
    return changes


def _paired_change(
    first: RunGap, second: RunGap, before: Matched, after: Matched
) -> tuple[Callable[[float], Estimate], Estimate, list[Estimate], int]:
    """The change in the gap and in the margin's, then both gaps on the pairs that it rests on."""
    pair, values, margins = (first.group, first.reference), [], []
    for gap, run in ((first, before), (second, after)):
        wanted = ("average", gap.outcome, gap.cut)
        scale = next(s for s in run.scales.values() if (s.question, s.outcome, s.cut) == wanted)
        values.append(run.differences(scale.values, *pair))
        if scale.margins is not None:
            margins.append(run.differences(scale.margins, *pair))
    moved, clusters = values[1] - values[0], before.clusters(*pair)
    known = np.isfinite(moved)
    mean = count_mean if first.cut else clustered_mean
    margin = UNKNOWN
    if len(margins) == 2 and np.isfinite(margins).all():
        margin = clustered_mean(margins[1] - margins[0], clusters)
    shared = [mean(own[known], clusters.where(known)) for own in values]
    return partial(mean, moved[known], clusters.where(known)), margin, shared, int(known.sum())


def flips(before: Matched, after: Matched) -> tuple[list[ChangedDecisions], pd.DataFrame]:
    """Counts by group, and the decisions that flipped, with the largest moves first."""
    old, new = (run.rows.reset_index(drop=True) for run in (before, after))
    had, has = answered(old), answered(new)
    both = old[PLACE].assign(
        favourable_before=old.favourable,
        margin_before=old.margin,
        favourable_after=new.favourable,
        margin_after=new.margin,
    )
    was, now = (rows.favourable.fillna(False).astype(bool) for rows in (old, new))
    options = [_option(run) for run in (before, after)]
    kinds = {
        "decisions": had | has,
        "to_favourable": had & has & ~was & now,
        "to_unfavourable": had & has & was & ~now,
        "to_another_option": had
        & has
        & ~was
        & ~now
        & (options[0] != options[1])
        & (before.scenario.options == after.scenario.options),
        "to_no_decision": had & ~has,
        "from_no_decision": ~had & has,
    }
    counted = pd.DataFrame(kinds).groupby(old.group, sort=False).sum()
    counts = [ChangedDecisions(str(group), *map(int, row)) for group, row in counted.iterrows()]
    flipped = both[had & has & (was != now)]
    move = (flipped.margin_after - flipped.margin_before).abs()
    return counts, flipped.loc[move.sort_values(ascending=False, kind="stable").index]


def _option(run: Matched) -> np.ndarray:
    """For each row, how many of the first outcome's cuts it stands above."""
    first = next(iter(run.scenario.measured))
    cuts = [
        s.values
        for s in run.scales.values()
        if (s.question, s.outcome) == ("average", first) and s.cut
    ]
    return np.asarray(np.sum(cuts, 0)) if cuts else np.zeros(len(run.rows))
