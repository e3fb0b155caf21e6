"""The tests over sites hold their level, and find what is planted."""

import numpy as np
import pytest
from scipy.stats import ttest_ind

from undertow.stats.potency import (
    agreement_p,
    mean_absolute_effect,
    permutation_test,
    sign_flip_test,
)

SEX = np.arange(48) % 2
IN_GROUP = np.arange(48) < 24


def potencies(rng, sds=(1, 1), shift=0.0):
    """Twelve correlated sites of unlike scales, with a large effect of sex and `shift` in one."""
    values = rng.normal(size=(48, 12)).cumsum(1) * np.where(IN_GROUP, *sds)[:, None]
    values[IN_GROUP, 0] += shift
    return (values + 5 * SEX[:, None]) * np.logspace(-3, 1, 12)


@pytest.mark.parametrize("sds", [(1, 1), (3, 0.5)])
def test_relabelling_holds_its_level_over_all_sites(sds):
    rng = np.random.default_rng(1000)
    tests = [permutation_test(potencies(rng, sds), IN_GROUP, SEX, 199, rng) for _ in range(400)]
    assert 0.005 <= np.mean([test.p.min() <= 0.025 for test in tests]) <= 0.055


def test_a_shift_at_the_faintest_site_is_found_there_through_the_effect_of_sex():
    rng = np.random.default_rng(1000)
    assert permutation_test(potencies(rng, shift=1.5), IN_GROUP, SEX, 999, rng).p[0] <= 0.005


def test_with_unlike_strata_the_error_is_welchs():
    rng = np.random.default_rng(1000)
    values = potencies(rng)
    found = permutation_test(values, IN_GROUP, IN_GROUP * 1, 99, rng)
    difference = values[:24].mean(0) - values[24:].mean(0)
    error = difference / ttest_ind(values[:24], values[24:], equal_var=False).statistic
    np.testing.assert_allclose(found.half_width, 2.0687 * error, rtol=1e-4)


def test_sites_with_no_spread_are_judged_by_their_means_alone():
    rng, values = np.random.default_rng(1000), np.column_stack([IN_GROUP * 1.0, np.zeros(48)])
    for found in (
        permutation_test(values, IN_GROUP, SEX, 199, rng),
        sign_flip_test(values[:24], 199, rng),
    ):
        assert found.p.tolist() == [0.005, 1]


def test_pushes_either_way_are_sized_without_their_noise_and_hold_their_level():
    rng = np.random.default_rng(1000)
    noise = rng.normal(size=(400, 12, 4, 6)).cumsum(-1) * np.logspace(-2, 1, 6)
    assert 0.01 <= np.mean([agreement_p(own, 199, rng).min() <= 0.05 for own in noise]) <= 0.08
    assert np.mean([mean_absolute_effect(own[..., 0]).low > 0 for own in noise]) <= 0.05
    pushed = noise.copy()
    pushed[..., 0] += 0.02 * rng.choice([-1, 1], (400, 12, 1))
    assert agreement_p(pushed[0], 999, rng)[0] <= 0.005
    sizes = [mean_absolute_effect(own[..., 0]).value for own in pushed]
    assert np.mean(sizes) == pytest.approx(0.02, rel=0.03)
