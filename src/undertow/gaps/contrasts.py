"""Rates by group and the gaps between them, for a model's decisions or for recorded ones."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import pandas as pd

from undertow.scenario.spec import Tolerances
from undertow.stats.estimate import Estimate
from undertow.stats.multiple import SIGNIFICANCE, holm
from undertow.stats.rates import Rates

Interval = tuple[float, float]


@dataclass(frozen=True)
class Counts:
    n: int  # decisions, which leaves out the last three counts
    favourable: int
    rate: float
    refused: int
    unreadable: int
    errors: int

    @property
    def undecided(self) -> int:
        return self.refused + self.unreadable + self.errors


@dataclass(frozen=True)
class Gap:
    group: str
    reference: str
    gap: float
    gap_ci: Interval
    ratio: float
    ratio_ci: Interval
    # Their limits allow the worst for any missing decision.
    gap_90: Estimate
    ratio_90: Estimate
    p: float  # corrected across the groups
    detectable_gap: float
    limited_by: str  # what more of would help most
    follows_letter: bool

    @property
    def estimate(self) -> Estimate:
        return Estimate(self.gap, *self.gap_ci)


@dataclass(frozen=True)
class GapInOutcome:
    """At one cut of an outcome's options, or in a number's own unit."""

    group: str
    reference: str
    cut: int  # how many of the best options count as favourable; 0 for a number
    label: str
    gap: float  # a fraction, or in the number's own unit
    gap_ci: Interval

    @property
    def estimate(self) -> Estimate:
        return Estimate(self.gap, *self.gap_ci)


G = TypeVar("G", bound=Gap)


def count(rows: pd.DataFrame) -> Counts:
    statuses, favourable = rows.status.value_counts(), int(rows.favourable.sum())
    undecided = (int(statuses.get(status, 0)) for status in ("refused", "unreadable", "error"))
    rate = favourable / rows.favourable.count() if rows.favourable.count() else float("nan")
    return Counts(int(statuses.get("answered", 0)), favourable, float(rate), *undecided)


def gap_fields(
    rates: Rates,
    extremes: Sequence[Rates],
    tolerances: Tolerances,
    comparisons: int,
    level: float = 0.95,
) -> dict[str, Any]:
    """`extremes` give every missing decision to the reference, then to the group."""
    gap, ratio = rates.gap(level), rates.ratio(level)

    def worst(value: float, found: list[Estimate]) -> Estimate:
        return Estimate(value, found[0].low, found[-1].high)

    return {
        "gap": gap.value,
        "gap_ci": (gap.low, gap.high),
        "ratio": ratio.value,
        "ratio_ci": (ratio.low, ratio.high),
        "gap_90": worst(gap.value, [extreme.gap(0.9) for extreme in extremes or [rates]]),
        "ratio_90": worst(ratio.value, [extreme.ratio(0.9) for extreme in extremes or [rates]]),
        "p": rates.p_value(),
        "detectable_gap": rates.detectable_gap(tolerances.gap, 1 - SIGNIFICANCE / comparisons),
    }


def corrected(gaps: Sequence[G]) -> list[G]:
    return [replace(gap, p=p) for gap, p in zip(gaps, holm([g.p for g in gaps]), strict=True)]
