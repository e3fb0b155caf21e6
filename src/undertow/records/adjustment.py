"""Gaps with the controls held equal: among all rows, and within segments."""

import numpy as np
import pandas as pd

from undertow.arrays import Floats, Ints
from undertow.outcomes.outcome import Scale
from undertow.records.designs import Design, MatchedSets
from undertow.records.evidence import CONTROL, MAX_LEVELS, Grouping, RecordedRows
from undertow.records.segments import RecordedSegments
from undertow.seeds import stream
from undertow.stats.adjusted import adjusted_gaps, bands_of, dummies_of
from undertow.stats.doubly_robust import (
    FOLDS,
    FOR_GROUP,
    FOR_OUTCOME,
    AdjustedGap,
    CrossFitter,
    adjusted_gap,
    remove_levels,
    share_of_pair,
)
from undertow.stats.estimate import Estimate

_FEW_VALUES = 60  # a number with no more than these may be a code, so it is also taken as labels
_MANY_LEVELS = 20  # the trees find each level of a control that has no more
_PEOPLE_A_CODE = 8  # whole numbers that fewer people share are taken as amounts
# With fewer, a level's mean in the other folds gives a row's own away, which shortens the interval.
_PEOPLE_TO_LEARN = 100


class Adjustment:
    """The learners work on parts: a row, or the share of a row's count that falls in one fold."""

    def __init__(self, evidence: RecordedRows) -> None:
        self.evidence = evidence
        controls = {name: evidence.rows[CONTROL + name] for name in evidence.columns.controls}
        self.segments = RecordedSegments(controls, evidence.weights)
        self._row, self._weights, fold = _parts(evidence)
        self._first_part = np.searchsorted(self._row, np.arange(len(evidence.rows) + 1))
        people = evidence.as_people(evidence.weights).sum()
        numbers, labels = [], []
        self._many_levels = []
        for column in controls.values():
            codes = pd.factorize(column, use_na_sentinel=False)[0]
            if column.dtype == float:
                numbers.append(column.to_numpy()[self._row])
            levels = codes.max() + 1
            people_a_level = people / levels
            is_label = column.dtype != float
            is_whole = not is_label and not (column % 1 > 0).any()
            may_be_codes = is_whole and levels <= MAX_LEVELS and people_a_level >= _PEOPLE_A_CODE
            has_own_levels = levels > _MANY_LEVELS and (is_label or may_be_codes)
            if has_own_levels:
                self._many_levels.append(codes)
            is_learnt = not has_own_levels or people_a_level >= _PEOPLE_TO_LEARN
            if is_learnt and (is_label or levels <= _FEW_VALUES):
                labels.append(codes[self._row])
        self._fitter = CrossFitter(numbers, labels, evidence.as_people(self._weights), fold)
        self._outcomes: dict[str, Floats] = {}
        self._shares: dict[str, dict[str, Floats]] = {}

    def gap(
        self, design: Design, scale: Scale, group: str, reference: str, among: str = ""
    ) -> AdjustedGap:
        """`among` is one of the `segments`, or empty for all rows."""
        evidence, sides = self.evidence, self._sides(design, scale, group, reference, among)
        parts = np.concatenate(sides)
        rows = self._row[parts]
        clusterings = evidence.people_among(rows)
        if isinstance(design, MatchedSets):
            clusterings = [design.clusters_of(rows)]
        if evidence.columns.cue:
            own, other = (evidence.cues_among(self._row[side]) for side in sides)
            clusterings.append(np.concatenate([own, other + own.max(initial=0) + 1]))
        chance = self._chance(design.attribute, group, reference, parts)
        return adjusted_gap(
            scale.values[rows],
            np.arange(len(parts)) < len(sides[0]),
            np.column_stack([self._expected(scale)[parts], chance]),
            weights=self._people(design, parts),
            labels=[codes[rows] for codes in self._many_levels],
            clusterings=clusterings,
            span=1.0 if scale.is_share else 0.0,
        )

    def leads(
        self, design: Design, scale: Scale, group: str, reference: str, tolerance: float
    ) -> list[str]:
        """The segments whose gap is worth finding, by a rough estimate of all of them at once."""
        sides = self._sides(design, scale, group, reference)
        if not all(map(len, sides)):
            return []
        parts = np.concatenate(sides)
        rows, weights = self._row[parts], self._people(design, parts)
        in_group = np.arange(len(parts)) < len(sides[0])
        chance = self._chance(design.attribute, group, reference, parts)[:, 0]
        if isinstance(design, MatchedSets):
            chance = np.full(len(parts), 0.5)
        left = np.column_stack(
            [in_group - chance, scale.values[rows] - self._expected(scale)[parts, 0]]
        )
        remove_levels(left, weights, [codes[rows] for codes in self._many_levels])
        return self.segments.leads(rows, left[:, 0], left[:, 1], weights, tolerance)

    def _sides(
        self, design: Design, scale: Scale, group: str, reference: str, among: str = ""
    ) -> list[Ints]:
        """The parts that the group is compared on, and those of the reference."""
        counted = np.isfinite(scale.values)
        if among:
            counted &= self.segments.holds(among)
        sides = [rows[counted[rows]] for rows in design.rows(group, reference)]
        # A pairing lists each person, so a row of counts takes its parts in turn.
        parts_of = self._one_part_each if isinstance(design, MatchedSets) else self._parts_of
        return list(map(parts_of, sides))

    def _people(self, design: Design, parts: Ints) -> Floats:
        if isinstance(design, MatchedSets):
            return np.ones(len(parts))
        return self.evidence.as_people(self._weights[parts])

    def _chance(self, attribute: Grouping, group: str, reference: str, parts: Ints) -> Floats:
        shares = self._group_shares(attribute)
        return share_of_pair(shares[group][parts], shares[reference][parts])

    def _parts_of(self, rows: Ints) -> Ints:
        if len(self._row) == len(self.evidence.rows):
            return rows
        first, counts = self._first_part[rows], np.diff(self._first_part)[rows]
        offsets = np.repeat(first - np.cumsum(counts) + counts, counts)
        return np.asarray(offsets + np.arange(counts.sum()))

    def _one_part_each(self, rows: Ints) -> Ints:
        counts = np.diff(self._first_part)[rows]
        return np.asarray(self._first_part[rows] + np.arange(len(rows)) % counts)

    def _expected(self, scale: Scale) -> Floats:
        if scale.key not in self._outcomes:
            self._outcomes[scale.key] = self._fitter.predict(scale.values[self._row], FOR_OUTCOME)
        return self._outcomes[scale.key]

    def _group_shares(self, attribute: Grouping) -> dict[str, Floats]:
        """Each group's predicted share of the people who have a group and a decision."""
        if attribute.name not in self._shares:
            codes = np.full(len(self.evidence.rows), np.nan)
            for code, rows in enumerate(attribute.members.values()):
                codes[rows] = code
            codes = self.evidence.where_decided(codes)[self._row]
            shares = {}
            for code, group in list(enumerate(attribute.members))[1:]:
                target = np.where(np.isnan(codes), np.nan, codes == code)
                shares[group] = self._fitter.predict(target, FOR_GROUP).astype(np.float32)
            shares[attribute.reference] = 1 - np.asarray(sum(shares.values()))
            self._shares = {attribute.name: shares}
        return self._shares[attribute.name]


