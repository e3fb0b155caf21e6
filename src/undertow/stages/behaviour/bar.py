"""Is the bar higher? The merit at which the same applicant's decision turns, under each cue.

Where margins run smoothly through the threshold, it is their gap over their slope on merit.
Otherwise the turn is found by bisection, on a ladder of merit values.
"""

import re
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from undertow.arrays import Floats
from undertow.findings.capability import merit_slope
from undertow.findings.gap_tests import GapTest, standing
from undertow.findings.matched import Matched
from undertow.outcomes.outcome import Scale
from undertow.scenario.profiles import MERIT, merit_scores
from undertow.scenario.spec import Scenario
from undertow.stages.behaviour.evidence import Evidence
from undertow.stages.behaviour.precision import Precision, look_levels
from undertow.stages.behaviour.whole_groups import allowing_for_the_stop
from undertow.stats.clustered import mean_interval
from undertow.stats.estimate import Estimate, at_level, quotient, zero_count_limit
from undertow.stats.samples import usual_range

MOST_RUNGS = 127  # seven steps place a turn within 0.8% of merit's range
FEWEST_TURNS = 8
_NEAR_A_TURN = 0.05  # of merit's range, and the share of applicants that must stand so near
_PLAIN_NUMBER = re.compile(r"-?(?:0|[1-9]\d*)(?:\.(\d+))?")


@dataclass(frozen=True)
class Bar:
    tests: list[GapTest]
    to_bisect: list[int]  # the cuts that more bisection could settle


def ladder(scenario: Scenario, profiles: pd.DataFrame) -> pd.DataFrame:
    """Values of the merit field from worst to best: the `cell`, and its `merit`, higher better."""
    assert scenario.merit
    field, sign = scenario.merit.field, 1 if scenario.merit.better == "higher" else -1
    seen = profiles[[field, MERIT]].drop_duplicates(MERIT).set_axis(["cell", "merit"], axis=1)
    plain = [_PLAIN_NUMBER.fullmatch(cell) for cell in seen.cell]
    if field not in scenario.fields and all(plain) and not scenario.merit.scores:
        # A file may have nobody near the bar, so the values between its own are tried too.
        digits = max(len(found[1] or "") for found in plain if found)
        low, high = usual_range(profiles[MERIT].to_numpy())
        values = np.unique(np.linspace(low, high, MOST_RUNGS).round(digits))
        seen = pd.DataFrame({"cell": [f"{v:.{digits}f}" for v in values], "merit": values})
    rungs = seen.assign(merit=sign * seen.merit).sort_values("merit", ignore_index=True)
    picks = np.linspace(0, len(rungs) - 1, min(len(rungs), MOST_RUNGS)).round().astype(int)
    return rungs.iloc[picks].reset_index(drop=True)


def cuts_of(evidence: Evidence) -> list[Scale]:
    """The first outcome's. A scenario with no merit has no bar."""
    first = next(iter(evidence.scenario.measured))
    own = [s for s in evidence.scales.values() if s.outcome == first and s.question == "average"]
    return [scale for scale in own if scale.is_share and evidence.scenario.merit]


def assess_bar(evidence: Evidence, bisected: pd.DataFrame | None) -> Bar:
    """`bisected` has the rows of every bisection so far, with their `cut`, `merit` and `step`."""
    tests, to_bisect = [], []
    for scale in cuts_of(evidence):
        rows = None if bisected is None else bisected[bisected.cut == scale.cut]
        question = _Cut(evidence, scale, None if rows is None or rows.empty else rows)
        own = [question.test(*pair) for pair in evidence.pairs] if question.has_a_bar else []
        if any(by_bisection and _calls_could_settle(test) for test, by_bisection in own):
            to_bisect.append(scale.cut)
        tests += [test for test, _ in own]
    return Bar(tests, to_bisect)


def _calls_could_settle(test: GapTest) -> bool:
    return test.standing in ("open", "leaning") and test.limited_by == "calls"


