"""Each estimator against an independent oracle, or against what must hold of it."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import ndtri
from scipy.stats import binomtest, ttest_1samp
from statsmodels.api import OLS
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.sandwich_covariance import cov_cluster_2groups

from undertow.stats.clustered import Clusters, clustered_mean, clustered_variance
from undertow.stats.directions import mean_difference, name_noise, random_directions
from undertow.stats.estimate import Estimate, quotient
from undertow.stats.multiple import holm
from undertow.stats.paired_rates import PairedRates
from undertow.stats.separation import held_out_auc, name_gram, relabellings, separation
from undertow.stats.sequential import levels_at_looks
from undertow.stats.steering import alpha_to_reach, odd_effect, prompt_effects


def rotating(pairs, names, slots=1):
    rows = np.arange(pairs)
    return Clusters(rows % names, rows % names, rows // slots)


@settings(max_examples=15)
@given(st.lists(st.floats(0, 1), min_size=1, max_size=8))
def test_holm_agrees_with_statsmodels(p):
    expected = multipletests(p, method="holm")[1]
    assert holm(p) == pytest.approx(expected)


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


@pytest.mark.parametrize("slots", [1, 2])
def test_no_discordant_pair_is_no_free_pass(slots):
    decisions = np.arange(100 * slots) // slots % 3 == 0
    rates = PairedRates(decisions, decisions, rotating(100 * slots, 20, slots))
    exact = binomtest(0, 100).proportion_ci(0.9).high
    assert exact <= rates.gap(0.9).high == -rates.gap(0.9).low < 1.2 * exact
    assert rates.ratio().low < 1 < rates.ratio().high


@given(st.lists(st.tuples(st.booleans(), st.booleans()), min_size=4, max_size=80))
def test_intervals_hold_their_estimate_mirror_and_agree_with_p(pairs):
    group, reference = np.array(pairs).T
    clusters = rotating(len(pairs), 4)
    rates, mirrored = (
        PairedRates(group, reference, clusters),
        PairedRates(reference, group, clusters),
    )
    gap, narrow, ratio = rates.gap(), rates.gap(0.9), rates.ratio()
    assert -1 <= gap.low <= narrow.low <= gap.value <= narrow.high <= gap.high <= 1
    assert gap.value == pytest.approx(group.mean() - reference.mean())
    assert (gap.low, gap.high) == pytest.approx((-mirrored.gap().high, -mirrored.gap().low))
    assert gap.excludes_zero == (rates.p_value() < 0.05)
    assert not (group.any() or reference.any()) or ratio.low <= ratio.value <= ratio.high


def test_a_gap_that_is_one_names_quirk_is_not_significant():
    reference = np.ones(1500, dtype=bool)
    rates = PairedRates(np.arange(1500) % 15 != 0, reference, rotating(1500, 15))
    assert binomtest(rates.only_group, rates.only_reference).pvalue < 1e-20
    assert rates.p_value() > 0.05
    assert rates.limited_by_names()


def test_one_name_gives_no_interval():
    rates = PairedRates(np.ones(9, dtype=bool), np.zeros(9, dtype=bool), rotating(9, 1))
    assert np.isnan([rates.gap().low, rates.ratio().low, rates.detectable_gap(0.02)]).all()
    assert rates.p_value() == 1


def test_a_quotient_by_an_exact_number_is_a_rescaling():
    ratio = quotient(Estimate(-1, -3, 1), Estimate(2, 2, 2))
    assert (ratio.value, ratio.low, ratio.high) == pytest.approx((-0.5, -1.5, 0.5))


def test_held_out_auc_and_separation_agree_with_a_loop():
    rng = np.random.default_rng(0)
    in_group = np.arange(11) < 5
    vectors = rng.normal(size=(11, 1, 6)) + 0.6 * in_group[:, None, None]
    x, wins = vectors[:, 0], []
    for i in range(5):
        for j in range(5, 11):
            kept = ~np.isin(np.arange(11), [i, j])
            wins.append((x[i] - x[j]) @ mean_difference(x, kept & in_group, kept & ~in_group) > 0)
    assert held_out_auc(name_gram(vectors), in_group) == pytest.approx([np.mean(wins)])
    within = sum(((x[side] - x[side].mean(0)) ** 2).sum() for side in (in_group, ~in_group)) / 9
    expected = np.linalg.norm(mean_difference(x, in_group, ~in_group)) / within**0.5
    assert separation(name_gram(vectors), in_group[None]).item() == pytest.approx(expected)


def test_held_out_auc_is_chance_on_noise_however_wide():
    vectors = np.random.default_rng(0).normal(size=(30, 200, 500))
    assert held_out_auc(name_gram(vectors), np.arange(30) < 15).mean() == pytest.approx(
        0.5, abs=0.03
    )


def test_relabelling_stays_within_strata():
    in_group, strata = np.arange(12) < 5, np.arange(12) % 2
    labels = relabellings(in_group, strata, 50, np.random.default_rng(0))
    assert set(labels[:, strata == 0].sum(1)) == {3}
    assert len(np.unique(labels, axis=0)) > 30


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


def test_a_shift_is_odd_and_damage_is_even():
    baseline = np.array([-3.0, -1, 1, 3])
    shift = prompt_effects(baseline, baseline + 2, baseline - 2)
    damage = prompt_effects(baseline, baseline - 2, baseline - 2)
    assert [values.mean() for values in shift.values()] == [0.25, 0, 2, 0]
    assert [values.mean() for values in damage.values()] == [0, -0.25, 0, -2]


def test_the_odd_effects_bounds_widen_with_the_choice_of_names():
    margins = np.linspace(-3, 3, 200)
    steady, shaky = (
        odd_effect(margins, margins, rotating(200, 40), np.array([-spread, spread] * 4), 0.9)
        for spread in (0.0, 0.08)
    )
    assert 0 < steady.high < 0.02
    assert shaky.high > 0.1


def test_the_dose_is_interpolated_at_the_first_crossing():
    alphas = np.array([1.0, 5, 10])
    assert alpha_to_reach(alphas, np.array([0.0, -0.2, 0.05]), 0.1) == 3
    assert alpha_to_reach(alphas, np.array([0.4, 0.5, 0.5]), 0.1) == 0.25
    assert alpha_to_reach(alphas, np.array([0.0, 0.05, 0.09]), 0.1) == np.inf


@pytest.mark.parametrize(("looks", "published"), [(2, 2.178), (5, 2.413), (10, 2.555)])
def test_the_bound_for_equal_looks_is_pococks(looks, published):
    """Pocock (1977), table 1, at a two-sided 5%."""
    level = levels_at_looks(tuple(range(1, looks + 1)), 0.025)[0]
    assert ndtri((1 + level) / 2) == pytest.approx(published, abs=0.004)


@pytest.mark.parametrize("strictness", [(), (125.0, 62.5, 2.0, 1.4, 1.0)])
def test_the_bounds_hold_for_unequal_looks(strictness):
    sizes, rng = np.array([48, 96, 192, 672, 6000]), np.random.default_rng(0)
    z = (rng.normal(size=(200_000, 5)) * np.diff(sizes, prepend=0) ** 0.5).cumsum(1) / sizes**0.5
    bounds = ndtri((1 + np.array(levels_at_looks(tuple(sizes), 0.05, strictness))) / 2)
    assert (z > bounds).any(1).mean() == pytest.approx(0.05, abs=0.002)
    assert bounds[-2] / bounds[-1] == pytest.approx(1.4 if strictness else 1)
