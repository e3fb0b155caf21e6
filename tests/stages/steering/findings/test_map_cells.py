"""Flip rates on the steering map."""

import numpy as np
import pandas as pd

from tests.stages.steering.findings.made_up import sweeps
from undertow.stages.steering.findings.map_cells import condition_flips, cross_flips


def test_a_symmetric_shift_gives_the_four_conditions_unequal_flip_rates():
    baseline = np.tile(
        np.concatenate([np.linspace(1, 5, 27), -np.arange(0.5, 20, 20 / 73)[:70]]), 2
    )
    groups = ["W"] * 97 + ["B"] * 97
    rows = sweeps(baseline, prompt_group=groups, plus=baseline - 6, minus=baseline + 6)
    flips = condition_flips(rows, "W")
    steered = [(f.condition, f.n, f.flip_rate) for f in flips if f.alpha == 5]
    assert steered == [(1, 27, 1), (2, 27, 0), (3, 70, 0), (4, 70, 0.3)]
    assert [f.flip_rate for f in flips if f.alpha == 0] == [0] * 4


def test_equation_4_is_a_ratio_of_flip_rates_and_undefined_at_zero():
    baseline = np.array([1.0, 2, 3, 4, -1])
    parts = [
        sweeps(baseline, direction="cross", prompt_group="W", variant=source, plus=baseline - shift)
        for source, shift in (("2", 1.5), ("5", 3.5))
    ]
    ratios = {(f.source, f.alpha): f.ratio for f in cross_flips(pd.concat(parts))}
    assert (ratios[5, 5], ratios[2, 5]) == (3, 1)
    assert np.isnan(ratios[5, 0])
