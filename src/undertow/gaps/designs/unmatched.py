"""The unmatched design, in which the groups are different people.

A *scale* has one value for each row, such as 1 for an approval. A gap on it is a group's mean minus
that of a *reference* group. A row *called for* a decision unless it was set aside, as a withdrawn
application is. A *fill* gives each side a value to stand in for its missing decisions, to see how
far those could move the gap.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from undertow.arrays import Bools, Floats, Ints
from undertow.gaps.designs.design import NO_FILL, Design, Fill, GapEstimator, is_binary
from undertow.gaps.designs.people import People
from undertow.outcomes.outcome import Scale
from undertow.stats.estimate import Estimate
from undertow.stats.samples import Sample, mean_gap
from undertow.stats.unpaired_rates import UnpairedRates


@dataclass(frozen=True)
class Summary:
    """A Summary is what is known of one group on one scale.

    Attributes:
        sample: The mean of its values, and that mean's variance.
        applicants: How many distinct people have a value.
        share_decided: Their share of all who called for a decision.
    """

    sample: Sample
    applicants: int
    share_decided: float


class UnpairedEstimator(GapEstimator):
    """An UnpairedEstimator gives the difference between two groups' means.

    Decisions, each 0 or 1, are `binary` and get exact limits. Numbers get Welch's interval.
    """

    def __init__(self, group: Summary, reference: Summary, *, binary: bool) -> None:
        self._samples = (group.sample, reference.sample)
        self._applicants = min(group.applicants, reference.applicants)
        self._is_binary = binary

    @property
    def applicants(self) -> int:
        return self._applicants

    def interval(self, level: float) -> Estimate:
        return self.rates.gap(level) if self.rates else mean_gap(*self._samples)(level)

    def rates_of(self, *, favourable: bool) -> UnpairedRates | None:
        if not self._is_binary:
            return None
        if favourable:
            return UnpairedRates(*self._samples)
        return UnpairedRates(*(replace(sample, mean=1 - sample.mean) for sample in self._samples))


class UnmatchedDesign(Design):
    """An UnmatchedDesign compares all of one group's people with all of another's.

    Args:
        members: The rows of each group.
        reference: The group that gaps are stated from.
        people: Who the rows stand for.
        set_aside: Marks the rows on which no decision was due, such as withdrawn applications.
    """

    is_matched = False

    def __init__(
        self,
        members: Mapping[str, Ints],
        reference: str,
        people: People,
        set_aside: Bools | None = None,
    ) -> None:
        super().__init__(members, reference, set_aside)
        self._people = people
        # A group is in many pairs, so its summary is kept, under the id of the scale's values.
        # Holding the values too keeps that id from passing to another array.
        self._summaries: dict[tuple[int, str, str], tuple[Summary, Floats]] = {}

    def rows(self, group: str, reference: str) -> tuple[Ints, Ints]:
        return self.members[group], self.members[reference]

    def estimator(
        self, scale: Scale, group: str, reference: str, fill: Fill = NO_FILL
    ) -> UnpairedEstimator:
        return UnpairedEstimator(
            self.summary(scale, group, fill.group),
            self.summary(scale, reference, fill.reference),
            binary=is_binary(scale),
        )

    def share_decided(self, scale: Scale, group: str, reference: str) -> float:
        return min(self.summary(scale, side).share_decided for side in (group, reference))

    def summary(self, scale: Scale, group: str, stand_in: float = np.nan) -> Summary:
        """Summarise one group on a scale, with `stand_in` for each of its missing decisions."""
        key = (id(scale.values), group, str(stand_in))  # as text, since NaN equals nothing
        if key not in self._summaries:
            self._summaries[key] = (self._summarise(scale.values, group, stand_in), scale.values)
        return self._summaries[key][0]

    def _summarise(self, all_values: Floats, group: str, stand_in: float) -> Summary:
        rows = self.members[group]
        values, weights = self._values_at(all_values, rows, stand_in), self._people.weights[rows]
        has_value = np.isfinite(values)
        called_for = weights @ self._called_for(rows)
        return Summary(
            sample=self._people.sample(values, rows),
            applicants=self._people.count(rows[has_value]),
            share_decided=float(weights @ has_value / called_for) if called_for else 1.0,
        )