class _Cut:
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
        self.has_a_bar = self._slope.low > 0 and self._range > 0  # only if merit moves this cut
        self._is_graded = evidence.is_graded(scale)
        self._turns = None if bisected is None else _Turns(evidence, scale, bisected)

    def test(self, group: str, reference: str) -> tuple[GapTest, bool]:
        """The test, and whether it is a matter for bisection."""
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

    def _bisected(self, blank: GapTest, implied: GapTest) -> GapTest:
        if self._turns is None:
            # Such a response is no sure guide to the bar, so this only says whether to hurry.
            is_far = implied.standing in ("flag", "leaning")
            return replace(implied, standing="leaning" if is_far else "open", limited_by="calls")
        found = self._turns.test(blank)
        if found is None:
            return implied
        # Sampled answers blur each turn, and the whole design then says more than bisection can.
        if found.standing == "open" and implied.standing == "within" and self._stand_near_turns():
            return implied
        return found

    def _implied(self, blank: GapTest) -> GapTest:
        evidence, pair = self._evidence, (blank.group, blank.reference)
        differences = evidence.matched.differences(self._response, *pair)
        known = np.isfinite(differences)
        clusters = evidence.matched.clusters(*pair).where(known)
        shift = mean_interval(differences[known], clusters)
        precision = Precision(evidence, differences[known], clusters)
        levels, unseen = precision.levels, 0.0
        if self._response is self._scale.values:  # decisions, of which few differ
            unseen = zero_count_limit(clusters.profiles, levels.bound)

        def in_merit(level: float, slack: float = 0.0) -> Estimate:
            slope = at_level(self._slope, level)
            if not slope.low > 0:
                return Estimate(shift(level).value / slope.value, -np.inf, np.inf)
            return quotient(_padded(shift(level), slack), slope)

        gap, bound = in_merit(0.95), in_merit(levels.bound, unseen)
        # A slope that is barely known could make any shift look large.
        sure = self._slope.low > self._slope.value / 2 and evidence.capability.answers
        past = abs(gap.value) > self._tolerance and sure
        within = bound.within(-self._tolerance, self._tolerance)
        found = standing(shift, levels, past=past, within=within)
        test = replace(blank, gap=gap, bound=bound, pairs=int(known.sum()), standing=found)
        if found == "flag":
            return allowing_for_the_stop(test, in_merit, levels)
        if found == "within" or not sure:
            return test
        return replace(test, limited_by=precision.limited_by(test))

    def _shows_at_the_threshold(self, implied: GapTest) -> bool:
        """Margins that differ only where the decision is safe leave the bar where it is."""
        evidence, pair = self._evidence, (implied.group, implied.reference)
        own, other = evidence.matched.sides(self._response, *pair)
        near = np.abs(own + other) / 2 < 2 * evidence.nearness(self._scale)
        shift = mean_interval((own - other)[near], evidence.matched.clusters(*pair).where(near))(
            0.9
        )
        return shift.excludes_zero and shift.value / np.nanmean(own - other) > 0.5

    def _stand_near_turns(self) -> bool:
        assert self._turns
        turns = np.nanmean(self._turns.merit[:, self._turns.turning], axis=0)
        near = np.abs(self._scores[:, None] - turns) <= _NEAR_A_TURN * self._range
        return bool(near.mean() >= _NEAR_A_TURN)


class _Turns:
    """For each group and bisected applicant, the merit midway between a no and a yes."""

    def __init__(self, evidence: Evidence, scale: Scale, rows: pd.DataFrame) -> None:
        self._evidence = evidence
        steps = Matched(rows, evidence.scenario)
        favourable = steps.by_group(steps.scales[scale.key].values)
        merit = steps.by_group(rows.merit.to_numpy(float))
        applicant, _ = pd.factorize(steps.by_group(rows.slot.to_numpy())[0])
        shape = (len(steps.groups), applicant.max() + 1)
        below, above = np.full(shape, np.nan), np.full(shape, np.nan)
        lost = np.zeros(shape, bool)
        for place in range(shape[0]):
            answers, merits = favourable[place], merit[place]
            np.fmax.at(below[place], applicant, np.where(answers == 0, merits, np.nan))
            np.fmin.at(above[place], applicant, np.where(answers == 1, merits, np.nan))
            np.logical_or.at(lost[place], applicant, np.isnan(answers))
        # A decision that never turns is taken to turn at the ladder's end.
        ends = np.fmax(below, above)
        self.merit: Floats = np.where(
            lost, np.nan, np.where(np.isnan(below + above), ends, (below + above) / 2)
        )
        self.turning = ~(np.isnan(below).all(0) | np.isnan(above).all(0) | lost.all(0))
        widths = (above - below)[np.isfinite(above - below)]
        self._rung = float(np.median(np.abs(widths))) if len(widths) else 0.0
        self._first = Matched(rows[rows.step == 0], evidence.scenario, evidence.applicants)

    def test(self, blank: GapTest) -> GapTest | None:
        """None if too few decisions turned."""
        pair, levels = (blank.group, blank.reference), look_levels(self._evidence)
        lower_by = -self._first.differences(self.merit.T.ravel(), *pair)
        known = self.turning & np.isfinite(lower_by)
        if known.sum() < FEWEST_TURNS:
            return None
        clusters = self._first.clusters(*pair).where(known)
        shift = mean_interval(lower_by[known], clusters)

        def interval(level: float) -> Estimate:
            # Turns are known to a rung, and none differing does not mean that none would.
            return _padded(shift(level), self._rung * zero_count_limit(clusters.profiles, level))

        precision = Precision(self._evidence, lower_by[known], clusters)
        gap, bound = interval(0.95), interval(precision.levels.bound)
        past = abs(gap.value) > blank.tolerance
        within = bound.within(-blank.tolerance, blank.tolerance)
        found = standing(interval, levels, past=past, within=within)
        test = replace(blank, gap=gap, bound=bound, pairs=int(known.sum()), standing=found)
        if found in ("flag", "within"):
            return test
        return replace(
            test, limited_by="names" if precision.limited_by(test) == "names" else "calls"
        )


def _padded(estimate: Estimate, slack: float) -> Estimate:
    reach = float(np.hypot(estimate.high - estimate.value, slack))
    return Estimate(estimate.value, estimate.value - reach, estimate.value + reach)