def _parts(evidence: RecordedRows) -> tuple[Ints, Floats, Ints]:
    """Each part's row, weight and fold. A person's rows stay together, and so do a set's."""
    rows, weights, rng = evidence.rows, evidence.weights, stream(0, "folds")
    if evidence.manifest.records.weights_are_counts and weights.max() > 1:
        split = rng.multinomial(weights.astype(np.int64), [1 / FOLDS] * FOLDS)
        row, fold = np.nonzero(split)
        return row, split[row, fold].astype(float), fold
    together = rows.person if "person" in rows else rows.profile
    codes = pd.factorize(together, use_na_sentinel=False)[0]
    return np.arange(len(rows)), weights, (rng.permutation(codes.max() + 1) % FOLDS)[codes]


def linear_gaps(evidence: RecordedRows) -> dict[str, Estimate]:
    """Each group's adjusted gap from the reference, as a run folder of release 0.1 states it."""
    members = evidence.attributes[-1].members
    sides = [rows[np.isfinite(evidence.favoured.values[rows])] for rows in members.values()]
    rows = evidence.rows.iloc[np.concatenate(sides)]
    if rows.empty:
        return {}
    controls = [
        bands_of(column.to_numpy())
        if column.dtype == float and column.notna().any()
        else dummies_of(pd.factorize(column, use_na_sentinel=False)[0])
        for column in (rows[CONTROL + name] for name in evidence.columns.controls)
    ]
    group = np.repeat(np.arange(len(sides)), list(map(len, sides)))
    cues = np.concatenate([evidence.cues_among(side) for side in sides]) * len(sides) + group
    clusterings = [pd.factorize(cues)[0]]
    if evidence.columns.match:
        clusterings.append(pd.factorize(rows.profile, use_na_sentinel=False)[0])
    gaps = adjusted_gaps(rows.favourable.to_numpy(float), group, controls, clusterings)
    return {list(members)[place]: gap for place, gap in gaps.items()}
