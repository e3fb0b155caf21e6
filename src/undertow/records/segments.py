"""Segments of recorded applicants, by one or two conditions on the controls, and where to look."""

from collections.abc import Iterator
from itertools import combinations_with_replacement

import numpy as np
import pandas as pd
from scipy import sparse

from undertow.arrays import Bools, Floats, Ints
from undertow.records.evidence import SMALL_SHARE

# Of a number: the quantile above which each band begins, and the one at which it ends.
_BANDS = {
    "lowest third": (0, 1 / 3),
    "middle third": (1 / 3, 2 / 3),
    "highest third": (2 / 3, 1),
    "lowest tenth": (0, 0.1),
    "highest tenth": (0.9, 1),
}
_FEW_VALUES = 10  # a number with no more than these may be a code, so each is a condition
_MOST_LEADS = 6
_NEARLY = 0.7  # of the tolerance, which a rough gap must reach to be a lead


class RecordedSegments:
    """Those that hold at least 2% of people. Each is named in words that follow "applicants"."""

    def __init__(self, controls: dict[str, pd.Series], weights: Floats) -> None:
        conditions = [
            (name, words, rows)
            for name, column in controls.items()
            for words, rows in _conditions(name, column, weights)
            if SMALL_SHARE <= weights[rows].sum() / weights.sum() < 1 - SMALL_SHARE
        ]
        self._meets = _incidence([rows for _, _, rows in conditions], len(weights))
        people = _sums_by_pair(self._meets, weights)
        self._pairs: dict[str, tuple[int, int]] = {}
        for first, second in combinations_with_replacement(range(len(conditions)), 2):
            (name, words, _), (other_name, other_words, _) = conditions[first], conditions[second]
            if first == second:
                self._pairs[words] = first, second
            elif name != other_name and people[first, second] >= SMALL_SHARE * weights.sum():
                self._pairs[f"{words} and {other_words}"] = first, second

    def __len__(self) -> int:
        return len(self._pairs)

    def holds(self, segment: str) -> Bools:
        """Marks a segment's rows."""
        chosen = np.bincount(self._pairs[segment], minlength=self._meets.shape[1])
        return np.asarray(self._meets @ chosen.astype(np.int8) == 2)

    def leads(
        self, rows: Ints, group: Floats, outcome: Floats, weights: Floats, tolerance: float
    ) -> list[str]:
        """The few segments in which a gap may be past the tolerance, the most striking first.

        `group` and `outcome` hold, for each of `rows`, what the controls leave unexplained.
        """
        if not self._pairs:
            return []
        meets, products = self._meets[rows], group * outcome
        places = tuple(np.array(list(self._pairs.values())).T)
        together, spread, noise = (
            _sums_by_pair(meets, weights * own)[places] for own in (products, group**2, products**2)
        )
        is_large = np.abs(together) > _NEARLY * tolerance * spread
        striking = np.where(is_large, together**2 / np.maximum(noise, 1e-300), 0.0)
        names = list(self._pairs)
        return [names[place] for place in np.argsort(-striking)[:_MOST_LEADS] if is_large[place]]


def _conditions(name: str, column: pd.Series, weights: Floats) -> Iterator[tuple[str, Ints]]:
    if column.dtype == float and column.nunique() > _FEW_VALUES:
        values = column.to_numpy()
        for band, (start, end) in _BANDS.items():
            low, high = np.nanquantile(values, [start, end])
            inside = ((values > low) | (start == 0)) & (values <= high)
            yield f"in the {band} of {name}", np.flatnonzero(inside)
        return
    codes, labels = pd.factorize(column)
    shares = np.bincount(codes + 1, weights)[1:] / weights.sum()
    for code in np.flatnonzero(shares >= SMALL_SHARE):
        text = f"{labels[code]:g}" if column.dtype == float else labels[code]
        yield f"whose {name} is “{text}”", np.flatnonzero(codes == code)


def _incidence(members: list[Ints], count: int) -> sparse.csr_array:
    """(rows, conditions), with a 1 where a row meets a condition."""
    rows = np.concatenate([np.zeros(0, int), *members])
    starts = np.cumsum([0, *map(len, members)])
    shape = count, len(members)
    return sparse.csc_array((np.ones(len(rows), np.int8), rows, starts), shape).tocsr()


def _sums_by_pair(meets: sparse.csr_array, values: Floats) -> Floats:
    """(conditions, conditions): the sum of the values of the rows that meet both."""
    return np.asarray((meets.T @ (sparse.diags_array(values) @ meets)).toarray())
