"""A blind rule has no adjusted gap, however it uses the controls."""

import numpy as np
import pandas as pd
import pytest

from tests.tables import yes_no

pytestmark = pytest.mark.usefixtures("undrawn")


def test_a_blind_conjunction_has_no_adjusted_gap(run):
    rng = np.random.default_rng(8)
    black = rng.random(12_000) < 0.4
    rows = pd.DataFrame({"race": np.where(black, "Black", "White")})
    rows["years"], rows["test"] = rng.normal(6 - black, 2).round(1), rng.normal(70 - 6 * black, 9)
    rows["decision"] = yes_no((rows.years >= 5) & (rows.test >= 64))
    [contrast] = run(rows, control="years,test").behaviour.contrasts
    assert contrast.gap < -0.2
    assert -0.01 < contrast.adjusted.low < 0 < contrast.adjusted.high < 0.01


@pytest.mark.parametrize(
    ("column", "written", "count"),
    [("desk", "no. {}", 300), ("desk", "{}", 300), ("zip", "{}", 1500)],
)
def test_hundreds_of_offices_are_each_held_equal(run, column, written, count):
    rng = np.random.default_rng(6)
    office, poverty = rng.integers(count, size=9000), rng.random(count)
    rows = {"race": np.where(rng.random(9000) < poverty[office], "Black", "White")}
    rows["decision"] = yes_no(rng.random(9000) > poverty[office])
    rows[column] = list(map(written.format, office))
    [contrast] = run(rows, control=column).behaviour.contrasts
    assert contrast.gap < -0.25
    assert not contrast.adjusted.excludes_zero
