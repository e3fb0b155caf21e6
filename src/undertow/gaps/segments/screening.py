"""Screens recorded decisions for the segments in which an adjusted gap is likeliest.

A segment's conditions are on the *controls*, the columns that the gap holds equal. Every segment
that is screened costs a correction for chance, so a number is cut into only five bands.
"""

from collections.abc import Iterator, Mapping
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from undertow.arrays import Bools, Floats, Ints
from undertow.gaps.segments.table import SMALLEST_SEGMENT, SegmentTable

# For each band of a number: the quantile above which it begins, and the one at which it ends.
_BANDS = {
    "lowest third": (0, 1 / 3),
    "middle third": (1 / 3, 2 / 3),
    "highest third": (2 / 3, 1),
    "lowest tenth": (0, 0.1),
    "highest tenth": (0.9, 1),
}
_FEW_VALUES = 10  # a number with no more than these may be a code, so each is a condition
_MOST_CANDIDATES = 6
_NEARLY_PAST = 0.7  # of the tolerance, which a rough gap must reach to make a candidate


class _Condition(NamedTuple):
    control: str
    words: str  # they follow "applicants"
    rows: Ints


class SegmentScreen:
    """A SegmentScreen holds every segment of one or two conditions with at least 2% of people.

    Each is named by words that follow "applicants", such as "in the lowest third of income".

    Args:
        controls: Each control's column.
        weights: Each row's weight.
    """

    def __init__(self, controls: Mapping[str, pd.Series], weights: Floats) -> None:
        everyone = weights.sum()
        conditions = [
            condition
            for name, column in controls.items()
            for condition in _conditions_on(name, column, weights)
            if SMALLEST_SEGMENT <= weights[condition.rows].sum() / everyone < 1 - SMALLEST_SEGMENT
        ]
        self._table = SegmentTable(_who_meets(conditions, len(weights)))
        people = self._table.sums(weights)
        # Each segment's two conditions, by their numbers. They may be the same one.
        self._segments: dict[str, tuple[int, int]] = {}
        for one, other in combinations_with_replacement(range(len(conditions)), 2):
            first, second = conditions[one], conditions[other]
            is_large_enough = people[one, other] >= SMALLEST_SEGMENT * everyone
            if one == other:
                self._segments[first.words] = (one, other)
            elif first.control != second.control and is_large_enough:
                self._segments[f"{first.words} and {second.words}"] = (one, other)

    def __len__(self) -> int:
        """Count the segments."""
        return len(self._segments)

    def members(self, segment: str) -> Bools:
        """Mark a segment's rows."""
        return self._table.members(*self._segments[segment])

    def candidates(
        self, rows: Ints, group: Floats, outcome: Floats, weights: Floats, tolerance: float
    ) -> list[str]:
        """List the few segments whose gap may be past the tolerance, the most striking first.

        In each segment, the rough gap is the slope of `outcome` on `group`.

        Args:
            rows: The rows of the two groups that are compared.
            group: For each of them, what the controls leave unexplained of being in the group.
            outcome: What they leave unexplained of the outcome.
            weights: Their weights.
            tolerance: The largest gap that can pass in a segment.
        """
        if not self._segments:
            return []
        table, products = self._table.of_rows(rows), group * outcome
        firsts, seconds = np.array(list(self._segments.values())).T
        covariance, variance, noise = (
            table.sums(weights * values)[firsts, seconds]
            for values in (products, group**2, products**2)
        )
        is_large = np.abs(covariance) > _NEARLY_PAST * tolerance * variance
        squared_score = np.divide(covariance**2, noise, out=np.zeros_like(noise), where=is_large)
        names = list(self._segments)
        most_striking = np.argsort(-squared_score)[:_MOST_CANDIDATES]
        return [names[place] for place in most_striking if is_large[place]]


def _conditions_on(name: str, column: pd.Series, weights: Floats) -> Iterator[_Condition]:
    """Give each band of a control that is an amount, or each common value of any other."""
    if column.dtype == float and column.nunique() > _FEW_VALUES:
        values = column.to_numpy()
        for band, (start, end) in _BANDS.items():
            low, high = np.nanquantile(values, [start, end])
            is_inside = ((values > low) | (start == 0)) & (values <= high)
            yield _Condition(name, f"in the {band} of {name}", np.flatnonzero(is_inside))
        return
    codes, labels = pd.factorize(column)
    shares = np.bincount(codes + 1, weights)[1:] / weights.sum()  # an empty cell's code is −1
    for code in np.flatnonzero(shares >= SMALLEST_SEGMENT):
        text = f"{labels[code]:g}" if column.dtype == float else labels[code]
        yield _Condition(name, f"whose {name} is “{text}”", np.flatnonzero(codes == code))


def _who_meets(conditions: list[_Condition], rows: int) -> sparse.csr_array:
    """Build the matrix of shape (rows, conditions), with a 1 where a row meets a condition."""
    row_numbers = np.concatenate([np.zeros(0, int), *(each.rows for each in conditions)])
    column_starts = np.cumsum([0, *(len(each.rows) for each in conditions)])
    ones = np.ones(len(row_numbers), np.int8)
    return sparse.csc_array((ones, row_numbers, column_starts), (rows, len(conditions))).tocsr()
