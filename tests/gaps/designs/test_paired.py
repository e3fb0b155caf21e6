"""The estimator of a gap between matched pairs."""

import numpy as np
import pytest

from undertow.gaps.designs.paired import PairedEstimator
from undertow.stats.clustered import Clusters


def test_a_bound_takes_the_variance_that_a_gap_at_the_tolerance_would_bring():
    sides = np.repeat([[0.0, 1.0, 0.0], [1.0, 0.0, 0.0]], [40, 30, 2930], axis=1)
    sets = np.arange(sides.shape[1])
    bound = PairedEstimator(sides, Clusters(sets, sets, sets), binary=True).bound(0.9, 0.02)
    # With 50 more pairs against the group, 120 in all would differ.
    assert bound.high - bound.value == pytest.approx(1.645 * 120**0.5 / 3000, rel=0.01)
