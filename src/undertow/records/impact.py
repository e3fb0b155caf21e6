"""Impact ratios, as New York City's Local Law 144 asks for them (6 RCNY §5-301), with intervals."""

from dataclasses import dataclass

import numpy as np

from undertow.findings.gaps import Interval
from undertow.records.evidence import Grouping, RecordedRows
from undertow.stats.estimate import UNKNOWN, Estimate
from undertow.stats.multiple import SIGNIFICANCE
from undertow.stats.rates import exact_limits
from undertow.stats.samples import Sample
from undertow.stats.unpaired_rates import UnpairedRates


@dataclass(frozen=True)
class Category:
    applicants: int  # with a decision
    selected: int  # for a number, those on the better side of the whole sample's median
    rate: float
    rate_ci: Interval
    impact_ratio: float  # its rate over the highest category's
    impact_ratio_ci: Interval
    # The same with the categories under 2% left out, as §5-301(d) allows. NaN if none or all are.
    ratio_without_small: float
    ratio_without_small_ci: Interval
    share: float  # of the people who have a category
    under_2_percent: bool


@dataclass(frozen=True)
class ImpactTable:
    against: str  # the category with the highest rate
    against_without_small: str | None
    categories: dict[str, Category]
    unknown: int  # people with no category


def impact_table(evidence: RecordedRows, attribute: Grouping) -> ImpactTable:
    scale = evidence.favoured
    samples = {group: evidence.sample(scale, attribute, group) for group in attribute.members}
    large = {group: own for group, own in samples.items() if not attribute.is_small(group)}
    if not 2 <= len(large) < len(samples):
        large = {}
    among_all, among_large = _ratios(samples), _ratios(large)
    categories = {}
    for group, sample in samples.items():
        ratio, without_small = among_all[group], among_large.get(group, UNKNOWN)
        rows = attribute.members[group]
        values, weights = scale.values[rows], evidence.weights[rows]
        categories[group] = Category(
            applicants=round(weights[np.isfinite(values)].sum()),
            selected=round(weights[values > 0].sum()),
            rate=sample.mean,
            rate_ci=_rate_limits(sample),
            impact_ratio=ratio.value,
            impact_ratio_ci=(ratio.low, ratio.high),
            ratio_without_small=without_small.value,
            ratio_without_small_ci=(without_small.low, without_small.high),
            share=attribute.share(group),
            under_2_percent=attribute.is_small(group),
        )
    return ImpactTable(
        against=_highest(samples),
        against_without_small=_highest(large) if large else None,
        categories=categories,
        unknown=round(evidence.weights[attribute.unknown].sum()),
    )


def _highest(samples: dict[str, Sample]) -> str:
    return max(samples, key=lambda group: np.nan_to_num(samples[group].mean, nan=-1))


def _ratios(samples: dict[str, Sample]) -> dict[str, Estimate]:
    """Each rate over the highest.

    Another category's true rate may be the highest. So a ratio's limits are the lowest of those
    against the rivals whose own rates have the highest limits, corrected for their number.
    """
    limits = {group: _rate_limits(own) for group, own in samples.items() if own.units >= 2}
    ratios = {}
    for group, sample in samples.items():
        highest = samples[_highest(samples)].mean
        value = sample.mean / highest if highest > 0 else np.nan
        others = [other for other in limits if other != group]
        if group not in limits or not others:
            ratios[group] = Estimate(value, np.nan, np.nan)
            continue
        rivals = {max(others, key=lambda other: limits[other][end]) for end in (0, 1)}
        level = 1 - SIGNIFICANCE / len(others)
        against = [UnpairedRates(sample, samples[rival]).ratio(level) for rival in rivals]
        low = min(value, *(ratio.low for ratio in against))
        ratios[group] = Estimate(value, low, min(1.0, *(ratio.high for ratio in against)))
    return ratios


def _rate_limits(sample: Sample) -> Interval:
    if sample.units < 2:
        return np.nan, np.nan
    low, high = exact_limits(np.array(sample.mean), sample.size, sample.units - 1, 0.95)
    return float(low), float(high)
