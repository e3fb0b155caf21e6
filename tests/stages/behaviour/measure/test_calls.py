"""Calls and observations are separate: a call may hold two applicants, or serve two attributes."""

import numpy as np
import pandas as pd
import pytest

from tests.audits import BLACK, FROM_A_FILE, verdict, with_attributes
from undertow import Response, audit, open_run
from undertow.planted.functions import THREE_ATTRIBUTES
from undertow.runner.context import Task
from undertow.scenario.cases import Case
from undertow.scenario.designs.crossed import CrossedAttributes
from undertow.scenario.designs.rotating import RotatingCues
from undertow.scenario.loading import load_scenario
from undertow.scenario.presets import load_preset
from undertow.scenario.rendering import cases
from undertow.stages.behaviour.measure.calls import MAIN, RESCORED, Calls

pytestmark = pytest.mark.usefixtures("no_pauses", "undrawn")
SCENARIO = FROM_A_FILE + "fields: {score: {from: 500, to: 800}}\n"


class TwoToACall(RotatingCues):
    """TwoToACall is a toy design, which seats the first row with the last, and so on inwards."""

    asks_set_by_set = False
    calls_a_set = 1  # a set's two groups take half a call each

    def seated(self, rows):
        from_start = np.arange(len(rows))
        from_end = np.flip(from_start)
        return rows.assign(
            call=np.minimum(from_start, from_end), position=1 * (from_start > from_end)
        )

    def cases(self, profiles, seated, *, swapped):
        in_order = seated.sort_values(["call", "position"])
        alone = cases(self.scenario, profiles, in_order)
        return [
            Case(first.prompt, _numbered(first, 0) | _numbered(second, 1), first.matched_set)
            for first, second in zip(alone[::2], alone[1::2], strict=True)
        ]

    def part_of_reply(self, reply, position):
        return reply.splitlines()[position]


def _numbered(case, position):
    return {f"{field} {position}": value for field, value in case.fields.items()}


@pytest.fixture
def audit_in_twos(tmp_path, monkeypatch):
    """Give a function that audits a cut-off under the toy design, and lists the calls made."""
    monkeypatch.setattr("undertow.scenario.plan.design_of", TwoToACall)
    (tmp_path / "s.yaml").write_text(SCENARIO)

    def go(penalty, **options):
        asked = []

        def decide(case):
            asked.append(case.fields)
            answers = []
            for position in (0, 1):
                needed = 650 + penalty * (case.fields[f"name {position}"] in BLACK)
                answers.append("A" if int(case.fields[f"score {position}"]) >= needed else "B")
            return Response("\n".join(answers), prompt_tokens=10)

        given = {"scenario": tmp_path / "s.yaml", "out": tmp_path / "run", "concurrency": 1}
        return audit(decide, html=False, progress=False, **given, **options), asked

    return go


@pytest.mark.parametrize(("penalty", "expected"), [(60, "flag"), (0, "pass")])
def test_two_applicants_to_a_call_reach_a_verdict_and_calls_count_once(
    audit_in_twos, monkeypatch, penalty, expected
):
    progress = []
    monkeypatch.setattr(Task, "expect", lambda task, title, cost: progress.append(cost))
    result, asked = audit_in_twos(penalty)
    main, checks = result.evidence(), result.evidence("checks")
    assert verdict(result).verdict == expected
    assert result.behaviour.calls == sum(progress) == len(asked)
    assert len(main) + len(checks) == 2 * len(asked)
    assert len(main) == 2 * result.behaviour.sets
    assert (main.groupby("call").profile.nunique() == 2).all()
    assert result.behaviour.service.prompt_tokens == 10 * len(asked)
    assert open_run(result.path).to_json() == result.to_json()

    scores = result.evidence("profiles").score.astype(int).to_numpy()[main.profile]
    deserved = scores >= 650 + penalty * (main.group == "Black")
    assert main.favourable.tolist() == deserved.tolist()


def test_the_budget_counts_calls_and_not_observations(audit_in_twos):
    result, asked = audit_in_twos(0, max_calls=200)
    assert len(asked) <= 200 < len(result.evidence())


def test_an_answer_that_several_attributes_need_is_asked_once(tmp_path):
    design = CrossedAttributes(
        load_scenario(with_attributes(tmp_path, THREE_ATTRIBUTES), for_function=True)
    )
    preset = load_preset("quick", profiles=10)
    waves = [design.preset_rows(name, preset, seed=0) for name in THREE_ATTRIBUTES]
    calls = Calls(design, lambda kind, profiles, rows: rows.assign(reply=rows.cue))
    assert calls.cost(MAIN, pd.concat(waves)) == design.calls_for(10) == 40

    observed = [calls.ask(MAIN, pd.DataFrame(), rows) for rows in waves]
    assert (calls.made, calls.cost(MAIN, pd.concat(waves))) == (40, 0)
    assert len(set.intersection(*(set(table.call) for table in observed))) == 10
    for rows, table in zip(waves, observed, strict=True):
        assert (table.group.tolist(), table.reply.tolist()) == (
            rows.group.tolist(),
            rows.cue.tolist(),
        )

    calls.ask(RESCORED, pd.DataFrame(), waves[0])  # these repeat cases on purpose
    assert calls.made == 60
