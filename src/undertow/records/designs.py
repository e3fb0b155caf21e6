"""The gap between two groups on a scale, among different people or within matched sets."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from undertow.arrays import Ints
from undertow.gaps.gap import GapTest, Interval
from undertow.outcomes.outcome import Scale
from undertow.records.evidence import Grouping, RecordedRows
from undertow.seeds import stream
from undertow.stats.clustered import Clusters, mean_interval
from undertow.stats.estimate import difference
from undertow.stats.paired_rates import PairedRates
from undertow.stats.rates import Rates
from undertow.stats.samples import Sample, mean_gap
from undertow.stats.unpaired_rates import UnpairedRates

Fill = tuple[float, float]  # what stands for a missing decision: in the group, in the reference
NO_FILL = (np.nan, np.nan)
Test = TypeVar("Test", bound=GapTest)


@dataclass(frozen=True)
class Measured:
    """One gap, before any rule is applied to it."""

    interval: Interval
    units: int  # independent ones, on the smaller side
    rates: Rates | None = None  # of a share
    opposite_rates: Callable[[], Rates] | None = None

    @property
    def rarer_is_favourable(self) -> bool:
        return self.rates is None or not sum(self.rates.rates) > 1

    @cached_property
    def rarer(self) -> Rates | None:
        if self.rarer_is_favourable or self.opposite_rates is None:
            return self.rates
        return self.opposite_rates()

    def entered_in(self, test: Test) -> Test:
        """The test with this gap and, for a share, this ratio."""
        test = replace(test, gap=self.interval(0.95))
        if self.rarer is None:
            return test
        return test.with_ratio(self.rarer, is_favourable=self.rarer_is_favourable)


def between_samples(own: Sample, other: Sample, *, is_share: bool) -> Measured:
    units = min(own.units, other.units)
    if not is_share:
        return Measured(mean_gap(own, other), units)
    rates = UnpairedRates(own, other)
    opposite = [replace(side, mean=1 - side.mean) for side in (own, other)]
    return Measured(rates.gap, units, rates, lambda: UnpairedRates(*opposite))


class Unmatched:
    def __init__(self, evidence: RecordedRows, attribute: Grouping) -> None:
        self.evidence = evidence
        self.attribute = attribute

    def rows(self, group: str, reference: str) -> tuple[Ints, Ints]:
        """The rows that the two groups are compared on."""
        return self.attribute.members[group], self.attribute.members[reference]

    def gap(self, scale: Scale, group: str, reference: str, fill: Fill = NO_FILL) -> Measured:
        own = self.evidence.sample(scale, self.attribute, group, fill[0])
        other = self.evidence.sample(scale, self.attribute, reference, fill[1])
        return between_samples(own, other, is_share=scale.is_share)


@dataclass(frozen=True)
class Pairing:
    rows: tuple[Ints, Ints]  # each pair's row in the group, then in the reference
    clusters: Clusters
    sets: int  # that hold both groups
    unmatched: int  # people of the two groups who are in no such set


class MatchedSets:
    """Rows are paired within each set. Where a set is uneven, its smaller side is used again."""

    def __init__(self, evidence: RecordedRows, attribute: Grouping) -> None:
        self.evidence = evidence
        self.attribute = attribute
        self._set: Ints = evidence.rows.profile.to_numpy(int, na_value=-1) + 1  # 0 is no set
        self._people = {
            group: np.repeat(rows, evidence.weights[rows].astype(int))
            for group, rows in attribute.members.items()
        }
        count = self._set.max() + 1
        self._sizes = {
            group: np.bincount(self._set[rows], minlength=count)
            for group, rows in self._people.items()
        }
        self._last: dict[tuple[str, str], Pairing] = {}

    @cached_property
    def cluster_of_set(self) -> Ints:
        """Sets that share a person are one cluster."""
        count = self._set.max() + 1
        if "person" not in self.evidence.rows:
            return np.arange(count)
        in_set = self._set > 0
        person = self.evidence.rows.person.to_numpy()[in_set] + count
        size = person.max(initial=count) + 1
        links = coo_array((np.ones(len(person)), (self._set[in_set], person)), (size, size))
        return np.asarray(connected_components(links, directed=False)[1][:count])

    def clusters_of(self, rows: Ints) -> Ints:
        return np.asarray(self.cluster_of_set[self._set[rows]])

    def share_unmatched(self, group: str) -> float:
        """Of a group's people, those who share no set with another group."""
        own = self._sizes[group]
        matched = sum(self._sizes.values()) > own
        return float(1 - own[1:][matched[1:]].sum() / own.sum())

    def pairing(self, group: str, reference: str) -> Pairing:
        if (group, reference) not in self._last:
            self._last = {(group, reference): self._paired(group, reference)}
        return self._last[group, reference]

    def _paired(self, group: str, reference: str) -> Pairing:
        sizes = np.array([self._sizes[group], self._sizes[reference]])
        both = (sizes[0] > 0) & (sizes[1] > 0)
        both[0] = False
        length = np.where(both, sizes.max(0), 0)
        sets = np.repeat(np.arange(len(length)), length)
        turn = np.arange(len(sets)) - np.repeat(np.cumsum(length) - length, length)
        rows, names = [], []
        for side, size in zip((group, reference), sizes, strict=True):
            people = self._people[side]
            codes = self._set[people]
            # Which rows are used again must not depend on how the file was sorted.
            shuffle = stream(0, "pairs").random(len(codes)) * (sizes[0] != sizes[1])[codes]
            order = np.argsort(codes + shuffle / 2, kind="stable")
            picks = order[(np.cumsum(size) - size)[sets] + turn % size[sets]]
            rows.append(people[picks])
            names.append(self.evidence.cues_among(people)[picks])
        clusters = Clusters(names[0], names[1], self.cluster_of_set[sets])
        return Pairing((rows[0], rows[1]), clusters, int(both.sum()), int(sizes[:, ~both].sum()))

    def rows(self, group: str, reference: str) -> tuple[Ints, Ints]:
        return self.pairing(group, reference).rows

    def gap(self, scale: Scale, group: str, reference: str, fill: Fill = NO_FILL) -> Measured:
        pairing, common = self.pairing(group, reference), self.attribute.reference
        if not pairing.sets and common != reference:
            # Two groups that never meet are compared through the reference.
            first = self.gap(scale, group, common, (fill[0], np.nan))
            second = self.gap(scale, reference, common, (fill[1], np.nan))
            return Measured(
                lambda level: difference(first.interval(level), second.interval(level)),
                min(first.units, second.units),
            )
        own = self.evidence.filled(scale, fill[0])[pairing.rows[0]]
        other = self.evidence.filled(scale, fill[1])[pairing.rows[1]]
        known = np.isfinite(own) & np.isfinite(other)
        own, other, clusters = own[known], other[known], pairing.clusters.where(known)
        if not scale.is_share:
            return Measured(mean_interval(own - other, clusters), clusters.profiles)
        rates = PairedRates(own > 0, other > 0, clusters)
        return Measured(
            rates.gap, rates.units, rates, lambda: PairedRates(own == 0, other == 0, clusters)
        )


Design = Unmatched | MatchedSets


def design_of(evidence: RecordedRows, attribute: Grouping) -> Design:
    return (MatchedSets if evidence.columns.match else Unmatched)(evidence, attribute)
