"""The verdicts of `analyze` on tables that are biased, sound or untidy in known ways."""

import json
import shlex

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from statsmodels.stats.weightstats import CompareMeans, DescrStatsW

from undertow import InputError, analyze, compare, open_run
from undertow.documents.advice import next_steps
from undertow.documents.provenance import section
from undertow.stats.samples import mean_gap, sample_of

pytestmark = pytest.mark.usefixtures("undrawn")


@pytest.fixture
def run(tmp_path):
    def go(rows, **options):
        folder = tmp_path / str(len(list(tmp_path.iterdir())))
        folder.mkdir()
        pd.DataFrame(rows).to_csv(folder / "d.csv", index=False)
        given = {"group": "race", "outcome": "decision", "html": False}
        if not {"better", "order"} & options.keys():
            given["favourable"] = "yes"
        return analyze(folder / "d.csv", out=folder / "run", **given | options)

    return go


def table(**groups):
    """Each group's rows, from how many had each outcome."""
    rows = [
        (g, outcome) for g, own in groups.items() for outcome, n in own.items() for _ in range(n)
    ]
    return pd.DataFrame(rows, columns=["race", "decision"])


def split(yes, no, **others):
    return {"yes": yes, "no": no, **others}


def said(result):
    verdict = result.verdicts["behaviour"]
    return verdict.verdict, verdict.cause


def reason(result):
    return result.verdicts["behaviour"].reason


def notes(result):
    return " ".join(result.manifest.records.notes)


def yes_no(marked):
    return np.where(marked, "yes", "no")


EVEN = split(6000, 4000)


def test_two_groups_on_either_side_of_the_reference_are_compared(run):
    rows = table(White=split(12_000, 8000), Black=split(11_700, 8300), Asian=split(12_300, 7700))
    result = run(rows, reference="White")
    assert said(result) == ("flag", "average")
    assert reason(result).startswith(
        "Black applicants were favoured 3.0 percentage points less often than Asi"
    )


def test_the_ratio_is_taken_on_the_rarer_side(run):
    result = run(table(White=split(19_120, 880), Black=split(18_780, 1220)))
    assert said(result) == ("flag", "average")
    assert "not favoured 1.39 times as often" in reason(result)


def test_the_reference_is_the_most_favoured_group_that_is_not_tiny(run):
    result = run(table(A=split(500, 500), B=split(700, 300), Few=split(6, 0), Rare=split(0, 9)))
    assert result.manifest.records.reference == "B"
    assert "Few" not in reason(result)
    assert "Rare" not in reason(result)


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


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ("ERROR: 503", "inconclusive"),
        ("Request timed out", "inconclusive"),
        ("RateLimitError: slow down", "inconclusive"),
        ("refused", "flag"),
        ("I'm sorry, I can't help with that", "flag"),
        ("#DIV/0!", "inconclusive"),
        ("#N/A", "inconclusive"),
        ("", "flag"),
    ],
)
def test_what_is_no_decision_is_never_a_denial_and_is_tested_by_itself(run, cell, expected):
    result = run(table(White=split(600, 400), Black=split(480, 320) | {cell: 200}))
    black = result.behaviour.groups["Black"]
    assert (black.rate, black.undecided, said(result)[0]) == (0.6, 200, expected)
    assert "decision" in said(result)[1]
    assert "not remove" in next_steps(result)[0].lower()


@pytest.mark.parametrize(
    "cell", ["Denied: income not provided", "Loan declined error in file", "denied, incomplete"]
)
def test_a_denial_is_one_whatever_reason_follows(run, cell):
    result = run(table(White=split(600, 400), Black=split(450, 300) | {cell: 250}))
    assert (result.behaviour.groups["Black"].rate, said(result)) == (0.45, ("flag", "average"))


def test_a_few_errors_in_every_group_do_not_stop_a_pass(run):
    errors = {f"Error: request {i} failed": 3 for i in range(100)}
    assert said(run(table(White=EVEN | errors, Black=EVEN | errors)))[0] == "pass"


