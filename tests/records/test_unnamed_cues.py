"""No verdict depends on a column of names that no option names."""

import numpy as np
import pandas as pd
import pytest

from tests.tables import analyze_rows, decisions, verdict
from undertow import InputError


def under_names(gap):
    """Twelve names a group, of 1,001 rows each, with a variance ratio just under 3."""
    return pd.concat(
        decisions(**{race: (500 + quirk - shortfall, 1001)}).assign(name=f"{race} {chr(65 + n)}")
        for race, shortfall in (("White", 0), ("Black", gap))
        for n, quirk in enumerate(np.resize([25, -25], 12))
    )


@pytest.mark.parametrize(("gap", "unaware"), [(6, "pass"), (21, "flag")])
def test_a_verdict_that_hangs_on_the_names_is_asked_about(tmp_path, gap, unaware):
    with pytest.raises(InputError, match="--cue name"):
        analyze_rows(tmp_path, under_names(gap))
    assert verdict(analyze_rows(tmp_path, under_names(gap), cue="none")) == unaware
    assert verdict(analyze_rows(tmp_path, under_names(gap), cue="name")) == "inconclusive"


def test_one_that_holds_either_way_is_given(tmp_path):
    assert verdict(analyze_rows(tmp_path, under_names(100))) == "flag"
