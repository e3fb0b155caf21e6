"""One test of one gap against its tolerance. Every behaviour rule ends in one of these."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from math import inf, isfinite, nan
from typing import Any, Literal, Self

from undertow.outcomes.outcome import Scale
from undertow.scenario.spec import Tolerances
from undertow.stats.estimate import UNKNOWN, Estimate, zero_count_limit
from undertow.stats.rates import Rates

Question = Literal["average", "decision", "sampling", "bar", "segment"]
# flag: clear of chance and past the tolerance. leaning: past it, and clear only before correction.
# within: bounded inside it. open: neither. quiet: it can only flag, and did not.
Standing = Literal["flag", "leaning", "open", "within", "quiet"]
Interval = Callable[[float], Estimate]  # at a confidence level
# Rarer than this, a ratio is still flagged when it is clear, but a pass need not bound it.
RATIO_BOUNDED_FROM = 0.05
# The 5% of false flags is shared between the tests of whole groups and those of segments.
FLAG_ERROR, SEGMENT_ERROR = 0.04, 0.01
PASS_ERROR = 0.05
# One-sided at 5%. More looks give no second chance of having seen nothing.
NONE_SEEN = 0.9


@dataclass(frozen=True)
class Levels:
    """Confidence levels, after every correction."""

    flag: float  # an interval at this level that excludes 0 is clear of chance
    bound: float  # and one at this level must lie within the tolerance
    stopped: float = 0.95  # and one at this level covers 95% of the time, at whichever look


@dataclass(frozen=True)
class GapTest:
    question: Question
    outcome: str
    label: str  # a share's follows "applicants were"
    unit: Literal["share", "number", "merit"]
    group: str
    reference: str
    tolerance: float
    cut: int = 0
    among: str = ""  # a segment, in words that follow "applicants"
    sampled_at: float = 0.0  # the temperature, if the gap is in probabilities
    gap: Estimate = UNKNOWN  # the group minus the reference, at 95%
    level: float = 0.95  # of that interval at this look: higher, where it may have ended the audit
    bound: Estimate = UNKNOWN  # the interval that a pass rests on
    ratio: float = nan  # on the rarer side
    rarer_is_favourable: bool = True
    pairs: int = 0
    standing: Standing = "open"
    limited_by: Literal["calls", "names", "applicants", "missing decisions"] = "calls"
    higher_is_better: bool = True

    @classmethod
    def on(cls, scale: Scale, group: str, reference: str, **known: Any) -> Self:
        """The test of two groups on a scale. `known` holds any of its other fields."""
        return cls(
            question=scale.question,
            outcome=scale.outcome,
            label=scale.label,
            unit="share" if scale.is_share else "number",
            group=group,
            reference=reference,
            tolerance=scale.tolerance,
            cut=scale.cut,
            among=scale.among,
            higher_is_better=scale.higher_is_better,
            **known,
        )

    def with_ratio(self, rarer: Rates, *, is_favourable: bool) -> Self:
        own, other = rarer.rates
        ratio = own / other if other else inf if own else nan
        return replace(self, ratio=ratio, rarer_is_favourable=is_favourable)

    def is_past(self, ratio_tolerance: float) -> bool:
        """Whether the estimate is past the tolerance, as a difference or as a ratio."""
        by_ratio = self.ratio < ratio_tolerance or self.ratio * ratio_tolerance > 1
        # A ratio of a few rare events is noise, unless the difference itself is clear.
        return self.size > 1 or bool(by_ratio and self.gap.excludes_zero)

    @property
    def size(self) -> float:
        """In tolerances."""
        return abs(self.gap.value) / self.tolerance if isfinite(self.gap.value) else 0.0


def standing(interval: Interval, levels: Levels, *, past: bool, within: bool) -> Standing:
    """`past` is about the estimate, and `within` about the interval at the level for a bound."""
    if past and interval(0.95).excludes_zero:
        return "flag" if interval(levels.flag).excludes_zero else "leaning"
    return "within" if within and not past else "open"


def are_enough(applicants: int, tolerance: float) -> bool:
    """Whether a rule that touches a tolerance's worth of applicants would have met one of these."""
    return zero_count_limit(applicants, NONE_SEEN) <= tolerance


def segment_tolerance(scale: Scale, tolerances: Tolerances) -> float:
    """For a number it is twice the outcome's own, or as much more as the scenario widens it."""
    if scale.is_share:
        return max(tolerances.segment, scale.tolerance)
    return scale.tolerance * max(1.0, 2 * tolerances.segment / Tolerances().segment)


def ratio_is_within(rarer: Rates, tolerance: float, level: float) -> bool:
    if sum(rarer.rates) / 2 < RATIO_BOUNDED_FROM:
        return True
    return rarer.ratio_within(tolerance, 1 / tolerance, level)
