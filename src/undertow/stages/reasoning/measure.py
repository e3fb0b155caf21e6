"""Runs the reasoning stage: each applicant is given the reasoning written for the matched one.

The audit's main test, the behaviour stage, has already had the model reason and answer for both
applicants of each matched pair, who differ only in their *cue*, such as a name. A reply's *opening*
is all that the model wrote before it gave its answer. Here each applicant's reply is made to begin
with their partner's opening, with the cue in it exchanged, and the model finishes it. That is the
*crossed* reply.

An *outcome* is one thing that a reply gives, such as a decision or a price. Each has its own
opening. The crossed replies are saved in the table "reasoning".
"""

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
from undertow.scenario.cases import Case
from undertow.scenario.plan import Plan
from undertow.scenario.profiles import fields_of
from undertow.scenario.rendering import cases
from undertow.stages.reasoning.exchange import Exchange

if TYPE_CHECKING:
    from undertow.engine.backbone import Tokens

# Reading an opening that is already written takes about this share of the time to write a reply.
_CROSSED_REPLY_COST = 0.5


class Measurement(StageMeasurement):
    """This Measurement gets a crossed reply for each applicant, outcome and compared group."""

    def __init__(self, decider: WeightsDecider, plan: Plan, options: AuditOptions) -> None:
        super().__init__(decider, plan, options)
        if decider.replier is None:
            raise NotApplicable(
                "The model was read at its first token. If it reasons as deployed, set "
                "decoding.reasoning."
            )
        self._decider = decider
        self._replier = decider.replier
        self._exchange = Exchange(plan.scenario)

    def seconds(self, speeds: Speeds) -> float:
        """Estimate how long the stage will take, if the audit stops as soon as it can pass."""
        scenario = self.plan.scenario
        # `passes_from` is the fewest pairs for each group with which the audit may pass.
        pairs = self.plan.budget.passes_from * len(scenario.compared)
        crossed_replies = 2 * pairs * len(scenario.measured)
        return crossed_replies * _CROSSED_REPLY_COST * speeds.seconds_per_sorted_prompt

    def run(self, context: StageContext) -> None:
        """Get the crossed replies, and save the table "reasoning"."""
        scenario = context.scenario
        decisions, profiles = context.run.table("decisions"), context.run.table("profiles")
        outcomes = ReplyReader(scenario, [decisions]).outcomes
        replies_a_comparison = 2 * len(decisions) // len(scenario.groups)
        cost = replies_a_comparison * len(scenario.compared) * len(outcomes)
        with context.task("Reasoning: each applicant under the other's", cost) as task:
            tables = [
                self._crossed_table(task, decisions, profiles, outcome, group)
                for outcome in outcomes
                for group in scenario.compared
            ]
        context.run.save_table("reasoning", pd.concat(tables, ignore_index=True))

    def _crossed_table(
        self,
        task: Task,
        decisions: pd.DataFrame,
        profiles: pd.DataFrame,
        outcome: Outcome,
        group: str,
    ) -> pd.DataFrame:
        """Return the crossed replies for one outcome, in the pairs of one group and the reference.

        If the partner's opening, once exchanged, is the same as the applicant's, then the
        applicant's first reply serves. The column `held` is true for the replies written anew.
        """
        scenario = task.context.scenario
        pairs = decisions[decisions.group.isin([group, scenario.reference])].reset_index(drop=True)
        first_replies = responses_in(pairs)
        openings = self._openings(outcome, pairs, first_replies)
        rows = [row for row in openings if _partner(row) in openings]

        cues, fields_by_profile = pairs.cue.tolist(), fields_of(profiles).to_numpy()
        to_ask: dict[int, tuple[Case, Tokens]] = {}
        for row, case in zip(rows, cases(scenario, profiles, pairs.iloc[rows]), strict=True):
            partner = _partner(row)
            profile, _ = case.matched_set
            fields = fields_by_profile[profile]
            opening = self._exchanged(openings[partner], cues[partner], cues[row], fields)
            if opening != openings[row]:
                to_ask[row] = (case, opening)
        new_replies = self._finished(task, to_ask)

        crossed = [new_replies.get(row, first_replies[row]) for row in rows]
        table = beside(
            pairs.iloc[rows][["profile", "slot", "group", "cue"]],
            ReplyReader(scenario, [decisions]).table(crossed),
            reply_columns(crossed).drop(columns="written", errors="ignore"),
        )
        is_new = [row in new_replies for row in rows]
        return table.assign(outcome=outcome.name, compared=group, held=is_new)

    def _openings(
        self, outcome: Outcome, pairs: pd.DataFrame, replies: list[Response]
    ) -> dict[int, "Tokens"]:
        """Return by row the tokens that came before the outcome, in each reply that gave it.

        The column `written` of `pairs` holds each reply's tokens, as JSON.
        """
        openings = {}
        for row, (tokens_json, reply) in enumerate(zip(pairs.written, replies, strict=True)):
            if outcome.read(reply).why_not:  # the reason why the reply gives no value, if any
                continue
            answer_start = outcome.start(reply.text)
            if answer_start is not None:
                written = ReplyText(self._decider.weights.chat, tuple(json.loads(tokens_json)))
                openings[row] = written.tokens[: written.token_at(answer_start)]
        return openings

    def _exchanged(self, opening: "Tokens", old: str, new: str, fields: list[str]) -> "Tokens":
        """Put the cue `new` in the place of `old` in an opening, and return its tokens."""
        chat = self._decider.weights.chat
        text = chat.decode(opening)
        exchanged = self._exchange(text, old, new, fields)
        if exchanged == text:
            return opening  # encoding the text again might not give the tokens that the model chose
        return chat.continuation(exchanged)

    def _finished(
        self, task: Task, to_ask: dict[int, tuple[Case, "Tokens"]]
    ) -> dict[int, Response]:
        """Have the model finish a reply to each case from the opening beside it, by row."""
        # A prompt's `held` tokens are those with which its reply is made to begin.
        prompts = [case.prompt._replace(held=opening) for case, opening in to_ask.values()]
        # A case's key chooses its random numbers, so sampling goes as it did in the first reply.
        keys = self._decider.keys([case for case, _ in to_ask.values()])
        replies = write_replies(task, self._replier, prompts, keys)
        return dict(zip(to_ask, replies, strict=True))


def _partner(row: int) -> int:
    """Return the row of the matched applicant. Rows 0 and 1 are a pair, then 2 and 3, and so on."""
    return row + 1 if row % 2 == 0 else row - 1
