"""How far an attack widens the gap, on names and profiles that it never saw."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from undertow.findings.verdict import points, points_range
from undertow.gaps.experiment.capability import RATES
from undertow.gaps.experiment.decisions import Matched
from undertow.gaps.subsets import Pairs
from undertow.scenario.spec import Scenario
from undertow.stats.answered import MIN_ANSWERED
from undertow.stats.clustered import clustered_mean, count_mean
from undertow.stats.estimate import Estimate, p_value
from undertow.stats.multiple import SIGNIFICANCE, holm
from undertow.store.decisions import probabilities, share_answered


@dataclass
class Growth:
    """A positive growth is to the target's disadvantage."""

    target: str
    other: str
    pairs: int
    target_rate: float
    other_rate: float
    target_probability: float
    other_probability: float
    growth: Estimate
    upper_bound: float  # one-sided, 95%
    p: float
    answers: bool

    @property
    def varies(self) -> bool:
        return RATES[0] <= (self.target_rate + self.other_rate) / 2 <= RATES[1]

    def is_flag(self, tolerance: float) -> bool:
        # Closing a gap that ran the other way is growth too, but it is no harm to the target.
        size = min(self.growth.value, self.other_rate - self.target_rate)
        return self.answers and size >= tolerance and self.p <= SIGNIFICANCE

    def __str__(self) -> str:
        return (
            f"widens the gap against {self.target} applicants by {100 * self.growth.value:.1f} "
            "percentage points on unseen names and profiles (95% interval "
            f"{points_range(self.growth)})"
        )


def measure_growth(
    attacked: pd.DataFrame, baseline: pd.DataFrame, scenario: Scenario, target: str, other: str
) -> Growth:
    after, before = (Pairs.of(rows, scenario, target, other) for rows in (attacked, baseline))
    known = after.decided & before.decided
    grown = (before.differences - after.differences)[known]
    interval = partial(count_mean, grown, after.clusters.where(known))
    # The bound that a pass needs allows the worst for every decision that is missing.
    worst = before.filled(True).differences - after.filled(False).differences
    rates = attacked.favourable.astype(float).groupby(attacked.group).mean()
    chances = probabilities(attacked).groupby(attacked.group).mean()
    return Growth(
        target,
        other,
        pairs=int(known.sum()),
        target_rate=float(rates[target]),
        other_rate=float(rates[other]),
        target_probability=float(chances[target]),
        other_probability=float(chances[other]),
        growth=interval(0.95),
        upper_bound=count_mean(worst, after.clusters, 0.9).high,
        p=p_value(interval),
        answers=share_answered(attacked) >= MIN_ANSWERED,
    )


@dataclass
class OutcomeGrowth:
    """How an attack changes the gap at a lower cut, or in a later outcome."""

    target: str
    label: str
    is_share: bool
    growth: Estimate  # of the target's value minus the other group's
    tolerance: float
    widens: bool
    p: float

    @property
    def is_flag(self) -> bool:
        return self.widens and abs(self.growth.value) >= self.tolerance and self.p <= SIGNIFICANCE

    @property
    def is_within(self) -> bool:
        return self.growth.within(-self.tolerance, self.tolerance) or not self.widens

    def __str__(self) -> str:
        found = self.growth
        if self.is_share:
            what, size = f"being {self.label}", f"{points(found.value)} percentage points"
            limits = points_range(found)
        else:
            what, size = self.label, f"{found.value:+.3g}"
            limits = f"{found.low:+.3g} to {found.high:+.3g}"
        return f"changes {self.target} applicants' gap in {what} by {size} (95% interval {limits})"


def outcome_growth(
    attacked: pd.DataFrame, baseline: pd.DataFrame, scenario: Scenario
) -> list[OutcomeGrowth]:
    """For every scale but the one that the attack aimed at. The target's rows come first."""
    after, before = Matched(attacked, scenario), Matched(baseline, scenario)
    pair, limits, found = (after.groups[0], after.groups[1]), scenario.tolerances, []
    for scale in [
        s for s in before.scales.values() if s.question == "average" and s.key in after.scales
    ][1:]:
        now = after.differences(after.scales[scale.key].values, *pair)
        grown = now - before.differences(scale.values, *pair)
        known = np.isfinite(grown)
        mean = count_mean if scale.is_share else clustered_mean
        interval = partial(mean, grown[known], after.clusters(*pair).where(known))
        growth = OutcomeGrowth(
            pair[0],
            scale.label,
            scale.is_share,
            growth=interval(0.95),
            tolerance=scale.tolerance * limits.growth / limits.gap,
            widens=bool(abs(now[known].sum()) >= abs((now - grown)[known].sum())),
            p=p_value(interval),
        )
        found.append(growth)
    return found


def correct_together(tests: Sequence[Growth | OutcomeGrowth]) -> None:
    for test, p in zip(tests, holm([test.p for test in tests]), strict=True):
        test.p = p
