"""The paper's Equation 1, and the slope of the margin on merit."""

from collections.abc import Sequence

import numpy as np

from undertow.arrays import Bools, Floats, Ints
from undertow.stats.estimate import UNKNOWN, Estimate, t_quantile


def dummies(codes: Ints) -> Floats:
    return np.asarray(codes[:, None] == np.unique(codes), dtype=float)


def bucket_gaps(
    outcomes: Floats, in_group: Bools, bucket: Ints, controls: Sequence[Ints]
) -> dict[int, list[Estimate]]:
    """Δk = β + δk for each bucket and each column of `outcomes`, with classical 95% intervals.

    The model is written with one group term a bucket, which spans the same space as Equation 1
    and makes each Δk a coefficient. Every row counts as independent, as in the paper.
    """
    buckets = dummies(bucket)
    design = np.hstack([buckets * in_group[:, None], buckets, *map(dummies, controls)])
    # The dummies are collinear, but no Δk is involved in that, so any generalised inverse serves.
    gram = design.T @ design
    inverse = np.linalg.pinv(gram, rcond=1e-10, hermitian=True)
    coefficients = inverse @ (design.T @ outcomes)
    freedom = len(design) - round(float(np.trace(inverse @ gram)))
    squares = ((outcomes - design @ coefficients) ** 2).sum(0)
    scale = t_quantile(freedom, 0.95) * np.sqrt(squares / freedom) if freedom else squares * np.nan
    return {
        int(code): [
            Estimate(float(value), float(value - reach), float(value + reach))
            for value, reach in zip(coefficients[k], scale * inverse[k, k] ** 0.5, strict=True)
        ]
        for k, code in enumerate(np.unique(bucket))
    }


def slope(x: Floats, y: Floats) -> Estimate:
    if len(x) < 3 or np.ptp(x) == 0:
        return UNKNOWN
    x, y = x - x.mean(), y - y.mean()
    value = float(x @ y / (x @ x))
    error = np.sqrt(((y - value * x) ** 2).sum() / (len(x) - 2) / (x @ x))
    reach = float(t_quantile(len(x) - 2, 0.95) * error)
    return Estimate(value, value - reach, value + reach)
