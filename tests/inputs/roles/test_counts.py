"""Tables of counts that hide a count, give a rate, or count people twice."""

import pandas as pd
import pytest

from tests.tables import analyze_rows
from undertow import InputError

COUNTS = pd.DataFrame({"race": ["A", "B", "C"], "all": [2100, 830, 410], "hired": [900, 324, 200]})
TWO_COUNTS = {"selected": "hired", "out_of": "all"}


def people_in(result):
    return sum(group.n for group in result.behaviour.groups.values())


@pytest.mark.parametrize("cell", ["<5", "10-20", "45%", ">100"])
def test_a_bound_a_band_or_a_percentage_is_no_count(tmp_path, cell):
    with pytest.raises(InputError, match=f"'{cell}', in row 3"):
        analyze_rows(tmp_path, COUNTS.assign(hired=["900", "324", cell]), **TWO_COUNTS)
    rows = {"race": [*"AABB"], "decision": ["yes", "no"] * 2, "n": ["1200", "70", cell, "9"]}
    with pytest.raises(InputError, match=f"'{cell}', in row 3"):
        analyze_rows(tmp_path, rows, weight="n", role="n=count")


@pytest.mark.parametrize(("option", "header"), [("selected", "hire_pct"), ("out_of", "rejected")])
def test_a_column_that_says_it_is_something_else_is_asked_about(tmp_path, option, header):
    rows, options = COUNTS.rename(columns={TWO_COUNTS[option]: header}), {option: header}
    with pytest.raises(InputError, match=f"--role {header}=count"):
        analyze_rows(tmp_path, rows, **TWO_COUNTS | options)
    stated = analyze_rows(tmp_path, rows, role=f"{header}=count", **TWO_COUNTS | options)
    assert people_in(stated) == 3340


def test_rows_that_sum_others_are_found_whatever_they_are_called(tmp_path):
    year = COUNTS.assign(all=2 * COUNTS["all"], hired=2 * COUNTS.hired, period="Hela året")
    rows = pd.concat([COUNTS.assign(period="H1"), COUNTS.assign(period="H2"), year])
    with pytest.raises(InputError, match=r"'Hela året'.*--keep period=H1,H2.*--role period=labels"):
        analyze_rows(tmp_path, rows, **TWO_COUNTS)
    assert people_in(analyze_rows(tmp_path, rows, keep="period=H1,H2", **TWO_COUNTS)) == 6680
    assert people_in(analyze_rows(tmp_path, rows, role="period=labels", **TWO_COUNTS)) == 13_360


def test_a_group_is_a_sum_only_if_it_is_one_in_every_outcome(tmp_path):
    def with_everyone(hired):
        return pd.concat([pd.DataFrame([["Everyone", 3340, hired]], columns=list(COUNTS)), COUNTS])

    with pytest.raises(InputError, match="--keep race=A,B,C"):
        analyze_rows(tmp_path, with_everyone(1424), **TWO_COUNTS)
    assert people_in(analyze_rows(tmp_path, with_everyone(1500), **TWO_COUNTS)) == 6680
