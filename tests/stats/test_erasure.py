"""Erasers, on states that are drawn at random."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from undertow.stats.erasure import fit_erasers, fit_for_new_names, group_differences


def test_an_eraser_makes_up_for_the_names_that_it_learned_by_heart():
    rng, groups = np.random.default_rng(1000), np.arange(4000) % 2
    states = rng.normal(size=(4000, 64)) + 2.5 * np.eye(64)[0] * groups[:, None]
    seen, new = states[:120], states[120:]

    def left(eraser):
        return group_differences(new + eraser.change(new), groups[120:])[0, 0] / 2.5

    [plain] = fit_erasers(seen, groups[:120], [1.0])
    stronger = fit_for_new_names(seen, groups[:120], np.arange(120) // 2 % 8, 1.0)
    assert left(plain) > 0.2
    assert abs(left(stronger)) < left(plain) / 2


@given(st.integers(0, 999), st.integers(2, 4), st.integers(6, 40))
def test_erasure_gives_every_group_one_mean(seed, groups, width):
    rng = np.random.default_rng(seed)
    labels = np.arange(24) % groups
    states = rng.normal(size=(24, width)) + 3 * rng.normal(size=(groups, width))[labels]
    for eraser in fit_erasers(states, labels, [1e-4, 1.0]):
        erased = states + eraser.change(states)
        means = [erased[labels == group].mean(0) for group in range(groups)]
        np.testing.assert_allclose(means, [states.mean(0)] * groups, atol=1e-3)
