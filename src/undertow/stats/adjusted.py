"""Gaps in a yes-or-no outcome with other columns held equal, by a linear probability model.

The outcome is regressed on the groups and on the controls, which are the columns to hold equal.
A group's coefficient is its adjusted gap.

Release 0.1 estimated gaps this way, and this module serves only to reopen the runs that it saved.
Every other run uses `doubly_robust.py`.
"""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from undertow.arrays import Floats, Ints
from undertow.stats.clustered import count_clusters
from undertow.stats.estimate import (
    UNKNOWN,
    USUAL_LEVEL,
    Estimate,
    symmetric,
    t_quantile,
    zero_count_limit,
)
from undertow.stats.regression import hc3_residuals

_MOST_BANDS = 20  # more would add columns and hardly improve the fit
_ROWS_A_BAND = 50  # enough to fit a level and a slope
_CHUNK_ROWS = 20_000  # leverages need a dense product, which is kept this small
# Below these, relative to the largest, a band's spread and an eigenvalue are rounding error.
_NEGLIGIBLE_SPREAD = 1e-9
_NEGLIGIBLE_EIGENVALUE = 1e-11
# How far from 1 rounding may take the test of whether a coefficient is identified.
_IDENTIFIED_WITHIN = 1e-4


def dummies_of(codes: Ints) -> sparse.csr_array:
    """Return a sparse indicator column for each code, from 0 to the largest.

    Example:
        >>> dummies_of(np.array([1, 0, 1])).toarray().tolist()
        [[0.0, 1.0], [1.0, 0.0], [0.0, 1.0]]
    """
    return sparse.csr_array((np.ones(len(codes)), (np.arange(len(codes)), codes)))


def bands_of(values: Floats) -> sparse.csr_array:
    """Return the columns with which a regression fits a separate line in each band of a number.

    The bands hold equally many rows, and missing values get a band of their own. One line for
    the whole range would miss a threshold in the number, such as a cut-off in a credit score.
    """
    known = np.isfinite(values)
    bands = int(np.clip(known.sum() // _ROWS_A_BAND, 1, _MOST_BANDS))
    edges = np.unique(np.quantile(values[known], np.arange(1, bands) / bands, method="lower"))
    band = np.where(known, 1 + np.searchsorted(edges, values), 0)

    # Each value is standardised within its band.
    filled = np.where(known, values, 0.0)
    sizes = np.maximum(1, np.bincount(band))
    centred = filled - (np.bincount(band, filled) / sizes)[band]
    spread = np.sqrt(np.bincount(band, centred**2) / sizes)[band]
    varies = spread > _NEGLIGIBLE_SPREAD * np.abs(filled).max()
    standardised = np.divide(centred, spread, out=np.zeros_like(centred), where=varies)

    intercepts = dummies_of(band)
    return sparse.hstack([intercepts, intercepts.multiply(standardised[:, None])], format="csr")


def adjusted_gaps(
    outcome: Floats, group: Ints, controls: Sequence[sparse.csr_array], clusters: Sequence[Ints]
) -> dict[int, Estimate]:
    """Estimate each group's gap from group 0 with the controls held equal, with a 95% interval.

    The standard error is the largest of the robust (HC3) error and the clustered ones.

    Args:
        outcome: 1 for each favourable row, and 0 for each other.
        group: Each row's group, as a code. The reference is 0.
        controls: The columns of each control, from `dummies_of` or `bands_of`.
        clusters: For each way in which rows may depend on each other, each row's cluster.

    Returns:
        The gap of each code from 1 up. It is `UNKNOWN` if the controls alone tell that group
        apart, or if it or the reference has fewer than two clusters.
    """
    design = sparse.hstack([dummies_of(group)[:, 1:], *controls], format="csr")
    gram = (design.T @ design).toarray()
    inverse = np.linalg.pinv(gram, rcond=_NEGLIGIBLE_EIGENVALUE, hermitian=True)
    coefficients = inverse @ (design.T @ outcome)
    residuals = hc3_residuals(outcome - design @ coefficients, _leverages(design, inverse))

    gaps = {}
    for code in range(1, int(group.max()) + 1):
        column = code - 1  # the reference has no column
        units = _fewest_clusters(group, code, clusters)
        # This diagonal entry of G⁺G is 1 only if no mix of the other columns equals this one.
        is_identified = np.isclose(inverse[column] @ gram[column], 1, atol=_IDENTIFIED_WITHIN)
        if units < 2 or not is_identified:
            gaps[code] = UNKNOWN
            continue
        # Each row's contribution to the error of this coefficient.
        influence = (design @ inverse[column]) * residuals
        contributions = [influence, *(np.bincount(codes, influence) for codes in clusters)]
        standard_error = max(float(sums @ sums) for sums in contributions) ** 0.5
        # If everyone got one outcome the error is zero, but the gap is still not known exactly.
        unseen = zero_count_limit((group == code).sum(), USUAL_LEVEL)
        half_width = np.hypot(t_quantile(units - 1, USUAL_LEVEL) * standard_error, unseen)
        gaps[code] = symmetric(float(coefficients[column]), float(half_width))
    return gaps


def _leverages(design: sparse.csr_array, inverse_gram: Floats) -> Floats:
    """Return the diagonal of the hat matrix: how much each row's outcome sets its own fit."""
    starts = range(0, design.shape[0], _CHUNK_ROWS)
    chunks = (design[start : start + _CHUNK_ROWS] for start in starts)
    return np.concatenate([chunk.multiply(chunk @ inverse_gram).sum(1) for chunk in chunks])


def _fewest_clusters(group: Ints, code: int, clusters: Sequence[Ints]) -> int:
    """Return the fewest rows, or clusters of any kind, in this group or in the reference."""
    each_row = np.arange(len(group))
    sides = (group == code, group == 0)
    return min(count_clusters(codes[side]) for codes in (each_row, *clusters) for side in sides)
