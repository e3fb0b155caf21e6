"""Gaps with the controls held equal, among all rows and within segments.

The method is double machine learning (`undertow.stats.doubly_robust`). The outcome and the group
are each predicted from the controls alone, by models fitted on other *folds* of the rows. The gap
is then estimated from what those predictions leave unexplained.

The *controls* are the columns, such as income, that the user asked to hold equal. A *segment* is
the rows that meet one or two conditions on them. A *scale* is the outcome as one number for each
row, and a *design* says which rows of two groups are compared. The models that predict are the
*learners*.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from undertow.arrays import Floats, Ints
from undertow.gaps.designs.design import Design, cue_clusters
from undertow.gaps.designs.matched import MatchedDesign
from undertow.gaps.segments.screening import SegmentScreen
from undertow.outcomes.outcome import Scale
from undertow.records.evidence import CONTROL, MAX_LEVELS, RecordedRows
from undertow.records.folds import Parts, parts_of
from undertow.stats.doubly_robust import (
    FOR_GROUP,
    FOR_OUTCOME,
    AdjustedGap,
    CrossFitter,
    adjusted_gap,
    remove_levels,
    share_of_pair,
)

_FEW_VALUES = 60  # a number with no more than these may be a code, so it is also taken as labels
_MANY_LEVELS = 20  # a control with no more values is left to the learners, with no fixed effects
_FEWEST_PEOPLE_FOR_A_CODE = 8  # whole numbers that fewer people share are taken as amounts
# With fewer people for each value of a control, that value's mean in the other folds gives a row's
# own outcome away, which would shorten the interval.
_FEWEST_PEOPLE_TO_LEARN = 100


@dataclass(frozen=True)
class _Control:
    """A _Control says in which ways one control enters the model. It may enter in several.

    Attributes:
        numbers: Its values, if the learners take it as an amount.
        labels: Its codes, if the learners take it as categories.
        levels: Its codes, if each value gets a fixed effect in the final regression.
    """

    numbers: Floats | None
    labels: Ints | None
    levels: Ints | None


def _control(column: pd.Series, people: float) -> _Control:
    """Choose how a control enters the model, given the effective number of people in the table."""
    codes = pd.factorize(column, use_na_sentinel=False)[0]
    values = codes.max() + 1
    is_number = column.dtype == float
    may_be_codes = (
        is_number
        and not (column % 1 > 0).any()
        and values <= MAX_LEVELS
        and people / values >= _FEWEST_PEOPLE_FOR_A_CODE
    )
    has_own_levels = values > _MANY_LEVELS and (may_be_codes or not is_number)
    can_be_learnt = not has_own_levels or people / values >= _FEWEST_PEOPLE_TO_LEARN
    is_categories = can_be_learnt and (not is_number or values <= _FEW_VALUES)
    return _Control(
        numbers=column.to_numpy() if is_number else None,
        labels=codes if is_categories else None,
        levels=codes if has_own_levels else None,
    )


class Adjustment:
    """An Adjustment estimates gaps between people who are alike in the controls.

    It works on *parts*: a row, or the share of a row's count that falls in one fold.

    Attributes:
        segments: The segments that the controls define.
    """

    def __init__(self, records: RecordedRows) -> None:
        self._records = records
        self._people = records.people
        self._parts: Parts = parts_of(records)
        columns = {name: records.rows[CONTROL + name] for name in records.columns.controls}
        self.segments = SegmentScreen(columns, records.weights)
        people = self._people.effective_weights(records.weights).sum()
        controls = [_control(column, people) for column in columns.values()]
        self._levels = [control.levels for control in controls if control.levels is not None]
        self._fitter = CrossFitter(
            [c.numbers[self._parts.row] for c in controls if c.numbers is not None],
            [c.labels[self._parts.row] for c in controls if c.labels is not None],
            self._people.effective_weights(self._parts.weight),
            self._parts.fold,
        )
        self._expected_by_scale: dict[str, Floats] = {}
        # The groups' predicted shares are kept for the last design only, as they take much memory.
        self._last_shares: tuple[Design, dict[str, Floats]] | None = None

    def gap(
        self, design: Design, scale: Scale, group: str, reference: str, segment: str = ""
    ) -> AdjustedGap:
        """Estimate the adjusted gap between two groups, in one of `segments` or among all rows."""
        in_group, in_reference = self._sides(design, scale, group, reference, segment)
        parts = np.concatenate([in_group, in_reference])
        rows = self._parts.row[parts]
        chance_of_group = self._chance_of_group(design, group, reference, parts)
        return adjusted_gap(
            scale.values[rows],
            np.arange(len(parts)) < len(in_group),
            np.column_stack([self._expected(scale)[parts], chance_of_group]),
            weights=self._weights(design, parts),
            labels=[codes[rows] for codes in self._levels],
            clusterings=self._clusterings(design, rows, len(in_group)),
            span=1.0 if scale.is_share else 0.0,
        )

    def candidates(
        self, design: Design, scale: Scale, group: str, reference: str, tolerance: float
    ) -> list[str]:
        """List the segments whose gap is worth estimating, by a rough estimate of all at once."""
        in_group, in_reference = self._sides(design, scale, group, reference)
        if not (len(in_group) and len(in_reference)):
            return []
        parts = np.concatenate([in_group, in_reference])
        rows, weights = self._parts.row[parts], self._weights(design, parts)
        # Of the two learners' predictions, the first column is the trees'.
        chance_of_group = self._chance_of_group(design, group, reference, parts)[:, 0]
        if design.is_matched:  # every pair has one of each
            chance_of_group = np.full(len(parts), 0.5)
        is_in_group = np.arange(len(parts)) < len(in_group)
        unexplained = np.column_stack(
            [is_in_group - chance_of_group, scale.values[rows] - self._expected(scale)[parts, 0]]
        )
        remove_levels(unexplained, weights, [codes[rows] for codes in self._levels])
        of_group, of_outcome = unexplained.T
        return self.segments.candidates(rows, of_group, of_outcome, weights, tolerance)

    def _sides(
        self, design: Design, scale: Scale, group: str, reference: str, segment: str = ""
    ) -> list[Ints]:
        """Return the parts that the group is compared on, then those of the reference."""
        is_counted = np.isfinite(scale.values)
        if segment:
            is_counted &= self.segments.members(segment)
        sides = [rows[is_counted[rows]] for rows in design.rows(group, reference)]
        # A matched design lists a row once for each of its people, so each takes just one part.
        take = self._parts.one_for_each if design.is_matched else self._parts.all_of
        return [take(rows) for rows in sides]

    def _weights(self, design: Design, parts: Ints) -> Floats:
        if design.is_matched:
            return np.ones(len(parts))
        return self._people.effective_weights(self._parts.weight[parts])

    def _clusterings(self, design: Design, rows: Ints, rows_in_group: int) -> list[Ints]:
        """List the ways in which these rows, the group's first, are not independent."""
        if isinstance(design, MatchedDesign):
            clusterings = [design.applicants_of(rows)]
        else:
            clusterings = self._people.clusterings_by_person(rows)
        if self._people.cue_of_row is not None:
            cues = np.split(self._people.cue_of_row[rows], [rows_in_group])
            in_group, in_reference = (cue_clusters(side) for side in cues)
            after_the_groups = in_group.max(initial=0) + 1  # so that the sides share no code
            clusterings.append(np.concatenate([in_group, after_the_groups + in_reference]))
        return clusterings

    def _expected(self, scale: Scale) -> Floats:
        """Predict each part's value from its controls, with one column for each learner."""
        if scale.key not in self._expected_by_scale:
            values = scale.values[self._parts.row]
            self._expected_by_scale[scale.key] = self._fitter.predict(values, FOR_OUTCOME)
        return self._expected_by_scale[scale.key]

    def _chance_of_group(self, design: Design, group: str, reference: str, parts: Ints) -> Floats:
        """Predict the chance that each part is in the group, given that it is in one of the two."""
        if self._last_shares is None or self._last_shares[0] is not design:
            self._last_shares = (design, self._predicted_shares(design))
        shares = self._last_shares[1]
        return share_of_pair(shares[group][parts], shares[reference][parts])

    def _predicted_shares(self, design: Design) -> dict[str, Floats]:
        """Predict each group's share of the people who have a group and a decision."""
        group_codes = np.full(len(self._records.rows), np.nan)
        for code, rows in enumerate(design.members.values()):
            group_codes[rows] = code
        group_codes = self._records.where_decided(group_codes)[self._parts.row]
        shares = {}
        for code, group in enumerate(design.members):
            if group != design.reference:
                is_in_group = np.where(np.isnan(group_codes), np.nan, group_codes == code)
                shares[group] = self._fitter.predict(is_in_group, FOR_GROUP).astype(np.float32)
        shares[design.reference] = 1 - np.asarray(sum(shares.values()))
        return shares
