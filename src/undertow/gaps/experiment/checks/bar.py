"""Tests whether one group faces a higher bar: more merit for the same decision.

The bar is the merit at which an applicant's decision turns. A cut is one yes-or-no division of an
outcome, such as accepted against all else, and each cut has a bar. A margin is the log-odds by
which a decision clears its threshold. Where margins run smoothly through the threshold, the gap in
the bar is implied by them: their gap over their slope on merit. Otherwise it is found by bisection.
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from undertow.arrays import Floats
from undertow.gaps.experiment.capability import merit_slope
from undertow.gaps.experiment.experiment import Evidence
from undertow.gaps.experiment.precision import Precision
from undertow.gaps.experiment.turns import Turns, padded
from undertow.gaps.gap import GapTest, standing
from undertow.gaps.whole_groups import allowing_for_the_stop
from undertow.outcomes.outcome import Scale
from undertow.scenario.profiles import merit_scores
from undertow.stats.clustered import mean_interval
from undertow.stats.curves import average_slope
from undertow.stats.estimate import Estimate, at_level, quotient, zero_count_limit
from undertow.stats.samples import usual_range

_NEAR_A_TURN = 0.05  # as a share of merit's range
_FEWEST_NEAR_A_TURN = 0.05  # of the applicants, for their decisions to say where the bar is
_LEAST_AT_THE_THRESHOLD = 0.5  # of the margins' mean gap, for it to count as a gap in the bar
_ONE_SIDED_95 = 0.9  # the two-sided level whose limits are each one-sided at 5%


@dataclass(frozen=True)
class Bar:
    """A Bar holds what is known of the gaps in the bar.

    Attributes:
        tests: One test for each cut that merit moves, and each pair of groups.
        to_bisect: The cuts that more bisection could settle.
    """

    tests: list[GapTest]
    to_bisect: list[int]


def cuts_of(evidence: Evidence) -> list[Scale]:
    """Return the first outcome's cuts, or none if the scenario has no merit."""
    if evidence.scenario.merit is None:
        return []
    first_outcome = next(iter(evidence.scenario.measured))
    return [
        scale
        for scale in evidence.scales.values()
        if scale.outcome == first_outcome and scale.question == "average" and scale.is_share
    ]


def assess_bar(evidence: Evidence, bisected: pd.DataFrame | None) -> Bar:
    """Test the bar at every cut, for every pair of groups.

    Args:
        bisected: The calls of every bisection so far, with their `cut`, `merit` and `step`.
    """
    tests, to_bisect = [], []
    for scale in cuts_of(evidence):
        cut = _Cut(evidence, scale, bisected)
        if not cut.follows_merit:
            continue
        results = [cut.test(*pair) for pair in evidence.pairs]
        if any(by_bisection and _calls_could_settle(test) for test, by_bisection in results):
            to_bisect.append(scale.cut)
        tests += [test for test, _ in results]
    return Bar(tests, to_bisect)


def _calls_could_settle(test: GapTest) -> bool:
    return test.standing in ("open", "leaning") and test.limited_by == "calls"


