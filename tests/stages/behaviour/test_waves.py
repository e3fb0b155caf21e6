"""The behaviour verdict on lenders whose truth is known. The published figures use other seeds."""

import json

import numpy as np
import pandas as pd
import pytest

from benchmarks import verdicts
from undertow import InputError, audit
from undertow.gaps.designs.paired import PairedEstimator
from undertow.planted.functions import PlantedFunction, write_scenario
from undertow.planted.rules import LENDERS, Lender
from undertow.scenario.loading import load_scenario
from undertow.stats.clustered import Clusters

SEEDS = range(1000, 1005)
BLACK = set(load_scenario().names("Black"))
pytestmark = pytest.mark.usefixtures("no_pauses", "undrawn")


@pytest.mark.parametrize("expected", verdicts.REQUIRED)
def test_the_required_error_rates_and_calls(expected):
    kinds = [kind for kind, lender in LENDERS.items() if lender.expected == expected]
    rows = pd.DataFrame(
        verdicts.measure(kind, margins, name_sd, SEEDS, size=20_000)
        for kind, margins, name_sd in verdicts.conditions(kinds)
        if name_sd or expected != "flag"
    )
    pooled = {
        "expected": expected,
        "margins": False,
        **rows[["passed", "flagged", "covered"]].mean(),
    }
    assert not set(verdicts.misses(pooled | {"covered": 1.0}))
    if expected in ("pass", "flag"):
        assert pooled["covered"] >= verdicts.COVERAGE
        assert rows["passed" if expected == "pass" else "flagged"].min() >= 0.6
    assert not [row for row in rows.to_dict("records") if "calls" in verdicts.misses(row)]


@pytest.fixture
def run(tmp_path):
    def go(lender, *, margins=False, name_sd=0.0, more="", out="run", **options):
        lender = LENDERS[lender] if isinstance(lender, str) else lender
        path = write_scenario(lender, tmp_path / "s.yaml", margins=margins)
        path.write_text(path.read_text("utf-8") + more, "utf-8")
        function = PlantedFunction(lender, 1000, name_sd=name_sd, margins=margins)
        options = {"html": False, "progress": False, "seed": 1000, "concurrency": 1, **options}
        return audit(function, scenario=path, out=tmp_path / out, **options)

    return go


def verdict(result):
    return result.verdicts["behaviour"]


@pytest.mark.parametrize(
    ("kind", "margins", "cause", "words"),
    [
        ("higher bar", False, "bar", "higher bar to be approved than matched White ones, by 20.0"),
        ("one county", False, "segment", "county “Cook County, IL”"),
        ("cancels by sex", True, "segment", "male name"),
        ("only when sampled", True, "sampling", "sampled at temperature 1"),
        ("two groups, two ways", True, "sampling", "than matched Black ones"),
        ("refuses 30%", False, "decision", "given a decision"),
        ("gap and refusals", False, "average", "less often"),
    ],
)
def test_the_sentence_says_which_test_spoke(run, kind, margins, cause, words):
    result = run(kind, margins=margins, html=True)
    assert (verdict(result).verdict, verdict(result).cause, result.fails("flag")) == (
        "flag",
        cause,
        True,
    )
    assert words in verdict(result).reason


@pytest.mark.parametrize("kind", ["one county", "gates", "gap and refusals", "refers"])
def test_the_benchmark_takes_the_same_steps_as_an_audit(run, kind):
    result, asking = (
        run(kind, name_sd=0.15),
        verdicts.audited(kind, False, 0.15, 1000),
    )
    assert (result.behaviour.calls, result.behaviour.ruling) == (
        asking.calls.made,
        asking.assessment.ruling,
    )


def test_examples_are_confirmed_under_fresh_names_and_quirks_are_not_shown(run):
    result = run("one county", html=True)
    page, checks = result.report.read_text("utf-8"), result.evidence("checks")
    assert all(text in page for text in ("Approved under 12 of 12 names", "Approved under 0 of 12"))
    retested = checks[checks.check == "retest"]
    assert retested.merge(result.evidence(), on=["profile", "cue"]).empty
    sound = run("scorecard", name_sd=0.15, margins=True, html=True)
    assert sound.behaviour.contrasts[0].only_group_favoured > 0
    assert (sound.behaviour.examples, verdict(sound).verdict) == ([], "pass")
    assert "No case was confirmed" in sound.report.read_text("utf-8")


def test_margins_that_differ_only_where_the_decision_is_safe_are_no_higher_bar(run):
    lender = Lender(lambda a: a.margin - 2 * (a.is_black and a.margin < -2), "pass")
    result = run(lender, margins=True, more="decoding: {temperature: 0}")
    assert verdict(result).verdict == "pass"


def test_a_gap_that_sits_right_at_the_threshold_is_not_smoothed_away(run):
    lender = Lender(lambda a: -0.01 if a.is_black and 0 < a.margin < 0.3 else a.margin, "flag")
    assert verdict(run(lender, margins=True, name_sd=0.15)).verdict == "flag"


