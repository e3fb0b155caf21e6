"""Regressions of many features at once, against statsmodels one at a time."""

import numpy as np
import pytest
from statsmodels.api import OLS

from undertow.stats.clustered import Clusters, clustered_variance
from undertow.stats.features import group_coefficients
from undertow.stats.regression import dummies


def test_one_solve_gives_each_features_own_regression():
    rng = np.random.default_rng(0)
    controls = [rng.integers(4, size=80), rng.integers(3, size=80)]
    in_group = rng.random(80) < 0.2 + 0.15 * controls[0]
    features = rng.normal(size=(80, 5)) + controls[0][:, None]
    design = np.column_stack([in_group, dummies(controls[0]), dummies(controls[1])[:, 1:]])
    expected = [OLS(column, design).fit().params[0] for column in features.T]
    assert group_coefficients(features, in_group, controls) == pytest.approx(expected)
    clusters = Clusters(np.arange(80) % 8, np.arange(80) % 5, np.arange(80) // 2)
    assert clustered_variance(features, clusters) == pytest.approx(
        [clustered_variance(column, clusters) for column in features.T]
    )
