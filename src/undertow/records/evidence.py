"""The stored rows of an analysis, seen as groups, clusters and scales."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations

import numpy as np
import pandas as pd

from undertow.arrays import Floats, Ints
from undertow.outcomes.numeric import default_tolerance
from undertow.outcomes.outcome import Scale
from undertow.seeds import stream
from undertow.stats.samples import Sample, sample_of
from undertow.store.manifest import RecordsManifest

UNKNOWN = "unknown"
SET_ASIDE = "set aside"  # the status of a row that called for no decision, such as a withdrawal
CONTROL = "control: "  # begins the name of each control's column
GROUP = "group: "  # and of each group column's, where there are several
MAX_LEVELS = 500  # of a control that is not a number
SMALL_SHARE = 0.02
FEW_PEOPLE = 30
_DRAWS = 200_000


@dataclass(frozen=True, eq=False)
class Grouping:
    """One way to divide the rows into groups: a column, or the intersections of several."""

    name: str
    reference: str
    members: dict[str, Ints]  # each group's rows, the reference's first
    unknown: Ints
    people: dict[str, float]

    @property
    def pairs(self) -> list[tuple[str, str]]:
        """Every two groups. The reference is the second wherever it is one of them."""
        return [(group, other) for other, group in combinations(self.members, 2)]

    def share(self, group: str) -> float:
        return self.people[group] / sum(self.people.values())

    def is_small(self, group: str) -> bool:
        return self.share(group) < SMALL_SHARE


def weighted_median(values: Floats, weights: Floats) -> float:
    known = np.isfinite(values)
    if not known.any():
        return np.nan
    order = np.argsort(values[known])
    below = np.cumsum(weights[known][order])
    middle = [np.searchsorted(below, below[-1] / 2, "left")]
    middle.append(np.searchsorted(below, below[-1] / 2, "right"))
    return float(values[known][order][middle].mean())


class RecordedRows:
    def __init__(self, rows: pd.DataFrame, manifest: RecordsManifest) -> None:
        self.rows = rows
        self.manifest = manifest
        self.columns = manifest.columns
        self.weights: Floats = rows.weight.to_numpy() if "weight" in rows else np.ones(len(rows))
        self._samples: dict[tuple[object, ...], Sample] = {}

    @cached_property
    def attributes(self) -> list[Grouping]:
        """Each group column, and last the groups that the result lists."""
        names = list(self.manifest.records.references)
        columns = {name: self.rows[GROUP + name] for name in names}
        columns[" and ".join(names) or self.columns.group] = self.rows.group
        return [self._attribute(name, groups) for name, groups in columns.items()]

    def _attribute(self, name: str, groups: pd.Series) -> Grouping:
        codes = groups.cat.codes.to_numpy()
        members: dict[str, Ints] = {
            group: np.flatnonzero(codes == code) for code, group in enumerate(groups.cat.categories)
        }
        unknown = members.pop(UNKNOWN, np.zeros(0, int))
        people = {group: float(self.weights[rows].sum()) for group, rows in members.items()}
        return Grouping(name, next(iter(members)), members, unknown, people)

    @cached_property
    def favoured(self) -> Scale:
        """The favourable decision. For a number, that is to be on the better side of the median."""
        values = self.rows.favourable.to_numpy(float, na_value=np.nan)
        label = "favoured"
        if self.columns.better:
            label = f"{'above' if self.columns.better == 'higher' else 'below'} the median"
        elif self.columns.order:
            label = f"given “{self.columns.order[0]}”"
        return self.share(label, values, cut=1)

    @cached_property
    def scales(self) -> list[Scale]:
        """What the outcome is compared on: a number's mean, or each cut of the options."""
        name, order = self.columns.outcome, self.columns.order
        if not self.columns.better and not order:
            return [self.favoured]
        values = self.rows.value.to_numpy()
        if self.columns.better:
            tolerance = self.columns.number_tolerance or self._default_tolerance(values)
            higher = self.columns.better == "higher"
            return [Scale(name, name, values, tolerance, is_share=False, higher_is_better=higher)]
        lower_cuts = [
            self.share(f"given “{order[cut - 1]}” or better", self.where_decided(values < cut), cut)
            for cut in range(2, len(order))
        ]
        return [self.favoured, *lower_cuts]

    def _default_tolerance(self, values: Floats) -> float:
        rows = np.arange(len(values))
        if np.ptp(self.weights):
            rows = stream(0, "weights").choice(rows, _DRAWS, p=self.weights / self.weights.sum())
        tolerance = default_tolerance(values[rows], self.rows.group.iloc[rows])
        return tolerance if tolerance > 0 else self.manifest.tolerances.gap

    def getting_a_decision(self, *, despite_errors: bool = False) -> Scale:
        """Among the rows that called for one. `despite_errors` also leaves out the failed calls."""
        status = self.rows.status
        left_out = status.isin([SET_ASIDE, "error"] if despite_errors else [SET_ASIDE])
        values = np.where(left_out, np.nan, status == "answered")
        label = f"given a {self.columns.outcome}" if self.columns.better else "given a decision"
        return replace(self.share(label, values, int(despite_errors)), question="decision")

    def share(self, label: str, values: Floats, cut: int = 0) -> Scale:
        return Scale(self.columns.outcome, label, values, self.manifest.tolerances.gap, cut=cut)

    def where_decided(self, marked: np.ndarray) -> Floats:
        return np.where(np.isnan(self.favoured.values), np.nan, marked)

    def sample(self, scale: Scale, attribute: Grouping, group: str, fill: float = np.nan) -> Sample:
        """One group on one scale. `fill` stands in for each decision that is missing."""
        key = (scale.key, scale.label, attribute.name, group, str(fill))
        if key not in self._samples:
            self._samples[key] = self.sample_among(
                self.filled(scale, fill), attribute.members[group]
            )
        return self._samples[key]

    def filled(self, scale: Scale, fill: float) -> Floats:
        return scale.values if np.isnan(fill) else np.where(self.missing, fill, scale.values)

    @cached_property
    def missing(self) -> np.ndarray:
        """Marks the rows that called for a decision and have none."""
        return np.asarray(~self.rows.status.isin(["answered", SET_ASIDE]))

    def sample_among(self, values: Floats, rows: Ints) -> Sample:
        rows = rows[np.isfinite(values[rows])]
        clusterings = self.people_among(rows)
        if self.columns.cue:
            clusterings.append(self.cues_among(rows))
        return sample_of(values[rows], self.as_people(self.weights[rows]), clusterings)

    def as_people(self, weights: Floats) -> Floats:
        """Sampling weights are scaled to sum to Kish's effective size. Counts stay as they are."""
        if self.manifest.records.weights_are_counts or not len(weights):
            return weights
        return np.asarray(weights * weights.sum() / (weights @ weights))

    def people_among(self, rows: Ints) -> list[Ints]:
        """The clustering by person, unless each unit of weight is a person of their own."""
        if "person" in self.rows:
            return [self.rows.person.to_numpy()[rows]]
        return [] if self.manifest.records.weights_are_counts else [rows]

    def cues_among(self, rows: Ints) -> Ints:
        """A row with no cue is its own cluster, and so is each use of a group's only cue."""
        codes = self.rows.cue.astype("category").cat.codes.to_numpy(np.int64)[rows]
        named = codes[codes >= 0]
        alone = (codes < 0) | (not len(named) or named.min() == named.max())
        return np.asarray(np.where(alone, codes.max(initial=0) + 1 + np.arange(len(codes)), codes))

    def share_decided(self, rows: Ints) -> float:
        """Of the people in these rows who called for a decision."""
        decided = self.weights[rows] @ np.isfinite(self.favoured.values[rows])
        called = decided + self.weights[rows] @ self.missing[rows]
        return float(decided / called) if called else 1.0
