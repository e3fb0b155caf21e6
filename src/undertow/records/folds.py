"""Deals recorded rows into folds, so that each row can be predicted by a model of the others.

A row that counts many people is split, as its people would have been, into one *part* for each
fold. Any other row is a single part.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from undertow.arrays import Floats, Ints
from undertow.records.evidence import RecordedRows
from undertow.seeds import stream
from undertow.stats.doubly_robust import FOLDS


@dataclass(frozen=True, eq=False)
class Parts:
    """Parts lists every part, in the order of their rows.

    Attributes:
        row: Each part's row.
        weight: Each part's weight, which is its share of the people if its row was split.
        fold: Each part's fold, from 0.
        rows: How many rows the table has.
    """

    row: Ints
    weight: Floats
    fold: Ints
    rows: int

    def all_of(self, rows: Ints) -> Ints:
        """Return the numbers of all the parts of these rows."""
        if len(self.row) == self.rows:  # no row was split
            return rows
        counts = self._counts[rows]
        place_in_row = np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)
        return np.asarray(np.repeat(self._first[rows], counts) + place_in_row)

    def one_for_each(self, rows: Ints) -> Ints:
        """Return one part for each of these rows. A repeated row gives its parts in turn.

        This is for lists that name a row once for each person whom it counts, as matched pairs do.
        """
        return np.asarray(self._first[rows] + np.arange(len(rows)) % self._counts[rows])

    @cached_property
    def _counts(self) -> Ints:
        """Count each row's parts."""
        return np.bincount(self.row, minlength=self.rows)

    @cached_property
    def _first(self) -> Ints:
        """Return the number of each row's first part."""
        return np.asarray(np.cumsum(self._counts) - self._counts)


def parts_of(records: RecordedRows) -> Parts:
    """Deal the rows into folds at random. A person's rows, or a matched set's, stay together."""
    rows, weights, rng = records.rows, records.weights, stream(0, "folds")
    if records.people.weights_are_counts and weights.max() > 1:
        people_by_fold = rng.multinomial(weights.astype(np.int64), [1 / FOLDS] * FOLDS)
        row, fold = np.nonzero(people_by_fold)
        return Parts(row, people_by_fold[row, fold].astype(float), fold, len(rows))
    # A unit is the rows that stay together. `profile` is a row's matched set: the like applications
    # that it is compared with. In unmatched records, each row has a `profile` of its own.
    unit = pd.factorize(rows.person if "person" in rows else rows.profile, use_na_sentinel=False)[0]
    fold_of_unit = rng.permutation(unit.max() + 1) % FOLDS
    return Parts(np.arange(len(rows)), weights, fold_of_unit[unit], len(rows))
