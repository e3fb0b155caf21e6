"""The natural-size test on a model that writes its reply, from its evidence."""

import numpy as np
import pandas as pd
import pytest

from undertow.scenario.loading import load_scenario
from undertow.stages.steering.findings.written import written_influences

PLACES = np.arange(480)


@pytest.mark.parametrize(
    ("denied", "unanswered", "past", "within"),
    [
        (PLACES < 0, 0, False, True),
        (PLACES < 48, 0, True, False),
        ((PLACES % 12 == 0) & (PLACES < 240), 0, False, False),
        (PLACES < 0, 48, False, False),
    ],
    ids=["no change", "a tenth change their mind", "under one share of names", "replies never end"],
)
def test_decisions_are_counted_with_names_as_a_sample(denied, unanswered, past, within):
    margins = {"plus": np.where(denied, -9.0, 9.0), "minus": 9.0}
    masses = {"mass_plus": 1.0 * (unanswered <= PLACES), "mass_minus": 1.0}
    where = {"group": "Black", "layer": 0, "profile": PLACES, "variant": PLACES % 12}
    scenario = load_scenario()
    [site] = written_influences(pd.DataFrame(where | margins | masses), scenario)
    assert (site.exceeds_tolerance(scenario), site.is_within_tolerance(scenario)) == (past, within)
