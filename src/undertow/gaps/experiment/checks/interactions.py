"""Does one attribute's gap depend on another? A gap for Black women alone does."""

from dataclasses import dataclass
from functools import partial
from itertools import combinations, product

import numpy as np

from undertow.gaps.experiment.experiment import Evidence
from undertow.gaps.experiment.precision import look_levels
from undertow.gaps.gap import GapTest, Interval, Standing, standing
from undertow.gaps.whole_groups import MatchedGap
from undertow.outcomes.outcome import Scale
from undertow.stats.clustered import count_mean, mean_interval
from undertow.stats.estimate import Estimate, difference


@dataclass(frozen=True)
class Interaction:
    """The gap between two groups, within each of two groups of another attribute."""

    attribute: str  # the other one
    within: tuple[str, str]
    tests: tuple[GapTest, GapTest]  # the wider gap first
    difference: Estimate
    standing: Standing


def interactions(evidence: Evidence) -> list[Interaction]:
    scenario = evidence.scenario
    scales = [scale for scale in evidence.scales.values() if not scale.among]
    return [
        _interaction(evidence, name, within, scale, pair)
        for name, other in scenario.attributes.items()
        if name != scenario.attribute
        for within, scale, pair in product(combinations(other.groups, 2), scales, evidence.pairs)
    ]


def _interaction(
    evidence: Evidence, attribute: str, within: tuple[str, str], scale: Scale, pair: tuple[str, str]
) -> Interaction:
    matched, levels = evidence.matched, look_levels(evidence)
    gaps = {trait: MatchedGap(matched, scale, *pair, evidence.having[trait]) for trait in within}
    tests = {trait: gap.test(evidence.temperature) for trait, gap in gaps.items()}
    wider, other = sorted(within, key=lambda trait: -tests[trait].size)

    sides = [_by_stratum(evidence, gaps[trait]) for trait in (wider, other)]

    def interval(level: float) -> Estimate:
        return difference(*(side(level) for side in sides))

    found = standing(
        interval,
        levels,
        past=abs(interval(0.95).value) > scale.tolerance,
        within=interval(levels.bound).within(-scale.tolerance, scale.tolerance),
    )
    shown = interval(levels.stopped if found == "flag" else 0.95)
    return Interaction(attribute, (wider, other), (tests[wider], tests[other]), shown, found)


def _by_stratum(evidence: Evidence, gap: MatchedGap) -> Interval:
    """The strata are fixed by the design, so what differs between them is no part of the error."""
    if not gap.known.any():
        return gap.interval
    traits = np.array(list(evidence.having.values()))[:, gap.keep][:, gap.known]
    stratum = np.unique(traits, axis=1, return_inverse=True)[1]
    means = np.bincount(stratum, gap.differences) / np.bincount(stratum)
    levelled = gap.differences - means[stratum] + gap.differences.mean()
    if gap.is_counted:
        return partial(count_mean, levelled, gap.clusters)
    return mean_interval(levelled, gap.clusters)