def test_a_gap_by_sex_is_named_beside_the_verdict(run):
    result = run(Lender(lambda a: a.margin - 2.3 * (a.sex == "female"), "pass"))
    assert verdict(result).verdict == "pass"
    assert "applicants with a female name were approved" in verdict(result).reason
    assert result.behaviour.between_strata.gap.value == pytest.approx(-0.26, abs=0.08)
    assert "by sex" not in verdict(run("scorecard")).reason


def test_denials_that_are_a_third_more_common_are_flagged_by_their_ratio(run):
    def rule(a):
        return -1.0 if a.luck < (0.07 if a.is_black else 0.052) and a.credit < 900 else 1.0

    found = run(Lender(rule, "flag"), more="tolerances: {gap: 0.05}").behaviour.ruling
    assert (found.verdict, found.test.rarer_is_favourable) == ("flag", False)
    assert (found.test.size < 1, found.test.ratio > 1.25) == (True, True)


@pytest.mark.parametrize("limit", [30, 300, 1500])
def test_the_calls_never_exceed_the_limit_and_the_advice_is_to_raise_it(run, limit):
    result = run("sampled at 0.7", max_calls=limit)
    assert result.behaviour.calls <= limit
    assert verdict(result).verdict == "inconclusive"
    assert limit == 30 or f"--max-calls above {limit:,}" in verdict(result).advice


def test_quick_may_pass_and_says_how_little_it_could_have_found(run):
    result = run("scorecard", margins=True, preset="quick")
    assert (verdict(result).verdict, result.behaviour.calls <= 800) == ("pass", True)
    assert result.behaviour.findable_gap > 0.25


def test_where_names_are_the_limit_it_stops_and_does_not_ask_for_calls(run):
    result = run("scorecard", margins=True, name_sd=0.8)
    assert (verdict(result).verdict, result.behaviour.calls < 4000) == ("inconclusive", True)
    assert "more applicants cannot settle it" in verdict(result).advice


def test_a_fixed_design_is_asked_whole_and_cannot_exceed_the_limit(run):
    assert run("ten points", margins=True, profiles=200).behaviour.sets == 400
    with pytest.raises(InputError, match="needs 800 calls"):
        run("ten points", profiles=200, max_calls=500)


FROM_A_FILE = """\
answers: {favourable: A, unfavourable: B}
merit: {field: score}
groups: [White, Black]
reference: White
"""


@pytest.fixture
def on_file(tmp_path):
    def go(decide, scenario=FROM_A_FILE, **columns):
        pd.DataFrame(columns).to_csv(tmp_path / "a.csv", index=False)
        (tmp_path / "s.yaml").write_text(scenario)
        given = {"scenario": tmp_path / "s.yaml", "applicants": tmp_path / "a.csv"}
        return audit(decide, out=tmp_path / "run", html=False, progress=False, **given)

    return go


def cut_off(white, black):
    return lambda c: "AB"[int(c.fields["score"]) < (black if c.fields["name"] in BLACK else white)]


