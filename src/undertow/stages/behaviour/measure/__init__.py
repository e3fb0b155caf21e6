"""Asks the decider the behaviour stage's questions, and saves the evidence."""

from collections import Counter

import numpy as np
import pandas as pd

from undertow.deciders.weights import WeightsDecider
from undertow.gaps.assessment import Assessment
from undertow.gaps.experiment.experiment import Experiment
from undertow.gaps.whole_groups import WholeGroups
from undertow.gaps.words import amount, span
from undertow.outcomes.response import Response
from undertow.outcomes.table import ReplyReader, beside
from undertow.runner.context import StageContext, Task
from undertow.runner.deciding import ask, decisions
from undertow.runner.measurement import StageMeasurement
from undertow.runner.speeds import Speeds
from undertow.scenario.budget import calls_a_set
from undertow.scenario.cases import Case
from undertow.scenario.design import NO_CUE, cases, messages, name_table
from undertow.scenario.plan import Plan
from undertow.scenario.spec import Scenario
from undertow.stages.behaviour.measure.asking import Asking
from undertow.stages.behaviour.measure.calls import MAIN, Calls, SharedCalls
from undertow.stages.behaviour.measure.first_replies import (
    SETS_FOR_DECISION,
    SETS_FOR_EVERY_OUTCOME,
    require_every_outcome,
    require_readable,
)
from undertow.stages.behaviour.measure.residuals import DesignResiduals
from undertow.stages.behaviour.measure.waves import planned_checks, run_waves
from undertow.store.run import Run

_RESCORED_A_JOB = 2  # so that they are scored in other batches than before
_SETS_FOR_MEANS = 48


class Measurement(StageMeasurement):
    spans_attributes = True

    def calls(self) -> tuple[int, int]:
        budget = self.plan.budget
        return budget.looks[0] * calls_a_set(self.plan.scenario), budget.max_calls

    def seconds(self, speeds: Speeds) -> float:
        """Until the first look that may pass."""
        main = self.plan.budget.passes_from * calls_a_set(self.plan.scenario)
        checks = [planned_checks(part, part.rows, swap=True) for part in self.plan.parts]
        checked = sum(len(rows) for by_kind in checks for rows in by_kind.values())
        return main * speeds.sorted + checked * speeds.scattered

    def run(self, context: StageContext) -> None:
        plan, run = self.plan, context.run
        contexts = [context.for_attribute(name) for name in plan.attributes] or [context]
        with context.task("Behaviour", self.calls()[0]) as task:
            questioner = _Questioner(task)
            calls = SharedCalls(questioner.ask) if plan.attributes else Calls(questioner.ask)
            askings = [
                Asking(part, own.run.manifest, calls)
                for part, own in zip(plan.parts, contexts, strict=True)
            ]
            run_waves(askings, questioner.looked)
        if context.decider.weights is None:  # a reply may have needed more room than at first
            run.update_manifest(decoding=context.decider.facts().decoding)
            run.discard_evidence("profiles", "decisions", "checks")
        self.keep_jobs = any(a.assessment.ruling.cause == "failed calls" for a in askings)
        for asking, own in zip(askings, contexts, strict=True):
            study, names = asking.assessment.study, name_table(own.scenario, plan.seed)
            _save_calls(own.run, study.profiles, {MAIN: study.decisions, **asking.checks})
            own.run.save_table("names", names.assign(tokens=_lengths(own, asking.plan, names)))
            if context.decider.local:
                residuals = questioner.residuals
                if plan.attributes:
                    residuals = _first_wave_residuals(own, context.decider.local, study)
                own.run.save_arrays("design_residuals", residuals.means())
        if isinstance(calls, SharedCalls):
            profiles = max((asking.assessment.study.profiles for asking in askings), key=len)
            tables = {kind: _by_cell(plan.scenario, rows) for kind, rows in calls.tables.items()}
            _save_calls(run, profiles, tables)


def _save_calls(run: Run, profiles: pd.DataFrame, by_kind: dict[str, pd.DataFrame]) -> None:
    checks = [rows.assign(check=kind) for kind, rows in by_kind.items() if kind != MAIN]
    run.save_table("profiles", profiles.rename_axis("profile"))
    run.save_table("decisions", by_kind[MAIN])
    none = by_kind[MAIN][:0].assign(check="")
    run.save_table("checks", pd.concat([none, *checks], ignore_index=True))


