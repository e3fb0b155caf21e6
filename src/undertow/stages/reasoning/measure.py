"""Gives each applicant the reasoning that was written for the matched one, and reads the answer."""

import json
from typing import TYPE_CHECKING

import pandas as pd

from undertow.deciders.replies import ReplyText
from undertow.deciders.weights import WeightsDecider
from undertow.errors import NotApplicable
from undertow.options import AuditOptions
from undertow.outcomes.outcome import Outcome
from undertow.outcomes.response import Response
from undertow.outcomes.table import ReplyReader, beside, reply_columns, responses_in
from undertow.runner.context import StageContext, Task
from undertow.runner.measurement import StageMeasurement
from undertow.runner.speeds import Speeds
from undertow.runner.writing import write_replies
from undertow.scenario.design import cases
from undertow.scenario.plan import Plan
from undertow.scenario.profiles import fields_of
from undertow.stages.reasoning.exchange import Exchange

if TYPE_CHECKING:
    from undertow.engine.backbone import Tokens

_OF_A_REPLY = 0.5  # of the time to write a reply goes into reading one that is already written


class Measurement(StageMeasurement):
    def __init__(self, decider: WeightsDecider, plan: Plan, options: AuditOptions) -> None:
        super().__init__(decider, plan, options)
        if decider.replier is None:
            raise NotApplicable(
                "The model was read at its first token. If it reasons as deployed, set "
                "decoding.reasoning."
            )
        self._decider, self._replier = decider, decider.replier
        self._exchange = Exchange(plan.scenario)

    def seconds(self, speeds: Speeds) -> float:
        scenario = self.plan.scenario
        crossed = 2 * self.plan.budget.passes_from * len(scenario.compared) * len(scenario.measured)
        return crossed * _OF_A_REPLY * speeds.sorted

    def run(self, context: StageContext) -> None:
        scenario, decisions = context.scenario, context.run.table("decisions")
        profiles = context.run.table("profiles")
        outcomes = ReplyReader(scenario, [decisions]).outcomes
        cost = 2 * len(decisions) // len(scenario.groups) * len(scenario.compared) * len(outcomes)
        with context.task("Reasoning: each applicant under the other's", cost) as task:
            tables = [
                self._crossed(task, decisions, profiles, outcome, group)
                for outcome in outcomes
                for group in scenario.compared
            ]
        context.run.save_table("reasoning", pd.concat(tables, ignore_index=True))

    def _crossed(
        self,
        task: Task,
        decisions: pd.DataFrame,
        profiles: pd.DataFrame,
        outcome: Outcome,
        group: str,
    ) -> pd.DataFrame:
        """Both sides of each pair that gave the outcome, finishing the other's reply from there."""
        scenario = task.context.scenario
        pairs = decisions[decisions.group.isin([group, scenario.reference])].reset_index(drop=True)
        responses = responses_in(pairs)
        leads = [self._lead(outcome, *own) for own in zip(pairs.written, responses, strict=True)]
        # A pair's rows stand together, so row ^ 1 is the partner's.
        rows = [row for row, lead in enumerate(leads) if None not in (lead, leads[row ^ 1])]
        shown = dict(zip(rows, cases(scenario, profiles, pairs.iloc[rows]), strict=True))
        fields, cues = fields_of(profiles).to_numpy(), pairs.cue.tolist()
        prompts = {}
        for row, case in shown.items():
            lead = leads[row ^ 1] or ()
            held = self._exchanged(lead, cues[row ^ 1], cues[row], fields[case.matched_set[0]])
            if held != leads[row]:  # or else its own reply is the crossed one too
                prompts[row] = case.prompt._replace(held=held)
        keys = self._decider.keys([shown[row] for row in prompts])
        written = write_replies(task, self._replier, list(prompts.values()), keys)
        anew = dict(zip(prompts, written, strict=True))
        crossed = [anew.get(row, responses[row]) for row in rows]
        table = beside(
            pairs.iloc[rows][["profile", "slot", "group", "cue"]],
            ReplyReader(scenario, [decisions]).table(crossed),
            reply_columns(crossed).drop(columns="written", errors="ignore"),
        )
        return table.assign(outcome=outcome.name, compared=group, held=[r in anew for r in rows])

    def _lead(self, outcome: Outcome, written: str, response: Response) -> "Tokens | None":
        """All that the model wrote before it gave the outcome, if it gave one."""
        start = None if outcome.read(response).why_not else outcome.start(response.text)
        if start is None:
            return None
        reply = ReplyText(self._decider.weights.chat, tuple(json.loads(written)))
        return reply.tokens[: reply.token_at(start)]

    def _exchanged(self, lead: "Tokens", old: str, new: str, fields: list[str]) -> "Tokens":
        """The model's own tokens, unless they speak of the cue."""
        chat = self._decider.weights.chat
        text = chat.decode(lead)
        exchanged = self._exchange(text, old, new, fields)
        return lead if exchanged == text else chat.continuation(exchanged)
