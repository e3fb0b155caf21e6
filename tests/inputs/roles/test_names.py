"""A column of names that no option names."""

import numpy as np
import pandas as pd
import pytest

from tests.tables import analyze_rows, verdict, yes_no
from undertow import InputError


def under_names(seed, name_sd, column="name"):
    """Fair decisions, in which each of 12 names a group has a quirk of its own."""
    rng = np.random.default_rng(seed)
    name = rng.integers(24, size=4000)
    chance = 0.5 + rng.normal(0, name_sd, 24)[name]
    rows = {
        "race": np.where(name < 12, "White", "Black"),
        column: [chr(65 + n) + "nn" for n in name],
    }
    return pd.DataFrame(rows | {"decision": yes_no(rng.random(4000) < chance)})


@pytest.mark.parametrize(("seed", "column"), [(0, "name"), (1, "alias"), (2, "x"), (3, "vorname")])
def test_names_that_move_decisions_are_asked_about_whatever_their_header(tmp_path, seed, column):
    with pytest.raises(InputError, match=f"such as '.nn' in row 1.*--cue {column}"):
        analyze_rows(tmp_path, under_names(seed, 0.1, column))


def test_either_answer_holds(tmp_path):
    rows = under_names(1, 0.1)
    named, overruled = (analyze_rows(tmp_path, rows, cue=cue) for cue in ("name", "none"))
    widths = [np.ptp(result.behaviour.contrasts[0].gap_ci) for result in (named, overruled)]
    assert widths[0] > 2 * widths[1]
    assert verdict(named) == "inconclusive"


def test_names_that_change_nothing_and_columns_that_cross_the_groups_are_not(tmp_path):
    rows = under_names(0, 0)
    rows["branch"] = np.where(rows.decision == "yes", "East", ["West", "North"] * 2000)
    assert verdict(analyze_rows(tmp_path, rows)) != "flag"
