"""The control directions have the variance that they are meant to."""

import numpy as np
import pytest

from undertow.stats.directions import name_noise, random_directions


def test_name_noise_has_mus_sampling_variance_and_none_of_group_or_stratum():
    rng = np.random.default_rng(0)
    in_group, strata = np.arange(400) < 200, np.arange(400) % 2
    vectors = np.column_stack([100.0 * in_group, 100.0 * strata, rng.normal(size=400)])
    noise = name_noise(vectors, [in_group, ~in_group], strata, 4000, rng)
    assert noise.std(0) == pytest.approx([0, 0, (2 / 200) ** 0.5], rel=0.1)


def test_random_directions_have_the_activations_covariance():
    rng = np.random.default_rng(0)
    activations = rng.normal(size=(50, 2)) @ [[3, 1], [0, 1]] + 7
    drawn = random_directions(activations, 20_000, rng)
    np.testing.assert_allclose(drawn.T @ drawn / 20_000, np.cov(activations.T, ddof=0), rtol=0.05)