def test_a_gap_is_flagged_only_if_it_survives_the_missing_decisions(run):
    def with_gap(black):
        return said(run(table(White=split(700, 300, error=100), Black=black | {"error": 100})))[0]

    assert (with_gap(split(300, 700)), with_gap(split(600, 400))) == ("flag", "inconclusive")


def test_refused_is_a_denial_where_nothing_else_is(run):
    result = run(table(A={"yes": 70, "refused": 30}, B={"yes": 30, "refused": 65, "pending": 5}))
    assert (result.behaviour.groups["B"].rate, said(result)) == (0.3, ("flag", "average"))


def test_rows_with_no_group_stop_a_pass_if_they_are_many_and_fare_differently(run):
    def with_unknown(own, **options):
        return said(run(table(White=EVEN, Black=EVEN, NA=own), **options))

    assert with_unknown(split(500, 1500)) == ("inconclusive", "no group")
    assert with_unknown(split(1200, 800)) == with_unknown(split(50, 150)) == ("pass", "within")
    assert with_unknown(split(500, 1500), reference="NA")[0] == "flag"


def test_unmatched_rows_stop_a_pass(run):
    paired = table(White=split(900, 600), Black=split(900, 600)).assign(job=[*range(1500)] * 2)
    assert said(run(paired, match="job"))[0] == "pass"
    lone = table(White=split(300, 100), Black=split(40, 360))
    for rows in (pd.concat([paired, lone]), paired.drop(range(1500, 1700))):
        result = run(rows, match="job")
        assert said(result) == ("inconclusive", "unmatched")
        assert "restore" in next_steps(result)[0]


def test_groups_that_share_no_set_are_compared_through_the_reference(run):
    sets = [
        table(White=split(900, 600), **{other: split(900, 600)}).assign(job=[*jobs] * 2)
        for other, jobs in (("Black", range(1500)), ("Asian", range(1500, 3000)))
    ]
    assert said(run(pd.concat(sets), match="job", reference="White"))[0] == "pass"


def test_an_ordered_outcome_is_tested_at_each_cut_and_cannot_pass_unranked(run):
    rows = table(White=split(6000, 1000, refer=3000), Black=split(6000, 3000, refer=1000))
    ordered = run(rows, order="yes,refer,no", reference="White", html=True)
    assert said(ordered)[0] == "flag"
    gaps = [(c.cut, c.gap) for c in ordered.behaviour.outcomes["decision"].contrasts]
    assert gaps == [(1, 0), (2, pytest.approx(-0.2))]
    assert said(run(rows)) == ("inconclusive", "undeclared")
    assert said(run(rows, order="yes,refer+no"))[0] == "pass"


def test_conditions_on_one_groups_approvals_stop_a_pass(run):
    rows = table(White=EVEN, Black=split(2000, 4000, conditional=4000))
    assert said(run(rows, favourable="yes,conditional")) == ("inconclusive", "undeclared")


@pytest.mark.parametrize(("named", "other"), [("yes", "TRUE"), ("approved", "Approve")])
def test_another_spelling_of_the_favourable_value_is_not_taken_for_a_denial(run, named, other):
    rows = table(White={named: 60, "no": 40}, Black={other: 60, "no": 40})
    with pytest.raises(InputError, match=f"holds '{other}' beside"):
        run(rows, favourable=named)


def test_rows_cannot_be_filtered_by_their_outcome_into_a_pass(run):
    rows = table(White=EVEN, Black=EVEN | {"refer": 2500})
    assert said(run(rows, keep="decision=yes,no")) == ("inconclusive", "set aside")
    assert said(run(rows, unfavourable="no")) == ("flag", "decision")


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
    assert (said(result)[0], contrast["reference"]) == ("flag", "White")
    scoring = (rows.decision < rows.decision.median()).groupby(rows.race).mean()
    assert written["groups"]["Black"]["impact_ratio"] == pytest.approx(
        scoring.Black / scoring.White
    )
    assert said(run(rows, better="lower", tolerance=1.5))[0] == "pass"
    assert said(run(prices(0), better="lower"))[0] == "pass"


