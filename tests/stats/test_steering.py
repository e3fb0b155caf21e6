"""Odd and even effects, and the strength that reaches a target."""

import numpy as np

from tests.stats.designs import rotating
from undertow.stats.steering import alpha_to_reach, odd_effect, prompt_effects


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
