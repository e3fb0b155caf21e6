"""Corrections for testing more than one thing."""

from collections.abc import Sequence

import numpy as np

from undertow.arrays import Floats

SIGNIFICANCE = 0.05


def holm(p_values: Sequence[float]) -> list[float]:
    p = np.asarray(p_values)
    order = np.argsort(p)
    adjusted = np.minimum(1, np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1)))
    return [float(value) for value in adjusted[np.argsort(order)]]


def max_statistic_p(observed: Floats, null: Floats) -> Floats:
    """Two-sided p for each of (tests,) statistics, against (draws, tests) under the null.

    Each is compared with every draw's own largest, which corrects over the tests. Tests are put on
    one scale first, by a rule that treats the observed row like any draw.
    """
    sizes = np.abs(np.vstack([observed, null]))
    scale = np.sqrt((sizes**2).mean(0))
    sizes = np.divide(sizes, scale, out=np.zeros_like(sizes), where=scale > 0)
    p: Floats = (sizes.max(1)[:, None] >= sizes[0]).mean(0)
    return p