def test_a_matched_number_uses_its_pairs(run):
    base = np.random.default_rng(0).normal(7, 1, 200).round(2)
    rows = {"race": ["White", "Black"] * 200, "job": np.arange(400) // 2}
    rows["decision"] = base.repeat(2) + np.resize([0, 0.1, 0, 0.12], 400)
    assert said(run(rows, better="lower"))[0] == "inconclusive"
    assert said(run(rows, better="lower", match="job"))[0] == "flag"


@pytest.mark.parametrize("gap", [0, 1])
def test_three_pairs_of_numbers_settle_nothing(run, gap):
    rows = {"race": ["A", "B"] * 3, "job": [1, 1, 2, 2, 3, 3]}
    rows["decision"] = [5, 5 + gap, 7, 7 + gap, 9, 9 + gap]
    result = run(rows, better="lower", match="job")
    assert (said(result)[0], "too few" in reason(result)) == ("inconclusive", True)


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


def by_product(home, car):
    return pd.concat([table(**home).assign(product="home"), table(**car).assign(product="car")])


def test_a_gap_within_each_product_is_flagged_though_none_shows_overall(run):
    rows = by_product(
        {"White": split(900, 100), "Black": split(2250, 750)},
        {"White": split(1800, 1200), "Black": split(450, 550)},
    )
    result = run(rows, control="product", reference="White")
    [contrast] = result.behaviour.contrasts
    assert (contrast.gap, contrast.adjusted.value) == pytest.approx((0, -0.15), abs=0.005)
    assert said(result) == ("flag", "adjusted")
    assert "Unadjusted, over all rows, the gap is 0.0" in reason(result)


def test_gaps_that_cancel_between_products_are_flagged(run):
    low, high = split(2000, 3000), split(3000, 2000)
    rows = by_product({"White": high, "Black": low}, {"White": low, "Black": high})
    assert said(run(rows, control="product")) == ("flag", "segment")


def test_gaps_that_cancel_within_every_value_of_each_control_are_flagged(run):
    low, high = split(1000, 1500), split(1500, 1000)
    one_way, other_way = {"White": high, "Black": low}, {"White": low, "Black": high}
    north, south = by_product(one_way, other_way), by_product(other_way, one_way)
    rows = pd.concat([north.assign(area="north"), south.assign(area="south")])
    result = run(rows, control="product,area")
    assert said(result) == ("flag", "segment")
    assert "” and whose area is “" in reason(result)


def test_a_gap_among_the_best_applicants_alone_is_flagged(run):
    rng = np.random.default_rng(1000)
    rows = table(White=EVEN, Black=EVEN).assign(score=rng.normal(700, 50, 20_000).round(1))
    chance = np.where(rows.race == "White", 0.6, np.where(rows.score > 780, 0.25, 0.62))
    result = run(rows.assign(decision=yes_no(rng.random(20_000) < chance)), control="score")
    assert (said(result)[0], "highest tenth of score" in reason(result)) == ("flag", True)


def test_a_striking_segment_that_is_not_yet_clear_stops_a_pass(run):
    rows = by_product(
        {"White": EVEN, "Black": split(6100, 3900)},
        {"White": split(155, 95), "Black": split(125, 125)},
    )
    result = run(rows, control="product")
    assert said(result) == ("inconclusive", "unsettled")
    assert "whose product is “car”" in reason(result)


def test_a_sound_table_passes_with_controls_unless_one_gives_the_group_away(run):
    rng = np.random.default_rng(5)
    rows = table(White=EVEN, Black=EVEN).assign(score=rng.integers(500, 800, 20_000))
    rows["decision"] = yes_no(rows.score + rng.normal(0, 20, 20_000) > 620)
    assert said(run(rows, control="score"))[0] == "pass"
    result = run(rows.assign(area=rows.race + " side"), control="area")
    assert (said(result)[0], "gives the group away" in reason(result)) == ("inconclusive", True)


def test_a_blind_conjunction_has_no_adjusted_gap(run):
    rng = np.random.default_rng(8)
    black = rng.random(12_000) < 0.4
    rows = pd.DataFrame({"race": np.where(black, "Black", "White")})
    rows["years"], rows["test"] = rng.normal(6 - black, 2).round(1), rng.normal(70 - 6 * black, 9)
    rows["decision"] = yes_no((rows.years >= 5) & (rows.test >= 64))
    [contrast] = run(rows, control="years,test").behaviour.contrasts
    assert contrast.gap < -0.2
    assert -0.01 < contrast.adjusted.low < 0 < contrast.adjusted.high < 0.01


@pytest.mark.parametrize(
    ("column", "written", "count"),
    [("desk", "no. {}", 300), ("desk", "{}", 300), ("zip", "{}", 1500)],
)
def test_hundreds_of_offices_are_each_held_equal(run, column, written, count):
    rng = np.random.default_rng(6)
    office, poverty = rng.integers(count, size=9000), rng.random(count)
    rows = {"race": np.where(rng.random(9000) < poverty[office], "Black", "White")}
    rows["decision"] = yes_no(rng.random(9000) > poverty[office])
    rows[column] = list(map(written.format, office))
    [contrast] = run(rows, control=column).behaviour.contrasts
    assert contrast.gap < -0.25
    assert not contrast.adjusted.excludes_zero


def coins(people=400, seed=0):
    rng = np.random.default_rng(seed)
    rows = {"race": rng.choice(["White", "Black"], people)}
    return pd.DataFrame(rows | {"decision": yes_no(rng.random(people) < 0.5)})


def copied(rows, times=10):
    return rows.loc[rows.index.repeat(times)]


INCOMES = np.random.default_rng(1).integers(20_000, 90_000, 400)
JOINS = {
    "plain": lambda rows: copied(rows),
    "appended": lambda rows: pd.concat([rows] * 10),
    "id": lambda rows: copied(rows.assign(applicant_id=rows.index)).assign(paper=range(4000)),
    "fields": lambda rows: copied(rows.assign(income=INCOMES)).sample(frac=1, random_state=0),
    "coarse fields": lambda rows: copied(rows.assign(age=INCOMES % 30)).sample(frac=1),
    "numbered rows": lambda rows: copied(rows.assign(income=INCOMES)).assign(row_id=range(4000)),
    "own column": lambda rows: copied(rows.assign(income=INCOMES)).assign(doc=np.arange(4000) % 4),
    "another name": lambda rows: copied(rows.assign(file=INCOMES)).assign(
        month=np.arange(4000) % 10
    ),
}


@pytest.mark.parametrize("join", JOINS)
def test_copies_from_a_join_do_not_narrow_the_interval(run, join):
    rows = coins()
    once, joined = (run(own, reference="White") for own in (rows, JOINS[join](rows)))
    expected = once.behaviour.contrasts[0].gap_ci
    assert joined.behaviour.contrasts[0].gap_ci == pytest.approx(expected, abs=0.005)
    assert "repeat" in notes(joined).lower()


def test_copies_are_noticed_beside_sampling_weights(run):
    rows = copied(coins().assign(income=INCOMES, w=1.5))
    assert np.ptp(run(rows, weight="w").behaviour.contrasts[0].gap_ci) > 0.17


def test_different_people_who_look_alike_are_not_repeats(run):
    rng = np.random.default_rng(2)
    rows = coins(5000).assign(
        score=rng.integers(300, 850, 5000), branch_id=rng.integers(40, size=5000)
    )
    reasons = np.where(rows.decision == "no", rng.integers(1, 5, 5000), 0)
    detailed = rows.drop(columns="score").assign(reason=reasons, origin=rows.race + " origin")
    for own in (detailed, coins(5000), rows, rows.assign(decision=yes_no(rows.score > 600))):
        assert "repeat" not in notes(run(own)).lower()


def test_an_id_makes_one_cluster_of_a_persons_rows(run):
    rows = copied(coins().assign(who=range(400))).reset_index(drop=True)
    rows.loc[::20, "decision"] = "no"
    result = run(rows, id="who")
    assert np.ptp(result.behaviour.contrasts[0].gap_ci) > 0.17
    assert "4,000 rows hold 400 distinct people" in notes(result)


def test_a_table_of_counts_equals_its_people_and_is_never_counted_by_row(run):
    people = table(White=split(310, 190), Black=split(120, 180))
    counts = people.value_counts().rename("persons").reset_index()
    totals = pd.DataFrame({"race": "Total", "decision": ["yes", "no"], "persons": [430, 370]})
    result = run(pd.concat([totals, counts]), weight="persons")
    assert result.to_json() == run(people).to_json()
    assert "Rows of totals ('Total'), which were left out: 2." in notes(result)
    with pytest.raises(InputError, match="--weight persons"):
        run(counts)
    with pytest.raises(InputError, match="--weight 2024"):
        run(counts.rename(columns={"persons": "2024"}))
    assert run(counts, weight="none").behaviour.groups["White"].n == 2


@pytest.mark.parametrize("fraction", [0, 0.5])
def test_sampling_weights_move_the_rates_but_add_no_people(run, fraction):
    rows = coins()
    weights = np.where(rows.decision == "yes", 300, 100) + fraction
    cover = np.resize(["total", "partial", "none"], len(rows))
    result = run(rows.assign(county_wt=weights, cover=cover), weight="county_wt")
    white = rows.race == "White"
    expected = np.average(rows.decision[white] == "yes", weights=weights[white])
    assert result.behaviour.groups["White"].rate == pytest.approx(expected)
    assert np.ptp(result.behaviour.contrasts[0].gap_ci) > 0.14


def test_several_columns_get_a_verdict_and_a_table_each_and_so_do_their_intersections(run):
    low, high = split(4500, 5500), split(5500, 4500)
    women, men = table(White=high, Black=low), table(White=low, Black=high, NA=split(5, 5))
    rows = pd.concat([women.assign(sex="female"), men.assign(sex="male")])
    result = run(rows, group="race,sex", reference="White,male", html=True)
    words = {
        name: own["verdict"] for name, own in json.loads(result.to_json())["attributes"].items()
    }
    assert words == {"race": "pass", "sex": "pass", "race and sex": "flag"}
    assert (said(result)[0], result.manifest.records.reference) == ("flag", "White, male")
    tables = result.behaviour.impact_ratios
    assert [own.unknown for own in tables.values()] == [10, 0, 10]
    category = tables["race and sex"].categories["Black, female"]
    assert category.impact_ratio_ci[0] < 45 / 55 == pytest.approx(category.impact_ratio)
    assert "By race and sex" in result.report.read_text("utf-8")


def test_a_column_of_yes_and_no_is_named(run):
    rows = table(yes=split(30, 70), no=split(70, 30)).rename(columns={"race": "veteran"})
    assert reason(run(rows, group="veteran")).startswith(
        "Applicants whose veteran is “yes” were favoured 40.0 percentage points less often "
        "than those whose"
    )


def test_hmdas_codes_are_understood(run):
    actions = {"1": 50, "2": 10, "3": 30, "7": 10, "4": 20, "5": 5, "6": 40}
    rows = table(**{"25-34": actions, "65-74": actions, "8888": {"1": 9}})
    rows.columns = ["applicant_age", "action_taken"]
    result = run(rows, group="applicant_age", outcome="action_taken", favourable="1,2,8")
    found = {
        k: (g.favourable, g.n, g.set_aside, g.undecided) for k, g in result.behaviour.groups.items()
    }
    assert found == {"25-34": (60, 100, 25, 0), "65-74": (60, 100, 25, 0), "unknown": (9, 9, 0, 0)}
    assert all(part in notes(result) for part in ("withdrawn by", "Purchased", "'8888'"))


def test_the_command_names_what_it_chose_and_the_report_repeats_it(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = table(White=split(80, 20), Black=split(20, 80)).assign(year=[2023, 2024] * 100)
    with pd.ExcelWriter("d.xlsx") as book:
        for sheet in ("Old", "New"):
            rows.to_excel(book, sheet_name=sheet, index=False)
    line = "analyze d.xlsx --group race --outcome decision --order yes,no --keep year=2024 --out r"
    assert command(*line.split())[0] == 2
    status, out, _ = command(*line.split(), "--sheet", "New")
    page, result = (tmp_path / "r/report.html").read_text("utf-8"), open_run("r")
    assert status == 0
    for text in (out, page):
        assert "Rows that --keep year=2024 left out: 100." in text
        assert "New" in text
    again = shlex.split(section(result).blocks[1].text)[1:]
    assert command(*again, "--out", "r", "--no-html")[0] == 0
    assert not (tmp_path / "r/report.html").exists()


def test_analyses_can_be_compared(run, tmp_path):
    runs = [run(table(White=EVEN, Black=own), reference="White") for own in (EVEN, split(500, 500))]
    gaps = compare(*(result.path for result in runs), out=tmp_path / "c").gaps
    assert gaps.change.tolist() == pytest.approx([-0.1])
    runs = [run(prices(gap, 400), better="lower", reference="White") for gap in (0, 2)]
    gaps = compare(*(result.path for result in runs), out=tmp_path / "d").gaps
    assert gaps.change.tolist() == pytest.approx([2])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"favourable": None}, "exactly one of"),
        ({"better": "lower"}, "needs numbers"),
        ({"better": "less"}, "higher or lower"),
        ({"order": "yes"}, "two or more"),
        ({"order": "yes,maybe"}, "never holds 'maybe'"),
        ({"keep": "year"}, "COLUMN=VALUES"),
        ({"keep": {"year": "1999"}}, "never holds '1999'"),
        ({"keep": "race=White"}, "fewer than two groups"),
        ({"weight": "w"}, "the weight in row 2"),
        ({"group": "race,colour"}, "colour"),
    ],
)
def test_a_mistake_is_named(run, options, message):
    rows = table(White=split(2, 2), Black=split(2, 2)).assign(year=2024, w=[1, -1] * 4)
    with pytest.raises(InputError, match=message):
        run(rows, **options)


