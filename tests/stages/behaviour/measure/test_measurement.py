"""The behaviour stage on local weights, under a scenario's own settings."""

import numpy as np


def test_the_threshold_as_deployed_decides(mortgage_with, audited):
    rows = audited("clean", scenario=mortgage_with(threshold=0.9), stages="behaviour").evidence()
    assert rows.favourable.equals(rows.margin > np.log(9))
    assert 0 < rows.favourable.sum() < (rows.margin > 0).sum()
