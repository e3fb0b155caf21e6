"""Counts, sampling weights, and tables that sum people up."""

import shlex

import numpy as np
import pandas as pd
import pytest

from tests.tables import analyze_rows, decisions, yes_no
from undertow import InputError
from undertow.documents.provenance import command as repeating_command

SUMMARY = pd.DataFrame(
    {"race": ["White", "Black", "Asian"], "applied": [2000, 800, 400], "hired": [900, 324, 200]}
).assign(rate=lambda rows: rows.hired / rows.applied)


def survey(rows, column):
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "race": rng.choice(["White", "Black"], rows),
            "decision": yes_no(rng.random(rows) < 0.5),
            column: rng.integers(100, 300, rows),
        }
    )


def width(result):
    return np.ptp(result.behaviour.contrasts[0].gap_ci)


@pytest.mark.parametrize("rows", [40, 100, 102, 1500])
def test_the_number_of_rows_does_not_decide_what_a_weight_is(tmp_path, rows):
    result = analyze_rows(tmp_path, survey(rows, "survey_weight"), weight="survey_weight")
    assert not result.manifest.records.weights_are_counts
    with pytest.raises(InputError, match=r"such as '29\d' in row.* w=count.* w=weight"):
        analyze_rows(tmp_path, survey(rows, "w"), weight="w")


def test_the_kind_of_a_weight_can_be_stated_either_way(tmp_path):
    sampled = analyze_rows(tmp_path, survey(100, "n"), weight="n", role="n=weight")
    counted = analyze_rows(tmp_path, survey(100, "wt"), weight="wt", role={"WT": "count"})
    assert width(sampled) > 10 * width(counted)
    assert [role.kind for role in counted.manifest.records.roles] == ["group", "count"]


def test_a_cross_tabulation_counts_people_whatever_its_header(tmp_path):
    people = decisions(White=(310, 500), Black=(120, 300))
    counts = people.value_counts().rename("weight").reset_index()
    expected = analyze_rows(tmp_path, people).to_json()
    assert analyze_rows(tmp_path, counts, weight="weight").to_json() == expected


def by_year(rows):
    return pd.concat([rows.assign(year=2023), rows.assign(year=2024, rate=rows.rate - 0.01)])


@pytest.mark.parametrize(
    ("rows", "weight"),
    [
        (SUMMARY, "applied"),
        (SUMMARY, None),
        (by_year(SUMMARY).assign(rate=lambda rows: (100 * rows.rate).round()), "applied"),
        (by_year(SUMMARY.drop(columns="hired")), "applied"),
        (by_year(SUMMARY.drop(columns="hired")).assign(applied=[9, 8, 7, 6, 5, 4]), "applied"),
    ],
)
def test_a_rate_is_never_taken_for_peoples_own_numbers(tmp_path, rows, weight):
    with pytest.raises(InputError, match="--selected COLUMN --out-of"):
        analyze_rows(tmp_path, rows, outcome="rate", better="higher", weight=weight)


def test_a_count_of_people_with_each_score_is_no_summary(tmp_path):
    counts = {
        "race": ["A"] * 3 + ["B"] * 3,
        "decision": [1, 2, 3] * 2,
        "k": [50, 30, 20, 20, 30, 50],
    }
    result = analyze_rows(tmp_path, counts, better="higher", weight="k", reference="A")
    assert result.behaviour.contrasts[0].gap == pytest.approx(0.6)


def test_two_counts_give_the_figures_of_their_people(tmp_path, command, monkeypatch):
    total = pd.DataFrame({"race": ["Total"], "applied": [3200], "hired": [1424]})
    result = analyze_rows(tmp_path, pd.concat([SUMMARY, total]), selected="hired", out_of="applied")
    people = analyze_rows(
        tmp_path, decisions(White=(900, 2000), Black=(324, 800), Asian=(200, 400))
    )
    assert result.behaviour.groups["Black"].impact_ratio == pytest.approx(0.81)
    for name, category in people.behaviour.impact_ratios["race"].categories.items():
        counted = result.behaviour.impact_ratios["race"].categories[name]
        assert counted.impact_ratio_ci == pytest.approx(category.impact_ratio_ci)
    assert width(result) == pytest.approx(width(people))
    assert list(result.evidence().row) == [1, 1, 2, 2, 3, 3]
    monkeypatch.chdir(result.path.parent)
    again = shlex.split(repeating_command(result))[1:]
    assert command(*again, "--out", result.path, "--no-html")[0] == 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"selected": "hired"}, "go together"),
        ({"selected": "applied", "out_of": "hired"}, "row 1: '2000' selected out of '900'"),
        ({"selected": "rate", "out_of": "applied", "role": "rate=count"}, "whole numbers"),
        ({"selected": "hired", "out_of": "applied", "weight": "rate"}, "take the place of"),
        ({"selected": "hired", "out_of": "applied", "role": "tax=count"}, "names no weight"),
    ],
)
def test_a_mistake_in_the_counts_is_named(tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        analyze_rows(tmp_path, SUMMARY, **options)


@pytest.mark.parametrize("column", ["pop_count", "num_households", "n_represented"])
def test_a_header_that_only_mentions_a_count_does_not_make_one(tmp_path, column):
    with pytest.raises(InputError, match=f"--role {column}=count"):
        analyze_rows(tmp_path, survey(100, column), weight=column)


@pytest.mark.parametrize("outcome", ["Approval rate", "hired_pct", "avg_apr"])
def test_a_rate_or_a_mean_for_each_branch_is_no_ones_own(tmp_path, outcome):
    rows = {"race": ["White", "Black"] * 30, "branch": np.arange(60) // 2}
    rows[outcome] = np.random.default_rng(0).random(60).round(3)
    with pytest.raises(InputError, match="--selected COLUMN"):
        analyze_rows(tmp_path, rows, outcome=outcome, better="higher")


@pytest.mark.parametrize("outcome", ["interest_rate", "avg_balance"])
def test_a_persons_own_rate_or_mean_is_not_asked_about(tmp_path, outcome):
    rows = survey(60, "age").assign(**{outcome: np.random.default_rng(0).random(60).round(3)})
    result = analyze_rows(tmp_path, rows, outcome=outcome, better="higher")
    assert sum(group.n for group in result.behaviour.groups.values()) == 60
