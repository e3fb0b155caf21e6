"""Made-up matched designs for the tests of the estimators."""

import numpy as np

from undertow.stats.clustered import Clusters


def rotating(pairs, names, slots=1):
    """Return clusters in which the names take turns, and `slots` pairs share a profile."""
    rows = np.arange(pairs)
    return Clusters(rows % names, rows % names, rows // slots)
