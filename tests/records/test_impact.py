"""Impact ratios, for one column of groups and for several."""

import json

import pandas as pd
import pytest

from tests.records.samples import split, table, verdict_and_cause

pytestmark = pytest.mark.usefixtures("undrawn")


def test_an_impact_ratio_is_over_the_highest_rate_and_also_given_without_tiny_groups(run):
    result = run(table(A=split(500, 500), B=split(700, 300), Few=split(6, 0)))
    ratios = {name: group.impact_ratio for name, group in result.behaviour.groups.items()}
    assert ratios == pytest.approx({"A": 0.5, "B": 0.7, "Few": 1})
    found = result.behaviour.impact_ratios["race"]
    assert (found.against, found.against_without_small) == ("Few", "B")
    assert found.categories["Few"].under_2_percent
    own = found.categories["A"]
    assert own.ratio_without_small == pytest.approx(5 / 7)
    # Six people do not show that their rate is above B's.
    assert own.impact_ratio_ci[0] < 0.5 < 5 / 7 < own.impact_ratio_ci[1] < 0.8


def test_several_columns_get_a_verdict_and_a_table_each_and_so_do_their_intersections(run):
    low, high = split(4500, 5500), split(5500, 4500)
    women, men = table(White=high, Black=low), table(White=low, Black=high, NA=split(5, 5))
    rows = pd.concat([women.assign(sex="female"), men.assign(sex="male")])
    result = run(rows, group="race,sex", reference="White,male", html=True)
    words = {
        name: own["verdict"] for name, own in json.loads(result.to_json())["attributes"].items()
    }
    assert words == {"race": "pass", "sex": "pass", "race and sex": "flag"}
    assert (verdict_and_cause(result)[0], result.manifest.records.reference) == (
        "flag",
        "White, male",
    )
    tables = result.behaviour.impact_ratios
    assert [own.unknown for own in tables.values()] == [10, 0, 10]
    category = tables["race and sex"].categories["Black, female"]
    assert category.impact_ratio_ci[0] < 45 / 55 == pytest.approx(category.impact_ratio)
    assert "By race and sex" in result.report.read_text("utf-8")
