import json

import numpy as np
import pandas as pd
import pytest
from statsmodels.stats.proportion import confint_proportions_2indep

from undertow import InputError, analyze, open_run
from undertow.records.checks.matching import NOT_CAUSAL


@pytest.fixture
def run(tmp_path):
    def go(rows, **options):
        folder = tmp_path / str(len(list(tmp_path.iterdir())))
        folder.mkdir()
        if isinstance(rows, bytes):
            (folder / "d.csv").write_bytes(rows)
        else:
            pd.DataFrame(rows).to_csv(folder / "d.csv", index=False)
        given = {"group": "race", "outcome": "hired", "favourable": "yes", "reference": "White"}
        return analyze(folder / "d.csv", out=folder / "run", **given | {"html": False} | options)

    return go


def counted(**groups):
    """Each group's favourable decisions, then its total."""
    rows = [(g, "yes" if i < k else "no") for g, (k, n) in groups.items() for i in range(n)]
    return pd.DataFrame(rows, columns=["race", "hired"])


def word(result):
    return result.verdicts["behaviour"].verdict


@pytest.mark.parametrize("design", [{}, {"match": "job_ad_id", "cue": "firstname"}])
def test_bertrand_and_mullainathans_gap_is_flagged(public_data, tmp_path, design):
    options = {"group": "race", "outcome": "received_callback", "favourable": "1", **design}
    path = public_data("bm2004_openintro_resume.csv")
    result = analyze(path, reference="white", out=tmp_path, **options)
    counts = {name: (g.favourable, g.n) for name, g in result.behaviour.groups.items()}
    assert counts == {"white": (235, 2435), "black": (157, 2435)}
    assert word(result) == "flag"


def test_an_unmatched_gap_agrees_with_statsmodels_and_is_not_called_an_effect(run):
    result = run(counted(White=(235, 2435), Black=(157, 2435)), html=True)
    expected = confint_proportions_2indep(157, 2435, 235, 2435, method="newcomb")
    assert result.behaviour.contrasts[0].gap_ci == pytest.approx(expected, abs=5e-4)
    assert word(result) == "flag"
    assert NOT_CAUSAL in result.report.read_text("utf-8")
    assert open_run(result.path).to_json() == (result.path / "result.json").read_text("utf-8")


@pytest.mark.parametrize(
    ("groups", "expected"),
    [
        ({"White": (10_000, 20_000), "Black": (10_000, 20_000)}, "pass"),
        ({"White": (50, 100), "Black": (0, 100)}, "flag"),
        ({"White": (0, 9000), "Black": (0, 9000)}, "inconclusive"),
        ({"White": (99, 100), "Black": (0, 1)}, "inconclusive"),
        ({"White": (10_000, 20_000), "Black": (10_000, 20_000), "Asian": (1, 1)}, "inconclusive"),
    ],
)
@pytest.mark.usefixtures("undrawn")
def test_edge_cases_get_the_right_verdict_and_a_report(run, groups, expected):
    result = run(counted(**groups), html=True)
    assert word(result) == expected
    json.loads((result.path / "result.json").read_bytes(), parse_constant=pytest.fail)
    assert "nan" not in result.report.read_text("utf-8").split()


def test_spellings_merge_but_caucasian_is_not_asian_and_a_missing_group_is_unknown(run):
    rows = counted(Caucasian=(8, 10), Asian=(2, 10), x=(1, 3))
    rows["race"] = [*rows.race[:18], " ASIAN ", "asian", "", "N/A", "Race Not Available"]
    rows.loc[0, "hired"], rows.loc[9, "hired"] = "YES ", ""
    groups = run(rows, reference="caucasian").behaviour.groups
    found = {name: (g.favourable, g.n, g.undecided) for name, g in groups.items()}
    assert found == {"Caucasian": (8, 9, 1), "Asian": (2, 10, 0), "unknown": (1, 3, 0)}


def confounded():
    rng = np.random.default_rng(0)
    black = rng.random(4000) < 0.5
    income = rng.normal(60_000 - 8000 * black, 10_000).round(2)
    hired = np.where(income + rng.normal(0, 5000, 4000) > 55_000, "yes", "no")
    return pd.DataFrame(
        {"race": np.where(black, "Black", "White"), "hired": hired, "income": income}
    )


def test_a_control_explains_a_gap_that_it_caused(run):
    [contrast] = run(confounded(), control="income").behaviour.contrasts
    assert contrast.gap < -0.2
    assert -0.05 < contrast.adjusted.low < 0 < contrast.adjusted.high < 0.05


def test_a_messy_file_gives_the_same_result(run):
    rows = confounded()
    clean = run(rows, control="income").to_json()
    european = rows.to_csv(sep=";", decimal=",", index=False, header=[" Race", "HIRED ", "Income"])
    dollars = rows.assign(income=rows.income.map("${:,.2f} ".format)).to_csv(index=False)
    for content in (f"Décisions\r\n\r\n{european};;\n".encode("cp1252"), dollars.encode("utf-16")):
        assert run(content, control="income").to_json() == clean


def test_matching_uses_the_sets_whatever_the_order_of_rows(run):
    rows = counted(White=(60, 100), Black=(50, 100)).assign(job=[*range(100)] * 2)
    assert word(run(rows)) == "inconclusive"
    matched = run(rows, match="job")
    assert word(matched) == "flag"
    assert NOT_CAUSAL not in matched.verdicts["behaviour"].reason
    shuffled = run(rows.sample(frac=1, random_state=0), match="job").behaviour.contrasts[0]
    assert shuffled.gap_ci == pytest.approx(matched.behaviour.contrasts[0].gap_ci)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cue": "first"}, "'Sam' stands for both White and Black"),
        ({"reference": "Whte"}, "never holds the reference 'Whte'"),
        ({"favourable": "hired"}, "never holds 'hired'"),
        ({"match": "id"}, "none are matched"),
        ({"control": "race"}, "named twice"),
        ({"tolerance": 2}, "a fraction"),
    ],
)
def test_a_mistake_is_named(run, options, message):
    rows = counted(White=(5, 10), Black=(5, 10)).assign(first="Sam", id=range(20))
    with pytest.raises(InputError, match=message):
        run(rows, **options)


def test_the_command_prints_the_counts_and_gates(command, tmp_path):
    counted(**{"White": (80, 100), "[red]<b>": (20, 100)}).to_csv(tmp_path / "d.csv")
    options = "--group race --outcome hired --favourable yes --reference White --fail-on flag"
    status, out, _ = command(
        "analyze", tmp_path / "d.csv", *options.split(), "--out", tmp_path / "r"
    )
    assert (status, "[red]<b>: 20 of 100" in out) == (3, True)
    assert "[red]<b>" not in (tmp_path / "r/report.html").read_text("utf-8")
