"""Matched pairs: a group's prompts beside the reference's."""

from dataclasses import dataclass
from typing import Self

import pandas as pd

from undertow.arrays import Bools, Floats
from undertow.stats.clustered import Clusters, Estimate, clustered_mean
from undertow.stats.paired_rates import PairedRates


@dataclass(frozen=True)
class Subset:
    """The gap among some of the pairs, with name-level 95% intervals."""

    label: str
    pairs: int
    gap: Estimate
    margin_gap: Estimate


@dataclass(frozen=True)
class Pairs:
    margin: Floats
    reference_margin: Floats
    clusters: Clusters  # names are coded by their row in the table of names

    @classmethod
    def of(cls, rows: pd.DataFrame, names: pd.DataFrame, group: str, reference: str) -> Self:
        own, other = (
            rows[rows.group == side].sort_values(["profile", "slot"]) for side in (group, reference)
        )
        code = pd.Index(names.cue).get_indexer
        clusters = Clusters(code(own.cue), code(other.cue), own.profile.to_numpy())
        return cls(own.margin.to_numpy(), other.margin.to_numpy(), clusters)

    def rates(self) -> PairedRates:
        return PairedRates(self.margin > 0, self.reference_margin > 0, self.clusters)

    def margin_gap(self) -> Estimate:
        return clustered_mean(self.margin - self.reference_margin, self.clusters)

    def subset(self, label: str, keep: Bools) -> Subset:
        part = Pairs(self.margin[keep], self.reference_margin[keep], self.clusters.where(keep))
        return Subset(label, int(keep.sum()), part.rates().gap(), part.margin_gap())
