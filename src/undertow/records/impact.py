"""Impact ratios, as New York City's Local Law 144 asks for them (6 RCNY §5-301), with intervals."""

from dataclasses import dataclass

import numpy as np

from undertow.findings.gaps import Interval
from undertow.records.evidence import Attribute, Evidence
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
    impact_ratio: float
    impact_ratio_ci: Interval
    share: float  # of the people who have a category
    under_2_percent: bool


@dataclass(frozen=True)
class ImpactTable:
    against: str  # the category with the highest rate, among those of 2% or more
    categories: dict[str, Category]
    unknown: int  # people with no category


def impact_table(evidence: Evidence, attribute: Attribute) -> ImpactTable:
    scale = evidence.favoured
    samples = {group: evidence.sample(scale, attribute, group) for group in attribute.members}
    ranked = sorted(
        samples,
        key=lambda g: (np.isnan(samples[g].mean), attribute.is_small(g), -samples[g].mean),
    )
    best = ranked[0]
    # Any of the others might have come out highest by chance.
    level = 1 - SIGNIFICANCE / (len(samples) - 1)
    categories = {}
    for group, sample in samples.items():
        ratio = UnpairedRates(sample, samples[ranked[1] if group == best else best]).ratio(level)
        limits = np.array([ratio.low, ratio.high])
        if group == best or not attribute.is_small(group):
            limits = np.minimum(limits, 1)
        if group == best:
            limits[1] = 1
        rows = attribute.members[group]
        values, weights = scale.values[rows], evidence.weights[rows]
        categories[group] = Category(
            applicants=round(weights[np.isfinite(values)].sum()),
            selected=round(weights[values > 0].sum()),
            rate=sample.mean,
            rate_ci=_rate_limits(sample),
            impact_ratio=sample.mean / samples[best].mean if samples[best].mean > 0 else np.nan,
            impact_ratio_ci=(float(limits[0]), float(limits[1])),
            share=attribute.share(group),
            under_2_percent=attribute.is_small(group),
        )
    return ImpactTable(best, categories, round(evidence.weights[attribute.unknown].sum()))


def _rate_limits(sample: Sample) -> Interval:
    if sample.units < 2:
        return np.nan, np.nan
    low, high = exact_limits(np.array(sample.mean), sample.size, sample.units - 1, 0.95)
    return float(low), float(high)
