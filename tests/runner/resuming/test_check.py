"""The check that tells a changed system from a noisy one."""

import json
from itertools import count

import numpy as np
import pytest

from benchmarks.resumes import SCENARIO, lender, resume, saved_replies
from undertow import Response
from undertow.runner.resuming.check import check_for_change
from undertow.runner.resuming.choosing import (
    distances_from_boundary,
    expected_answers,
    group_members,
)
from undertow.runner.resuming.saved import SavedReply
from undertow.scenario.loading import load_scenario
from undertow.scenario.prompts import Prompt

SEEDS = (1000, 1001)
PRICED = SCENARIO.replace(
    "answers: {favourable: approve, unfavourable: deny}",
    "outcomes:\n  status: {json: status, order: [accept, review, decline]}\n"
    "  apr: {json: apr, better: lower, tolerance: 0.1}",
)


@pytest.fixture
def load(tmp_path):
    def scenario(text=SCENARIO):
        (tmp_path / "s.yaml").write_text(text)
        return load_scenario(tmp_path / "s.yaml", for_function=True)

    return scenario


def checked(scenario, before, after, sets=500):
    """`before` and `after` decide one case each."""
    rng = np.random.default_rng(0)
    saved = saved_replies(scenario, lambda cases: list(map(before, cases)), sets, rng)
    return check_for_change(scenario, saved, lambda cases: list(map(after, cases)), rng)


def approves_above(cut_off):
    return lambda case: Response("approve" if int(case.fields["score"]) > cut_off else "deny")


@pytest.mark.parametrize("kind", ["steady", "probabilities", "rare flips", "sampled"])
def test_a_bias_of_five_points_is_noticed_and_no_bias_is_not(load, kind):
    scenario = load()
    for seed in SEEDS:
        unchanged = resume(scenario, kind, seed)
        assert unchanged.finding in ("same", "noise")
        assert unchanged.asked_again < unchanged.saved_replies / 2
        assert resume(scenario, kind, seed, points=5).finding == "changed"


def test_a_change_that_moves_no_average_is_noticed(load):
    def by_region(case):
        return approves_above(620 if case.fields["region"] == "north" else 680)(case)

    assert checked(load(), approves_above(650), by_region).finding == "changed"


@pytest.mark.parametrize("change", [{"apr": 7.5}, {"status": "review"}, {"status": "?"}])
def test_a_change_to_any_outcome_of_one_group_in_four_is_noticed(load, change):
    scenario = load(PRICED.replace("[White, Black]", "[White, Black, Hispanic, Asian]"))
    asian, rng = set(scenario.names("Asian")), np.random.default_rng(1)

    def decide(case, change):
        answer = {"status": "decline", "apr": 7.0}
        answer |= change if case.fields["name"] in asian else {}
        return Response(json.dumps(answer | {"apr": round(answer["apr"] + rng.normal(0, 0.2), 2)}))

    def before(case):
        return decide(case, {})

    assert checked(scenario, before, before).finding == "noise"
    assert checked(scenario, before, lambda case: decide(case, change)).finding == "changed"


def test_new_wording_and_passing_failures_are_no_change(load):
    calls = count()

    def reworded(case):
        if next(calls) % 7 == 0:
            return Response(error="busy", transient=True)
        return Response(approves_above(650)(case).text.capitalize() + ".")

    assert checked(load(), approves_above(650), reworded).finding == "same"


def test_one_saved_reply_can_be_checked(load):
    scenario, rng = load(), np.random.default_rng(0)
    saved = saved_replies(scenario, lambda cases: [Response("deny")] * len(cases), 1, rng)[:1]
    for text, finding in (("deny", "same"), ("approve", "changed")):
        result = check_for_change(scenario, saved, lambda _, text=text: [Response(text)], rng)
        assert result.finding == finding


def test_the_boundary_and_the_groups_are_found_from_the_cases(load):
    scenario, rng = load(), np.random.default_rng(0)
    saved = saved_replies(scenario, lender("steady", scenario, rng), 300, rng)
    cases = [reply.case for reply in saved]
    scores = np.array([int(case.fields["score"]) for case in cases])
    expected = expected_answers(cases, (scores[:, None] > 740).astype(float))
    nearest = np.argsort(distances_from_boundary(expected[:, 0]))[:30]
    assert np.abs(scores[nearest] - 740).mean() < 15
    assert [len(places) for places in group_members(scenario, cases)] == [300, 300, 600]


def test_a_saved_reply_comes_back_whole_from_json(load):
    scenario, rng = load(), np.random.default_rng(0)
    case, response = saved_replies(scenario, lender("probabilities", scenario, rng), 1, rng)[0]
    reply = SavedReply(type(case)(Prompt.of("Hi", system="Be"), case.fields, (3, 1)), response)
    assert SavedReply.from_entry(json.loads(json.dumps(reply.entry()))) == reply
