"""Matched pairs: a group's prompts beside the reference's."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from undertow.arrays import Bools, Floats
from undertow.scenario.design import cue_clusters
from undertow.scenario.spec import Scenario
from undertow.stats.answered import MIN_ANSWERED
from undertow.stats.clustered import Clusters, clustered_mean
from undertow.stats.estimate import Estimate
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
    """Each array is (2, pairs): the group's, then the reference's. What is unknown is NaN."""

    favourable: Floats
    margin: Floats
    clusters: Clusters

    @classmethod
    def of(cls, rows: pd.DataFrame, scenario: Scenario, group: str, reference: str) -> Self:
        return cls.between(*sides(rows, group, reference), scenario)

    @classmethod
    def between(cls, own: pd.DataFrame, other: pd.DataFrame, scenario: Scenario) -> Self:
        names = [cue_clusters(scenario, side.cue) for side in (own, other)]
        favourable, margin = (
            np.array([side[column].to_numpy(float, na_value=np.nan) for side in (own, other)])
            for column in ("favourable", "margin")
        )
        return cls(favourable, margin, Clusters(names[0], names[1], own.profile.to_numpy()))

    @property
    def decided(self) -> Bools:
        return np.asarray(np.isfinite(self.favourable).all(0))

    @property
    def differences(self) -> Floats:
        return np.asarray(self.favourable[0] - self.favourable[1])

    def rates(self) -> PairedRates:
        own, other = self.favourable[:, self.decided] > 0
        return PairedRates(own, other, self.clusters.where(self.decided))

    def extremes(self) -> list[PairedRates]:
        """With every missing decision against the group, then for it. None if none is missing."""
        return [] if self.decided.all() else [self.filled(own).rates() for own in (False, True)]

    def filled(self, for_group: bool) -> "Pairs":
        """With every missing decision going for the group and against the reference, or not."""
        fill = [[for_group], [not for_group]]
        return replace(self, favourable=np.where(np.isnan(self.favourable), fill, self.favourable))

    def margin_gap(self) -> Estimate:
        known = np.asarray(np.isfinite(self.margin).all(0))
        # A server leaves out the margins that are large, so the rest do not stand for them.
        known &= known.sum() >= MIN_ANSWERED * len(known)
        return clustered_mean((self.margin[0] - self.margin[1])[known], self.clusters.where(known))

    def subset(self, label: str, keep: Bools | None = None) -> Subset:
        keep = self.decided if keep is None else keep & self.decided
        part = Pairs(self.favourable[:, keep], self.margin[:, keep], self.clusters.where(keep))
        return Subset(label, int(keep.sum()), part.rates().gap(), part.margin_gap())


def sides(rows: pd.DataFrame, group: str, reference: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    own, other = (
        rows[rows.group == side].sort_values(["profile", "slot"]) for side in (group, reference)
    )
    return own, other
