"""The measures of separation, against plain loops and chance."""

import numpy as np
import pytest

from undertow.stats.directions import mean_difference
from undertow.stats.separation import held_out_auc, name_gram, relabellings, separation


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
