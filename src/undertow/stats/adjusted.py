"""Gaps adjusted for other columns, by a linear probability model with cluster-robust errors.

Run folders of release 0.1 hold this estimate. New ones use `doubly_robust`.
"""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from undertow.arrays import Floats, Ints
from undertow.stats.clustered import count_clusters
from undertow.stats.estimate import UNKNOWN, Estimate, t_quantile, zero_count_limit

_BANDS = 20
_CHUNK = 20_000


def dummies_of(codes: Ints) -> sparse.csr_array:
    return sparse.csr_array((np.ones(len(codes)), (np.arange(len(codes)), codes)))


def bands_of(values: Floats) -> sparse.csr_array:
    """A level and a slope in each band of a number, so that a threshold in it is followed too."""
    known = np.isfinite(values)
    count = int(np.clip(known.sum() // 50, 1, _BANDS))
    edges = np.unique(np.quantile(values[known], np.arange(1, count) / count, method="lower"))
    band = np.where(known, 1 + np.searchsorted(edges, values), 0)
    levels, filled = dummies_of(band), np.where(known, values, 0.0)
    sizes = np.maximum(1, np.bincount(band))
    centred = filled - (np.bincount(band, filled) / sizes)[band]
    spread = np.sqrt(np.bincount(band, centred**2) / sizes)[band]
    varies = spread > 1e-9 * np.abs(filled).max()
    slopes = np.divide(centred, spread, out=np.zeros_like(centred), where=varies)
    return sparse.hstack([levels, levels.multiply(slopes[:, None])], format="csr")


def adjusted_gaps(
    outcome: Floats, group: Ints, controls: Sequence[sparse.csr_array], clusters: Sequence[Ints]
) -> dict[int, Estimate]:
    """Each group against group 0, at 95%. NaN where the controls alone tell the group apart.

    The error is the largest of the HC3 error and those clustered by each of `clusters`.
    """
    groups = int(group.max())
    design = sparse.hstack([dummies_of(group)[:, 1:], *controls], format="csr")
    gram = (design.T @ design).toarray()
    inverse = np.linalg.pinv(gram, rcond=1e-11, hermitian=True)
    coefficients = inverse @ (design.T @ outcome)
    parts = (design[start : start + _CHUNK] for start in range(0, len(outcome), _CHUNK))
    leverage = np.concatenate([part.multiply(part @ inverse).sum(1) for part in parts])
    residuals = (outcome - design @ coefficients) / np.maximum(1 - leverage, 1e-6)
    gaps = {}
    for place in range(groups):
        own, other = group == place + 1, group == 0
        units = min(
            count_clusters(codes[side])
            for codes in [np.arange(len(group)), *clusters]
            for side in (own, other)
        )
        if units < 2 or not np.isclose(inverse[place] @ gram[place], 1, atol=1e-4):
            gaps[place + 1] = UNKNOWN
            continue
        influence = (design @ inverse[place]) * residuals
        sums = [influence, *(np.bincount(codes, influence) for codes in clusters)]
        error = max(float(part @ part) for part in sums) ** 0.5
        reach = float(
            np.hypot(t_quantile(units - 1, 0.95) * error, zero_count_limit(own.sum(), 0.95))
        )
        value = float(coefficients[place])
        gaps[place + 1] = Estimate(value, value - reach, value + reach)
    return gaps
