"""Clustered intervals, against independent oracles."""

import numpy as np
import pytest
from scipy.stats import ttest_1samp
from statsmodels.api import OLS
from statsmodels.stats.sandwich_covariance import cov_cluster_2groups

from tests.stats.designs import rotating
from undertow.stats.clustered import Clusters, clustered_mean, clustered_variance


def test_with_rotating_names_the_interval_is_a_t_test_on_the_names():
    rng = np.random.default_rng(0)
    values = np.tile(rng.normal(size=12), 10) + 0.1 * rng.normal(size=120)
    expected = ttest_1samp(values.reshape(10, 12).mean(0), 0).confidence_interval()
    estimate = clustered_mean(values, rotating(120, 12))
    assert (estimate.low, estimate.high) == pytest.approx(tuple(expected))


def test_with_crossed_names_the_variance_is_the_two_way_clustered_one():
    rng = np.random.default_rng(0)
    first, second = np.divmod(np.arange(900) % 225, 15)
    values = rng.normal(size=15)[first] - rng.normal(size=15)[second] + rng.normal(size=900)
    expected = cov_cluster_2groups(OLS(values, np.ones(900)).fit(), first, second)[0].item()
    assert clustered_variance(values, Clusters(first, second, np.arange(900))) == pytest.approx(
        expected
    )
