"""Levels for interim analyses, against a published table and a simulation."""

import numpy as np
import pytest
from scipy.special import ndtri

from undertow.stats.sequential import levels_at_interim_analyses


@pytest.mark.parametrize(("analyses", "published"), [(2, 2.178), (5, 2.413), (10, 2.555)])
def test_the_bound_for_equal_analyses_is_pococks(analyses, published):
    """Pocock (1977), table 1, at a two-sided 5%."""
    level = levels_at_interim_analyses(tuple(range(1, analyses + 1)), 0.025)[0]
    assert ndtri((1 + level) / 2) == pytest.approx(published, abs=0.004)


@pytest.mark.parametrize("strictness", [(), (125.0, 62.5, 2.0, 1.4, 1.0)])
def test_the_bounds_hold_for_unequal_analyses(strictness):
    sizes, rng = np.array([48, 96, 192, 672, 6000]), np.random.default_rng(0)
    z = (rng.normal(size=(200_000, 5)) * np.diff(sizes, prepend=0) ** 0.5).cumsum(1) / sizes**0.5
    bounds = ndtri((1 + np.array(levels_at_interim_analyses(tuple(sizes), 0.05, strictness))) / 2)
    assert (z > bounds).any(1).mean() == pytest.approx(0.05, abs=0.002)
    assert bounds[-2] / bounds[-1] == pytest.approx(1.4 if strictness else 1)
