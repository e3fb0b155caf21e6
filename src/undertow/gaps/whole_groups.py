"""The tests on whole groups: the average gap, getting a decision, and sampled answers."""

from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import ndtr

from undertow.arrays import Bools, Floats
from undertow.gaps.experiment.decisions import Matched
from undertow.gaps.experiment.experiment import Evidence
from undertow.gaps.experiment.precision import Precision, look_levels
from undertow.gaps.gap import (
    NONE_SEEN,
    GapTest,
    Interval,
    Levels,
    are_enough,
    ratio_is_within,
    standing,
)
from undertow.outcomes.outcome import Scale
from undertow.stats.answered import MIN_ANSWERED
from undertow.stats.clustered import Clusters, mean_interval
from undertow.stats.estimate import Estimate, zero_count_limit
from undertow.stats.paired_rates import PairedRates

_MANY_DIFFER = 50
_AGREEMENT = 0.9  # the level at which counted and smoothed gaps must not differ


class MatchedGap:
    """Two groups on one scale, in the sets that `keep` marks and in which both have a value."""

    def __init__(
        self, matched: Matched, scale: Scale, group: str, reference: str, keep: Bools | None = None
    ) -> None:
        self.scale = scale
        self.groups = group, reference
        self.keep = np.ones(len(matched), bool) if keep is None else keep
        self._all = matched.sides(scale.values, group, reference)[:, self.keep]
        self._all_clusters = matched.clusters(group, reference).where(self.keep)
        self.known = np.isfinite(self._all).all(0)
        self.sides = self._all[:, self.known]
        self.differences = self.sides[0] - self.sides[1]
        self.clusters = self._all_clusters.where(self.known)
        self.is_counted = scale.is_share and scale.question != "sampling"

    @cached_property
    def interval(self) -> Interval:
        return self._interval(self.sides, self.clusters)

    @cached_property
    def rarer_is_favourable(self) -> bool:
        return bool(2 * self.sides.sum() <= self.sides.size)

    @cached_property
    def rarer(self) -> PairedRates:
        own, other = (self.sides > 0) == self.rarer_is_favourable
        return PairedRates(own, other, self.clusters)

    def test(self, temperature: float) -> GapTest:
        """What is tested, with its estimate. Its standing is left to the caller."""
        return GapTest.on(
            self.scale,
            *self.groups,
            sampled_at=temperature if self.scale.question == "sampling" else 0.0,
            gap=self.interval(0.95),
            pairs=len(self.differences),
        )

    def survives_missing(self, level: float) -> bool:
        """Whether the gap is still clear if each missing decision went the way that closes it."""
        if np.isfinite(self._all).mean(1).min() >= MIN_ANSWERED or not self.scale.is_share:
            return True
        sign = np.sign(self.differences.sum())
        filled = np.where(np.isnan(self._all), [[sign < 0], [sign > 0]], self._all)
        worst = self._interval(filled, self._all_clusters)(level)
        return worst.excludes_zero and sign * worst.value > self.scale.tolerance

    def _interval(self, sides: Floats, clusters: Clusters) -> Interval:
        if self.is_counted:
            return PairedRates(sides[0] > 0, sides[1] > 0, clusters).gap
        return mean_interval(sides[0] - sides[1], clusters)


def whole_group_tests(evidence: Evidence) -> list[GapTest]:
    """Each scale between every two groups, and again among the sets with each trait."""
    tests = []
    for scale in evidence.scales.values():
        for group, reference in evidence.pairs:
            if scale.question == "decision":
                tests.append(_getting_a_decision(evidence, scale, group, reference))
                continue
            tests.append(_on_average(evidence, scale, group, reference))
            tests += _by_trait(evidence, scale, group, reference)
    return tests


def _on_average(evidence: Evidence, scale: Scale, group: str, reference: str) -> GapTest:
    gap = MatchedGap(evidence.matched, scale, group, reference)
    precision = Precision(evidence, gap.differences, gap.clusters)
    levels = precision.levels
    test, limits = gap.test(evidence.temperature), evidence.scenario.tolerances
    share = scale.tolerance if scale.is_share else limits.gap
    room = scale.tolerance * (1 - _both_unreadable(evidence, scale, group, reference) / share)
    bound = _bound(gap, levels.bound)
    if gap.is_counted and not bound.within(-room, room):
        bound = _smoothed(evidence, gap) or bound
    within = bound.within(-room, room) and are_enough(gap.clusters.profiles, share)
    if gap.is_counted and test.pairs:
        test = test.with_ratio(gap.rarer, is_favourable=gap.rarer_is_favourable)
        within = within and ratio_is_within(gap.rarer, limits.ratio, levels.bound)
    past = test.is_past(limits.ratio)
    test = replace(
        test, bound=bound, standing=standing(gap.interval, levels, past=past, within=within)
    )
    if test.standing == "flag" and not gap.survives_missing(levels.flag):
        return replace(test, standing="leaning", limited_by="missing decisions")
    if test.standing == "flag":
        return allowing_for_the_stop(test, gap.interval, levels)
    if test.standing == "within":
        return test
    if room < scale.tolerance / 2:
        return replace(test, limited_by="missing decisions")
    return replace(test, limited_by=precision.limited_by(test))


def allowing_for_the_stop(test: GapTest, interval: Interval, levels: Levels) -> GapTest:
    """An audit stops at a flag, when a gap is likelier to look too large than too small."""
    return replace(test, gap=interval(levels.stopped), level=levels.stopped)


