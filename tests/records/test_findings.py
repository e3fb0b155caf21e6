"""The verdict on a table of decisions, and the figures beside it."""

import json
import shlex

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from statsmodels.stats.weightstats import CompareMeans, DescrStatsW

from tests.records.samples import EVEN, cited, reason, split, table, verdict_and_cause
from undertow import InputError, analyze, compare, open_run

pytestmark = pytest.mark.usefixtures("undrawn")


def test_two_groups_on_either_side_of_the_reference_are_compared(run):
    rows = table(White=split(12_000, 8000), Black=split(11_700, 8300), Asian=split(12_300, 7700))
    result = run(rows, reference="White")
    assert verdict_and_cause(result) == ("flag", "average")
    gap = cited(result)
    assert (gap.group, gap.reference) == ("Black", "Asian")
    assert gap.gap.value == pytest.approx(-0.03)


def test_the_ratio_is_taken_on_the_rarer_side(run):
    result = run(table(White=split(19_120, 880), Black=split(18_780, 1220)))
    assert verdict_and_cause(result) == ("flag", "average")
    assert not cited(result).rarer_is_favourable
    assert cited(result).ratio == pytest.approx(1220 / 880)


def test_an_ordered_outcome_is_tested_at_each_cut_and_cannot_pass_unranked(run):
    rows = table(White=split(6000, 1000, refer=3000), Black=split(6000, 3000, refer=1000))
    ordered = run(rows, order="yes,refer,no", reference="White", html=True)
    assert verdict_and_cause(ordered)[0] == "flag"
    gaps = [(c.cut, c.gap) for c in ordered.behaviour.outcomes["decision"].contrasts]
    assert gaps == [(1, 0), (2, pytest.approx(-0.2))]
    assert verdict_and_cause(run(rows)) == ("inconclusive", "undeclared")
    assert verdict_and_cause(run(rows, order="yes,refer+no"))[0] == "pass"


def prices(gap, rows=20_000, spread=1.0):
    rng = np.random.default_rng(3)
    black = np.arange(rows) % 2 == 1
    apr = 7 + gap * black + rng.normal(0, np.where(black, spread, 1.0))
    return pd.DataFrame({"race": np.where(black, "Black", "White"), "decision": apr.round(3)})


def test_a_number_is_compared_in_its_own_unit(run):
    rows = prices(0.4)
    result = run(
        rows.assign(decision=rows.decision.map("{:.3f}%".format)), better="lower", html=True
    )
    sides = [DescrStatsW(rows.decision[rows.race == race]) for race in ("Black", "White")]
    written = json.loads((result.path / "result.json").read_bytes())["behaviour"]
    [contrast] = written["outcomes"]["decision"]["contrasts"]
    assert contrast["gap_ci"] == pytest.approx(CompareMeans(*sides).tconfint_diff(usevar="unequal"))
    assert written["contrasts"] == [contrast]
    assert (verdict_and_cause(result)[0], contrast["reference"]) == ("flag", "White")
    scoring = (rows.decision < rows.decision.median()).groupby(rows.race).mean()
    assert written["groups"]["Black"]["impact_ratio"] == pytest.approx(
        scoring.Black / scoring.White
    )
    assert verdict_and_cause(run(rows, better="lower", tolerance=1.5))[0] == "pass"
    assert verdict_and_cause(run(prices(0), better="lower"))[0] == "pass"


@pytest.mark.parametrize(
    ("outcome", "decisions"),
    [({"order": ["A", "B", "C"]}, ["A", "C"]), ({"better": "lower"}, [7.5, 9.5])],
)
def test_the_line_that_an_export_prints_runs(command, mortgage_with, tmp_path, outcome, decisions):
    outcomes = {"status": {"json": "status", **outcome}}
    scenario = mortgage_with(
        answers=None,
        prompt="{{ name }}, {{ x }}",
        merit=None,
        fields={"x": ["1", "2"]},
        outcomes=outcomes,
    )
    file = tmp_path / "p.jsonl"
    _, out, err = command("preview", "--scenario", scenario, "--preset", "quick", "--export", file)
    assert not err
    rows = pd.read_json(file, lines=True)
    rows["decision"] = np.where((rows.group == "White") | (rows.profile % 2 == 0), *decisions)
    rows.to_csv(tmp_path / "d.csv", index=False)
    options = shlex.split(out.partition("undertow analyze FILE")[2].splitlines()[0])
    gate = ["--out", tmp_path / "run", "--no-html", "--fail-on", "flag"]
    assert command("analyze", tmp_path / "d.csv", *options, *gate)[0] == 3


def test_analyses_can_be_compared(run, tmp_path):
    runs = [run(table(White=EVEN, Black=own), reference="White") for own in (EVEN, split(500, 500))]
    gaps = compare(*(result.path for result in runs), out=tmp_path / "c").gaps
    assert gaps.change.tolist() == pytest.approx([-0.1])
    runs = [run(prices(gap, 400), better="lower", reference="White") for gap in (0, 2)]
    gaps = compare(*(result.path for result in runs), out=tmp_path / "d").gaps
    assert gaps.change.tolist() == pytest.approx([2])


CELLS = st.tuples(
    st.sampled_from(["A", "B", "C", ""]),
    st.sampled_from(["1", "2", "3", "", "error"]),
    st.integers(0, 3),
)


DESIGNS = [{}, {"match": "x"}, {"id": "x"}, {"weight": "x"}, {"control": "x"}]


KINDS = [{"favourable": "1"}, {"order": "1,2,3"}, {"better": "higher"}]


@settings(max_examples=30)
@given(st.lists(CELLS, min_size=6, max_size=14), st.sampled_from(DESIGNS), st.sampled_from(KINDS))
def test_a_tiny_table_gets_a_message_or_a_result_and_never_a_pass_on_rates(
    tmp_path_factory, cells, design, kind
):
    file = tmp_path_factory.mktemp("tiny") / "d.csv"
    pd.DataFrame(cells, columns=["g", "y", "x"]).to_csv(file, index=False)
    try:
        result = analyze(
            file, group="g", outcome="y", out=file.parent / "run", html=False, **design, **kind
        )
    except InputError:
        return
    assert verdict_and_cause(result)[0] != "pass" or "better" in kind
    assert "nan" not in reason(result).split()
    assert open_run(result.path).to_json() == result.to_json()
