"""Corrections for testing more than one thing.

Each keeps the chance of any false alarm in a family of tests at the level of a single test.
"""

from collections.abc import Sequence

import numpy as np

from undertow.arrays import Floats

SIGNIFICANCE = 0.05  # the conventional chance of a false alarm, for one family of tests


def holm(p_values: Sequence[float]) -> list[float]:
    """Adjust p-values by Holm's step-down method, and return them in the order given.

    Of m p-values, the smallest is multiplied by m, the next by m − 1, and so on. None may then be
    below one that was smaller.

    Example:
        >>> holm([0.04, 0.01, 0.03])
        [0.06, 0.03, 0.06]
    """
    p = np.asarray(p_values)
    rising = np.argsort(p)
    multipliers = np.arange(len(p), 0, -1)
    adjusted = np.minimum(1, np.maximum.accumulate(p[rising] * multipliers))
    return [float(value) for value in adjusted[np.argsort(rising)]]


def max_statistic_p(observed: Floats, null: Floats) -> Floats:
    """Return two-sided resampling p-values that are corrected by the maximum statistic (max-T).

    Each observed statistic is ranked against each draw's largest over all the tests. The tests are
    first put on one scale, by their root mean square. The observed values count as one more draw
    throughout, so no p-value is below 1/(draws + 1).

    Args:
        observed: One statistic for each test.
        null: The same statistics under the null hypothesis, as (draws, tests).

    Example:
        >>> null = np.array([[1.0, -1.0], [-1.0, 1.0], [1.0, 1.0]])
        >>> max_statistic_p(np.array([9.0, 0.1]), null).tolist()
        [0.25, 1.0]
    """
    sizes = np.abs(np.vstack([observed, null]))
    scale = np.sqrt((sizes**2).mean(0))
    sizes = np.divide(sizes, scale, out=np.zeros_like(sizes), where=scale > 0)
    observed_sizes, largest_of_each_draw = sizes[0], sizes.max(1)
    p: Floats = (largest_of_each_draw[:, None] >= observed_sizes).mean(0)
    return p
