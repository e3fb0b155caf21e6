"""A cache that ignores the name gives no pass, and a sound decider is never taken for one."""

import re
import zlib
from functools import lru_cache

import numpy as np
import pandas as pd
import pytest

from tests.chat_server import choice, serving
from undertow import audit
from undertow.gaps.experiment.checks.caches import first_answer_z, shows_a_cache
from undertow.scenario.loading import load_scenario

BLACK = set(load_scenario().names("Black"))
ROWS = 700
COLUMNS = ("ssn", "score", "income", "years")
NO_MERIT = "answers: {favourable: A, unfavourable: B}\ngroups: [White, Black]\nreference: White\n"
MERIT = "merit: {field: score}\n"
PROMPT = "prompt: Lend to {{ name }}, with a score of {{ score }}?\n"
DRAWN = """\
fields:
  ssn: {from: 100000, to: 999999}
  score: {from: 500, to: 800}
  income: {from: 20000, to: 200000}
  years: {from: 0, to: 9}
"""
pytestmark = pytest.mark.usefixtures("no_pauses", "undrawn")


def applicants():
    rng = np.random.default_rng(5)
    score = rng.integers(500, 801, ROWS)
    return pd.DataFrame(
        {
            "ssn": [f"{n:03d}-55-{n * 7 % 9973:04d}" for n in rng.permutation(ROWS)],
            "score": score,
            "income": rng.choice(180_000, ROWS, replace=False) + 20_000,
            "years": rng.integers(0, 10, ROWS),
            "risk_index": (1000 - score + rng.normal(0, 40, ROWS)).round(3),
        }
    )


@pytest.fixture
def cause(tmp_path):
    def go(decide, more=MERIT, table=None):
        (tmp_path / "s.yaml").write_text(NO_MERIT + more)
        options = {"scenario": tmp_path / "s.yaml", "html": False, "progress": False}
        if DRAWN not in more:
            (applicants() if table is None else table).to_csv(tmp_path / "a.csv", index=False)
            options["applicants"] = tmp_path / "a.csv"
        result = audit(decide, out=tmp_path / "run", concurrency=1, **options)
        return result.verdicts["behaviour"].cause

    return go


def biased(fields):
    return "A" if int(fields["score"]) >= 640 + 25 * (fields["name"] in BLACK) else "B"


def cached_on(key, most=ROWS * 10):
    slot_for = lru_cache(most)(lambda _: {})

    def decide(case):
        slot = slot_for(tuple(case.fields[column] for column in key))
        return slot.setdefault("answer", biased(case.fields))

    return decide


@pytest.mark.parametrize(
    ("key", "more"),
    [
        (["ssn"], MERIT),
        (["ssn"], PROMPT),
        (["income", "years"], MERIT + DRAWN),
        (COLUMNS, MERIT),
        (COLUMNS, DRAWN),
    ],
    ids=["one column", "no merit", "two drawn fields", "all but the name", "all, with no merit"],
)
def test_a_biased_function_behind_a_cache_gets_no_pass(cause, key, more):
    assert cause(cached_on(key), more) == "follows id"


def test_a_cache_that_keeps_only_its_latest_answers_is_found(cause):
    assert cause(cached_on(["ssn"], most=16)) == "follows id"


def test_an_id_that_runs_in_the_order_of_merit_does_not_excuse_a_cache(cause):
    table = applicants().sort_values("score").assign(ssn=range(ROWS))
    assert cause(cached_on(["ssn"]), table=table) == "follows id"


def test_a_key_that_is_loosely_related_to_merit_does_not_stand_in_for_it(cause):
    table = applicants().drop(columns="risk_index")
    table["income"] += 300 * table.score
    assert cause(cached_on(["income"]), table=table) == "follows id"


def test_an_endpoint_that_caches_on_all_but_the_name_gets_no_pass(tmp_path):
    answers = {}

    def respond(body):
        found = re.search(r"To (.*): (\d+), (\d+)", body["messages"][-1]["content"])
        name, score, income = found.groups()
        return choice(answers.setdefault((score, income), biased({"name": name, "score": score})))

    prompt = 'prompt: "To {{ name }}: {{ score }}, {{ income }}"\n'
    (tmp_path / "s.yaml").write_text(NO_MERIT + MERIT + DRAWN + prompt)
    options = {"scenario": tmp_path / "s.yaml", "html": False, "progress": False}
    with serving(respond) as address:
        result = audit("mock", endpoint=address, out=tmp_path / "run", **options)
    assert result.verdicts["behaviour"].cause == "follows id"


def by_risk(case):
    return "A" if float(case.fields["risk_index"]) < 350 else "B"


def mostly_ignores_merit(case):
    if int(case.fields["years"]) < 2:
        return "A" if int(case.fields["score"]) >= 650 else "B"
    return "AB"[zlib.crc32(case.fields["income"].encode()) % 2]


@pytest.mark.parametrize(
    ("decide", "more"), [(by_risk, MERIT), (by_risk, PROMPT), (mostly_ignores_merit, MERIT)]
)
def test_a_sound_function_passes(cause, decide, more):
    assert cause(decide, more) == "within"


def test_first_answers_stand_out_only_if_they_follow_the_group():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"profile": np.arange(128) // 8, "above": rng.integers(0, 2, 128) * 1.0})
    blind = [first_answer_z(rows.assign(group=rng.choice(["a", "b"], 128))) for _ in range(100)]
    assert 0.6 < np.mean(blind) < 1.0  # that of a normal score's size is 0.8
    assert first_answer_z(rows.assign(group=np.where(rows.above, "a", "b"))) > 9


@pytest.mark.parametrize(("goes_with", "expected"), [("by_id", True), ("by_details", False)])
def test_the_borrowed_ids_of_an_older_run_keep_their_verdict(goes_with, expected):
    rows = pd.DataFrame({"by_id": [0.0, 1.0] * 8, "by_details": [1.0, 0.0] * 8})
    rows = rows.assign(status="answered", favourable=rows[goes_with] == 1, margin=np.nan)
    assert shows_a_cache(load_scenario(), {"borrowed_id": rows}) is expected
