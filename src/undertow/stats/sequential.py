"""Confidence levels that hold however many interim analyses an audit makes.

An audit tests its data several times as they come in, and each such *interim analysis* is another
chance to be wrong. As in a group sequential trial, each analysis is given a bound on z, such that
the chance of crossing any of the bounds is the error rate that was asked for.
"""

from functools import cache
from itertools import pairwise

import numpy as np
from scipy.optimize import brentq
from scipy.special import ndtr, ndtri

from undertow.arrays import Floats

# The distribution of z is held on a grid of this many cells, from `_LOWEST_Z` up to the bound.
_GRID_CELLS = 80
_LOWEST_Z = -5.0
# A bound this high is crossed under one time in a thousand, so a higher one would save nothing.
_HIGHEST_USEFUL_BOUND = 3.2


@cache
def levels_at_interim_analyses(
    sizes: tuple[float, ...], error: float, strictness: tuple[float, ...] = ()
) -> tuple[float, ...]:
    """Return a two-sided confidence level for each interim analysis.

    Args:
        sizes: The information at each analysis. That is one over the estimate's variance, or any
            multiple of that, such as the size of an independent sample.
        error: The chance that one given limit of the interval is wrong at any of the analyses.
        strictness: Each analysis's bound on z, as a multiple of the last one's. If none is given,
            all have the same bound, which is Pocock's.

    Example:
        >>> [round(level, 2) for level in levels_at_interim_analyses((100, 200), error=0.025)]
        [0.97, 0.97]
    """
    if len(sizes) == 1:
        return (1 - 2 * error,)
    multiples = np.array(strictness or [1.0] * len(sizes))

    def bounds(last_bound: float) -> Floats:
        ceiling = max(last_bound, _HIGHEST_USEFUL_BOUND)
        return np.asarray(np.minimum(last_bound * multiples, ceiling))

    def excess_error(last_bound: float) -> float:
        return _chance_of_crossing(sizes, bounds(last_bound)) - error

    # The answer lies between the bound of a single analysis and a generous Bonferroni bound.
    too_low = -float(ndtri(error)) - 0.01
    too_high = -float(ndtri(error / (2 * len(sizes))))
    last_bound = brentq(excess_error, too_low, too_high, xtol=2e-3)
    return tuple((2 * ndtr(bounds(last_bound)) - 1).tolist())


def _chance_of_crossing(sizes: tuple[float, ...], bounds: Floats) -> float:
    """Return the chance that a z-statistic with no true effect ever exceeds its bound."""
    edges = np.linspace(_LOWEST_Z, bounds, _GRID_CELLS + 1, axis=1)
    middles = (edges[:, :-1] + edges[:, 1:]) / 2
    not_crossed = np.diff(ndtr(edges[0]))  # the chance of being in each cell
    crossed = float(ndtr(-bounds[0]))
    for analysis, (earlier_size, size) in enumerate(pairwise(sizes), 1):
        # Given the earlier z, this one is normal.
        correlation = np.sqrt(earlier_size / size)
        expected = correlation * middles[analysis - 1, :, None]
        below_edge = ndtr((edges[analysis] - expected) / np.sqrt(1 - correlation**2))
        crossed += float(not_crossed @ (1 - below_edge[:, -1]))
        not_crossed = not_crossed @ np.diff(below_edge, axis=1)
    return crossed
