"""The group direction against its controls."""

import numpy as np
import pandas as pd
import pytest

from tests.stages.steering.findings.made_up import (
    sweeps,
)
from undertow.stages.steering.findings.controls import against_controls


@pytest.mark.parametrize(("up", "down", "expected"), [(0, -6, True), (-20, -30, False)])
def test_a_slope_that_takes_the_other_sign_down_too_is_not_damage(up, down, expected):
    def rows(phase, direction, alpha, plus, minus):
        given = {"phase": phase, "direction": direction, "alpha": alpha, "prompt_group": ["W", "B"]}
        return sweeps(np.zeros(2), **given, plus=plus - 0.05 * alpha, minus=minus + 0.05 * alpha)

    parts = [rows("control", "group", 20.0, up, down), rows("control", "names", 20.0, 0, 0)]
    parts += [rows("slope", direction, 1.0, 0, 0) for direction in ("group", "names")]
    [test] = against_controls(pd.concat(parts), "W").values()
    assert test.shares_no_damage == expected