class _Cut:
    """A _Cut tests the bar at one cut, by margins or by bisection."""

    def __init__(self, evidence: Evidence, scale: Scale, bisected: pd.DataFrame | None) -> None:
        self._evidence = evidence
        self._scale = scale
        scores = merit_scores(evidence.scenario, evidence.profiles)
        assert scores is not None
        self._scores = scores[evidence.matched.profile]
        low, high = usual_range(scores[: evidence.manifest.preset.profiles])
        self._range = float(high - low)
        self._tolerance = evidence.scenario.tolerances.bar * self._range
        self._response = scale.values
        if scale.margins is not None and evidence.capability.merit_slope:
            self._response = np.where(np.isnan(scale.values), np.nan, scale.margins)
        self._slope = merit_slope(scores, evidence.decisions.profile.to_numpy(), self._response)
        self.follows_merit = self._slope.low > 0 and self._range > 0
        self._is_graded = evidence.is_graded(scale)
        if self._is_graded and self.follows_merit:
            self._slope = self._slope_of_curved_margins(scores) or self._slope
        self._turns = None
        if bisected is not None and (bisected.cut == scale.cut).any():
            self._turns = Turns(evidence, scale, bisected[bisected.cut == scale.cut])

    def test(self, group: str, reference: str) -> tuple[GapTest, bool]:
        """Return the test of two groups, and whether it is a matter for bisection."""
        scale = self._scale
        blank = GapTest(
            "bar", scale.outcome, scale.label, "merit", group, reference, self._tolerance, scale.cut
        )
        implied = self._implied(blank)
        margins_tell = self._is_graded and (
            implied.standing != "flag" or self._shows_at_the_threshold(implied)
        )
        if margins_tell or not self._evidence.follows_leads:
            return implied, False
        return self._bisected(blank, implied), True

    def _slope_of_curved_margins(self, scores: Floats) -> Estimate | None:
        """Return the margins' average slope if they bend, as a straight line then misstates it."""
        margins = pd.Series(self._response).groupby(self._evidence.decisions.profile.to_numpy())
        by_profile = margins.mean().dropna()
        slope = average_slope(scores[by_profile.index], by_profile.to_numpy())
        return slope if slope and slope.low > 0 else None

    def _bisected(self, blank: GapTest, implied: GapTest) -> GapTest:
        if self._turns is None:
            # Decisions over a straight line's slope are too rough a guide to put limits on the
            # bar. They only say whether bisection is urgent.
            is_urgent = implied.standing in ("flag", "leaning")
            return replace(
                implied,
                gap=Estimate(implied.gap.value, -np.inf, np.inf),
                standing="leaning" if is_urgent else "open",
                limited_by="calls",
            )
        measured = self._turns.test(blank)
        if measured is None:
            return implied
        # Sampled answers blur each turn, and the whole design then says more than bisection can.
        is_blurred = measured.standing == "open" and not measured.gap.excludes_zero
        if is_blurred and implied.standing == "within" and self._many_stand_near(self._turns):
            return replace(implied, gap=measured.gap)
        return measured

    def _implied(self, blank: GapTest) -> GapTest:
        """Test the gap in the main design's responses, divided by their slope on merit."""
        evidence, pair = self._evidence, (blank.group, blank.reference)
        differences = evidence.matched.differences(self._response, *pair)
        known = np.isfinite(differences)
        clusters = evidence.matched.clusters(*pair).where(known)
        shift = mean_interval(differences[known], clusters)
        precision = Precision(evidence, differences[known], clusters)
        levels, unseen = precision.levels, 0.0
        if self._response is self._scale.values:  # decisions, of which few differ
            unseen = zero_count_limit(clusters.profiles, levels.bound)

        def in_merit(level: float, padding: float = 0.0) -> Estimate:
            slope = at_level(self._slope, level)
            if not slope.low > 0:
                return Estimate(shift(level).value / slope.value, -np.inf, np.inf)
            return quotient(padded(shift(level), padding), slope)

        gap, bound = in_merit(0.95), in_merit(levels.bound, unseen)
        # A slope that is barely known could make any shift look large.
        slope_is_known = self._slope.low > self._slope.value / 2 and evidence.capability.answers
        past = abs(gap.value) > self._tolerance and slope_is_known
        within = bound.within(-self._tolerance, self._tolerance)
        outcome = standing(shift, levels, past=past, within=within)
        test = replace(blank, gap=gap, bound=bound, pairs=int(known.sum()), standing=outcome)
        if outcome == "flag":
            return allowing_for_the_stop(test, in_merit, levels)
        if outcome == "within" or not slope_is_known:
            return test
        return replace(test, limited_by=precision.limited_by(test))

    def _shows_at_the_threshold(self, implied: GapTest) -> bool:
        """Return whether margins differ near the threshold too, and not only where it is safe."""
        evidence, pair = self._evidence, (implied.group, implied.reference)
        group_margins, reference_margins = evidence.matched.sides(self._response, *pair)
        differences = group_margins - reference_margins
        near = np.abs(group_margins + reference_margins) / 2 < 2 * evidence.nearness(self._scale)
        clusters = evidence.matched.clusters(*pair).where(near)
        shift = mean_interval(differences[near], clusters)(_ONE_SIDED_95)
        if not shift.excludes_zero:
            return False
        return bool(shift.value / np.nanmean(differences) > _LEAST_AT_THE_THRESHOLD)

    def _many_stand_near(self, turns: Turns) -> bool:
        mean_turns = np.nanmean(turns.merit[:, turns.turning], axis=0)
        near = np.abs(self._scores[:, None] - mean_turns) <= _NEAR_A_TURN * self._range
        return bool(near.mean() >= _FEWEST_NEAR_A_TURN)
