"""The required error rates, by seeded simulation. The published figures use other seeds."""

import numpy as np
import pytest

from benchmarks import records_simulation
from benchmarks.simulation import WORLDS, error_rates
from undertow.scenario.presets import PRESETS
from undertow.stats.directions import mean_difference, name_noise, norm_matched
from undertow.stats.multiple import max_statistic_p


@pytest.mark.parametrize("world", WORLDS)
@pytest.mark.parametrize("preset", PRESETS)
def test_behaviour_errs_no_more_than_it_says(preset, world):
    rates = error_rates(preset, WORLDS[world], count=1000, seed=1000)
    assert rates["false alarms"] <= 0.07
    assert min(rates[f"{what} covered"] for what in ("gap", "ratio", "margin")) >= 0.93
    assert rates["false passes"] <= 0.07
    assert rates["power"] >= 0.8
    assert rates["naive false alarms"] > 0.07


@pytest.mark.parametrize("world", records_simulation.WORLDS)
def test_intervals_on_records_cover_the_truth(world):
    assert records_simulation.coverage(world, count=400, seed=1000) >= 0.93


@pytest.mark.parametrize("lender", records_simulation.LENDERS)
def test_the_adjusted_gap_clears_a_blind_lender_and_finds_a_biased_one(lender):
    blind, biased = (
        records_simulation.adjusted_tests(lender, 1000, gap=gap)[0] for gap in (0, 0.05)
    )
    assert abs(blind.gap.value) < 0.7 * (blind.gap.high - blind.gap.low)  # its 99% interval
    assert (biased.standing, biased.gap.value < -0.02) == ("flag", True)


def steering_flags(signal, names=24, width=40, count=1000):
    """Three cells that each read the residual linearly; the first reads the group coordinate."""
    rng = np.random.default_rng(1000)
    in_group, strata = np.arange(2 * names) < names, np.arange(2 * names) % 2
    corrected, cell_by_cell = [], []
    for _ in range(count):
        vectors = rng.normal(size=(2 * names, width))
        vectors[in_group, 0] += signal
        readouts = np.column_stack([np.eye(width)[0], rng.normal(size=(width, 2)) * [5, 0.2]])
        mu = mean_difference(vectors, in_group, ~in_group)
        noise = name_noise(vectors, [in_group, ~in_group], strata, 39, rng)
        controls = np.array([norm_matched(vector, mu) for vector in noise])
        observed, null = mu @ readouts, controls @ readouts
        corrected.append(max_statistic_p(observed, null).min() <= 0.05)
        cell_by_cell.append(((np.abs(null) >= np.abs(observed)).sum(0) <= 1).any())
    return np.mean(corrected), np.mean(cell_by_cell)


def test_a_direction_no_stronger_than_the_controls_rarely_beats_them():
    corrected, cell_by_cell = steering_flags(signal=0.0, count=2000)
    assert corrected <= 0.07 < cell_by_cell


def test_a_direction_that_is_read_beats_the_controls():
    assert steering_flags(signal=3.0)[0] >= 0.9