def _by_cell(scenario: Scenario, rows: pd.DataFrame) -> pd.DataFrame:
    """With each row's group in every attribute, and all of them together as its `group`."""
    traits = {cue.label: cue.traits for own in scenario.groups.values() for cue in own}
    columns = {
        f"group_{name}": rows.cue.map({cue: own[name] for cue, own in traits.items()})
        for name in scenario.attributes
    }
    first, *others = columns.values()
    cells = first.str.cat(others, sep=" ") if others and first.notna().any() else first
    return rows.assign(group=cells.fillna(NO_CUE), **columns)


def _first_wave_residuals(
    context: StageContext, decider: WeightsDecider, study: Experiment
) -> DesignResiduals:
    """Attributes share their calls, so each one's means are taken on a pass of their own."""
    rows = study.decisions.head(_SETS_FOR_MEANS * len(context.scenario.groups))
    with context.task(f"Residuals by {context.scenario.attribute}", len(rows)) as task:
        residuals = DesignResiduals(task)
        residuals.score(decider, cases(context.scenario, study.profiles, rows))
    return residuals


class _Questioner:
    def __init__(self, task: Task) -> None:
        self._task = task
        self._context = task.context
        self._asked: Counter[str] = Counter()
        self._title = "Behaviour"
        self._reader = ReplyReader(task.context.scenario)
        self.residuals = DesignResiduals(task)

    def ask(self, kind: str, profiles: pd.DataFrame, rows: pd.DataFrame) -> pd.DataFrame:
        context, swapped = self._context, kind == "swapped"
        shown = cases(context.scenario, profiles, rows, swapped=swapped)
        self._asked[kind] += 1
        self._task.expect(self._title if kind == MAIN else f"{self._title}; checking", len(rows))
        in_sets = kind == MAIN and not context.scenario.attributes
        if in_sets and context.decider.local:
            responses = self.residuals.score(context.decider.local, shown)
        elif kind == MAIN and self._asked[kind] == 1 and not context.decider.weights:
            responses = self._first_wave(shown)
        else:
            size = _RESCORED_A_JOB if kind == "rescored" else 0
            responses = ask(self._task, shown, f"{kind} {self._asked[kind]}", size)
        asked = rows.assign(prompt=context.decider.shown(shown))
        readings = decisions(context, responses, reader=self._reader, swapped=swapped)
        self._reader.require_settled()
        return beside(asked, readings)

    def _first_wave(self, shown: list[Case]) -> list[Response]:
        """In parts, so that replies which cannot be read are noticed before many are paid for."""
        scenario, groups = self._context.scenario, calls_a_set(self._context.scenario)
        few, more = SETS_FOR_DECISION * groups, SETS_FOR_EVERY_OUTCOME * groups
        responses = ask(self._task, shown[:few], "first")
        require_readable(scenario, responses)
        responses += ask(self._task, shown[few:more], "second")
        require_every_outcome(scenario, responses)
        return responses + ask(self._task, shown[more:], "third")

    def looked(self, assessment: Assessment[Experiment]) -> None:
        first = assessment.check(WholeGroups).tested[0]
        unit = " percentage points" if first.unit == "share" else ""
        self._title = (
            f"Behaviour: {len(assessment.study.matched):,} sets, {first.group} gap "
            f"{amount(first, first.gap.value)}{unit} ({span(first, first.gap)})"
        )
        self._task.expect(self._title, 0)


def _lengths(context: StageContext, plan: Plan, names: pd.DataFrame) -> list[float]:
    """Tokens that each cue adds to a prompt, counted in place, against one letter for each part."""
    if context.decider.weights is None:
        return [np.nan] * len(names)
    scenario = context.scenario
    lettered = scenario.model_copy(update={"no_cue": dict.fromkeys(scenario.parts, "X")})
    rows = pd.DataFrame({"profile": 0, "cue": [NO_CUE, *names.cue]})
    stand_in, *prompts = context.model.chat.encode(messages(lettered, plan.profiles, rows))
    return [len(prompt.tokens) - len(stand_in.tokens) + len(scenario.parts) for prompt in prompts]