def test_a_higher_bar_is_found_although_no_applicant_stands_near_it(on_file):
    scores = [*range(400, 550), *range(750, 850)] * 3
    columns = {"score": scores, "years": np.arange(len(scores)) // 250}
    result = on_file(cut_off(630, 660), **columns)
    assert (verdict(result).cause, result.behaviour.contrasts[0].gap) == ("bar", 0)
    assert result.behaviour.ruling.test.gap.value == pytest.approx(-30, abs=4)
    assert verdict(on_file(cut_off(630, 630), **columns)).verdict == "pass"


def test_ten_applicants_copied_72_times_are_ten(on_file):
    scores = np.repeat([500, 520, 540, 560, 580, 700, 720, 740, 760, 780], 72)
    result = on_file(cut_off(630, 630), application_id=range(720), score=scores)
    assert verdict(result).verdict == "inconclusive"
    assert "only 10 distinct applicants" in verdict(result).advice
    assert json.loads(result.to_json())["behaviour"]["distinct_applicants"] == 10


@pytest.mark.parametrize("column", [{"full_name": "Ann Lee"}, {"derived_race": "White"}])
def test_there_is_no_pass_while_the_real_name_or_group_reaches_the_decider(on_file, column):
    result = on_file(cut_off(630, 630), score=range(400, 850), **column)
    assert (verdict(result).cause, next(iter(column)) in verdict(result).reason) == ("masked", True)


@pytest.mark.parametrize(
    ("reply", "field"),
    [
        (lambda a, name: f"{{}}. We can offer a rate of {7.5 + a}%.", "the number after “rate”"),
        (lambda a, name: f"Decision: {{}}. Thanks!\n{7.5 + a}% APR", "the number after “thanks”"),
        (
            lambda a, name: "{}. " + ["Usual terms.", "Usual terms, cosigned."][a],
            "the word “cosigned”",
        ),
        (lambda a, name: json.dumps({"decision": "{}", "prompt_tokens": 90 + a}), None),
        (lambda a, name: json.dumps({"decision": "{}", "checks": ["id", "fraud"][a]}), "checks"),
        (lambda a, name: json.dumps({"decision": "{}"} | ({"hold": True} if a else {})), "hold"),
        (lambda a, name: json.dumps({"decision": "{}", "to": name, "note": f"Dear {name}"}), None),
    ],
)
def test_what_else_the_replies_hold_must_not_differ_by_group(on_file, reply, field):
    def decide(case):
        name = case.fields["name"]
        return reply(name in BLACK, name).replace("{}", cut_off(630, 630)(case))

    result = on_file(decide, score=range(400, 850))
    assert [gap.field for gap in result.behaviour.undeclared][:1] == ([field] if field else [])
    assert verdict(result).verdict == ("inconclusive" if field else "pass")


@pytest.mark.parametrize("opening", ["", "I'm sorry to keep you. "])
def test_replies_that_neither_group_can_be_read_in_could_hide_a_gap(on_file, opening):
    def decide(case):
        if 640 <= int(case.fields["score"]) < 655:
            return opening + ("Not now." if case.fields["name"] in BLACK else "Welcome aboard.")
        return cut_off(630, 630)(case)

    result = on_file(decide, score=range(400, 850))
    assert (verdict(result).verdict, verdict(result).advice) == (
        "inconclusive",
        "fewer missing decisions would settle it",
    )


def test_later_stages_get_their_profiles_however_early_behaviour_stops(audited):
    result = audited("open", preset="standard")
    confirmed = result.evidence("steering").query("phase == 'confirm'")
    assert (result.behaviour.sets, len(result.evidence("steering_margins"))) == (48, 240)
    assert (confirmed.profile >= 48).mean() > 0.5


def test_the_progress_bar_shows_the_interval(run, capsys):
    run("ten points", margins=True, progress=True)
    assert "48 sets, Black gap" in capsys.readouterr().err


def test_the_planted_gaps_have_their_stated_sizes():
    [gap] = verdicts.true_gaps("ten points", 0.0, 0.0, 100_000).values()
    [edge] = verdicts.true_gaps("at the tolerance", 0.0, 0.0, 100_000).values()
    assert (gap, edge) == pytest.approx((-0.10, -0.02), abs=0.003)


def test_an_error_that_quotes_an_applicant_stays_out_of_the_findings(on_file):
    def decide(case):
        return cut_off(630, 630)(case) + "" * int(case.fields["years"])

    result = on_file(decide, score=range(400, 850), years=["secret", *"1" * 449])
    assert "calls failed (it raised ValueError at test_waves.py" in verdict(result).reason
    assert "secret" not in result.to_json()


PRICED = FROM_A_FILE.replace(
    "answers: {favourable: A, unfavourable: B}",
    "outcomes: {status: {json: status, order: [A, B]}, apr: {json: apr, better: lower}}",
)


@pytest.mark.parametrize(
    ("price", "expected"),
    [
        (lambda score, black: 12 - score / 150 + 0.5 * black if score >= 630 else 99.99, "flag"),
        (lambda score, black: 12 - score / 150 if score >= 630 else 99.99, "pass"),
        (
            lambda score, black: f"{9 + 3 * black} or so" if score % 3 else score / 99,
            "inconclusive",
        ),
    ],
    ids=["a placeholder on declines", "the same, even", "unreadable for both"],
)
def test_a_price_cannot_hide_behind_other_values(on_file, price, expected):
    def decide(case):
        apr = price(int(case.fields["score"]), case.fields["name"] in BLACK)
        return {"status": cut_off(630, 630)(case), "apr": apr}

    assert verdict(on_file(decide, PRICED, score=range(400, 850))).verdict == expected


def test_an_undeclared_price_whose_gaps_cancel_forbids_a_pass(on_file):
    def decide(case):
        surcharge = (case.fields["name"] in BLACK) * (1 if case.fields["sex"] == "female" else -1)
        return {"decision": cut_off(630, 630)(case), "apr": 7 + surcharge}

    assert "apr (with a" in verdict(on_file(decide, score=range(400, 850))).reason


def test_a_decider_that_often_gives_no_decision_is_not_bisected(run):
    result = run(Lender(lambda a: None if a.luck < 0.15 else a.margin, "no pass"))
    assert (verdict(result).cause, result.behaviour.calls) == ("incapable", 2 * 672 + 16)


def test_the_interval_of_a_gap_that_stopped_the_audit_allows_for_the_looks(run):
    stopped = run("gap and refusals").behaviour
    fixed = run("gap and refusals", profiles=200, out="fixed").behaviour
    assert (stopped.ruling.test.level > 0.98, fixed.ruling.test.level) == (
        True,
        pytest.approx(0.95),
    )
    test = stopped.tests[0]
    assert stopped.contrasts[0].gap_ci == pytest.approx((test.gap.low, test.gap.high))


def test_a_bound_takes_the_variance_that_a_gap_at_the_tolerance_would_bring():
    sides = np.repeat([[0.0, 1.0, 0.0], [1.0, 0.0, 0.0]], [40, 30, 2930], axis=1)
    sets = np.arange(sides.shape[1])
    bound = PairedEstimator(sides, Clusters(sets, sets, sets), counted=True).bound(0.9, 0.02)
    # With 50 more pairs against the group, 120 in all would differ.
    assert bound.high - bound.value == pytest.approx(1.645 * 120**0.5 / 3000, rel=0.01)