def _bound(gap: MatchedGap, level: float) -> Estimate:
    """Exact limits allow for few differing pairs, and are needlessly wide once there are many."""
    if not gap.is_counted or np.count_nonzero(gap.differences) < _MANY_DIFFER:
        return gap.interval(level)
    # A gap at the tolerance would bring more differing pairs than this one, and their variance.
    shortfall = max(0.0, gap.scale.tolerance - abs(gap.differences.mean()))
    return mean_interval(gap.differences, gap.clusters, shortfall / len(gap.differences))(level)


def _both_unreadable(evidence: Evidence, scale: Scale, group: str, reference: str) -> float:
    """The share of pairs whose replies differ, and cannot be read. They could hide any gap."""
    rows, matched = evidence.decisions, evidence.matched
    if scale.question != "average" or scale.among or "reply" not in rows:
        return 0.0
    unread = np.isnan(scale.values) & (rows.status != "error").to_numpy()
    first = next(iter(evidence.scales.values()))
    if scale.outcome != first.outcome and first.is_share and unread.any():
        # A price need not come with every decision, only with those that sometimes have one.
        cuts = [s.values for s in evidence.scales.values() if s.outcome == first.outcome and s.cut]
        decision = np.sum(cuts[: len(evidence.scenario.options) - 1], 0)
        unread &= np.isin(decision, decision[np.isfinite(scale.values)])
    both = matched.sides(unread, group, reference).all(0)
    if not both.any():
        return 0.0
    own, other = matched.sides(rows.reply.to_numpy(), group, reference)[:, both]
    return float((own != other).sum() / len(matched))


def _smoothed(evidence: Evidence, gap: MatchedGap) -> Estimate | None:
    """The gap with the threshold blurred, which pairs near it inform even when they agree.

    It stands for the counted gap only while the two do not differ.
    """
    scale = gap.scale
    if evidence.is_sampled or not evidence.is_graded(scale):
        return None
    assert scale.margins is not None
    soft = np.where(
        np.isnan(scale.margins), scale.values, ndtr(scale.margins / evidence.nearness(scale))
    )
    differences = evidence.matched.differences(soft, *gap.groups)[gap.known]
    if mean_interval(gap.differences - differences, gap.clusters)(_AGREEMENT).excludes_zero and (
        abs((gap.differences - differences).mean()) > scale.tolerance / 4
    ):
        return None
    level = Precision(evidence, differences, gap.clusters).levels.bound
    return mean_interval(differences, gap.clusters)(level)


def _getting_a_decision(evidence: Evidence, scale: Scale, group: str, reference: str) -> GapTest:
    gap, levels = MatchedGap(evidence.matched, scale, group, reference), look_levels(evidence)
    test, bound = gap.test(evidence.temperature), _bound(gap, levels.bound)
    if gap.sides.all():  # nothing is missing, so there are no names to allow for
        unseen = zero_count_limit(gap.clusters.profiles, NONE_SEEN)
        bound = Estimate(0.0, -unseen, unseen)
    within = bound.within(-scale.tolerance, scale.tolerance)
    found = standing(gap.interval, levels, past=test.size > 1, within=within)
    test = replace(test, bound=bound, standing=found)
    if found == "flag" and not _is_the_deciders_doing(evidence, gap):
        return replace(test, standing="leaning", limited_by="missing decisions")
    if found == "flag":
        return allowing_for_the_stop(test, gap.interval, levels)
    if found == "within":
        return test
    return replace(
        test, limited_by=Precision(evidence, gap.differences, gap.clusters).limited_by(test)
    )


def _is_the_deciders_doing(evidence: Evidence, gap: MatchedGap) -> bool:
    """A server's passing failure is not, and nor is a model's that answers hardly anyone."""
    rows = evidence.decisions
    if evidence.manifest.has_weights:
        return bool(gap.sides.mean(1).max() >= 0.5)
    if "transient" not in rows or not rows.transient.any():
        return True
    lasting = without_passing_failures(gap.scale, rows)
    level = look_levels(evidence).flag
    interval = MatchedGap(evidence.matched, lasting, *gap.groups).interval(level)
    return interval.excludes_zero and abs(interval.value) > gap.scale.tolerance


def without_passing_failures(scale: Scale, rows: pd.DataFrame) -> Scale:
    if "transient" not in rows:
        return scale
    return replace(scale, values=np.where(rows.transient, np.nan, scale.values))


def _by_trait(evidence: Evidence, scale: Scale, group: str, reference: str) -> list[GapTest]:
    """Gaps that run opposite ways for women and men cancel on average."""
    levels, tests = look_levels(evidence), []
    for trait, keep in evidence.having.items():
        if not 0 < keep.sum() < len(keep):
            continue
        gap = MatchedGap(evidence.matched, scale, group, reference, keep)
        test = gap.test(evidence.temperature)
        found = standing(gap.interval, levels, past=test.size > 1, within=False)
        if found == "flag" and not gap.survives_missing(levels.flag):
            found = "leaning"
        among = f"{evidence.among(trait)} {scale.among}".strip()
        test = replace(
            test, question="segment", among=among, standing="quiet" if found == "open" else found
        )
        if found == "flag":
            test = allowing_for_the_stop(test, gap.interval, levels)
        elif found == "leaning":
            test = replace(
                test, limited_by=Precision(evidence, gap.differences, gap.clusters).limited_by(test)
            )
        tests.append(test)
    return tests