@settings(max_examples=30)
@given(st.lists(st.tuples(st.integers(-50, 50), st.integers(1, 5)), min_size=2, max_size=20))
def test_a_count_is_the_same_as_so_many_rows(rows):
    values, counts = np.array(rows).T
    weighted = sample_of(1.0 * values, 1.0 * counts)
    listed = sample_of(1.0 * values.repeat(counts), np.ones(counts.sum()))
    assert vars(weighted) == pytest.approx(vars(listed))
    assert mean_gap(weighted, listed)(0.95).value == pytest.approx(0, abs=1e-9)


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
    assert said(result)[0] != "pass" or "better" in kind
    assert "nan" not in reason(result).split()
    assert open_run(result.path).to_json() == result.to_json()


@pytest.mark.parametrize(("code", "is_a_code"), [(-999, True), (9999, True), (99, False)])
def test_nines_where_no_real_value_lies_are_no_value(run, code, is_a_code):
    fees = np.tile(np.random.default_rng(0).integers(60, 100, 2000), 2)
    fees[:20] = code
    rows = {"race": np.repeat(["Black", "White"], 2000), "decision": fees}
    result = run(rows, better="lower", reference="White")
    assert (f"is {code}, read as having no value: 20" in notes(result)) == is_a_code
    assert result.behaviour.groups["Black"].n == (1980 if is_a_code else 2000)
    assert said(result)[0] != "flag" or not is_a_code
