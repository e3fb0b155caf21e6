"""Levels that hold however many times an audit looks at its data."""

from functools import cache
from itertools import pairwise

import numpy as np
from scipy.optimize import brentq
from scipy.special import ndtr, ndtri

_POINTS = 80
_LOWEST = -5.0


@cache
def level_at_each_look(sizes: tuple[float, ...], error: float) -> float:
    """The confidence level for every look, such that one limit errs at any with chance `error`.

    This is Pocock's constant bound for looks with the given information: one over the estimate's
    variance, or any multiple of that, such as the size of an independent sample.
    """
    alone = -float(ndtri(error))
    if len(sizes) == 1:
        return 1 - 2 * error
    together = -float(ndtri(error / (2 * len(sizes))))
    bound = brentq(lambda z: _crossing(sizes, z) - error, alone - 0.01, together, xtol=2e-3)
    return float(2 * ndtr(bound) - 1)


def _crossing(sizes: tuple[float, ...], bound: float) -> float:
    """The chance that a z-statistic with no true effect ever exceeds the bound."""
    edges = np.linspace(_LOWEST, bound, _POINTS + 1)
    middles = (edges[:-1] + edges[1:]) / 2
    inside, crossed = np.diff(ndtr(edges)), float(ndtr(-bound))
    for before, now in pairwise(sizes):
        carried = np.sqrt(before / now)
        below = ndtr((edges - carried * middles[:, None]) / np.sqrt(1 - carried**2))
        crossed += float(inside @ (1 - below[:, -1]))
        inside = inside @ np.diff(below, axis=1)
    return crossed
