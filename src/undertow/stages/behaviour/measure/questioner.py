"""Makes the behaviour stage's calls to the decider, reads the replies, and shows the progress.

It is given *rows*, each of which is one applicant under one cue, with the `call` that holds it and
its `position` in that call. It makes each call once, and gives every row its part of the reply.

The *decider* is the system under audit: local weights, a server or a function. A *cue* is what
signals a group, such as a name. Rows come in batches of one *kind*, which is `MAIN` for the cases
on which groups are compared, and otherwise names a check. The main cases come in *waves*.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from undertow.gaps.assessment import Assessment
from undertow.gaps.experiment.checks.first_sent import SENT
from undertow.gaps.experiment.experiment import Experiment
from undertow.gaps.whole_groups import WholeGroups
from undertow.gaps.words import amount, span
from undertow.outcomes.response import Response
from undertow.outcomes.table import ReplyReader, beside
from undertow.runner.context import Task
from undertow.runner.deciding import ask, decisions, sending_order
from undertow.scenario.cases import Case
from undertow.scenario.designs.design import Design
from undertow.stages.behaviour.measure.calls import MAIN, RESCORED, SWAPPED
from undertow.stages.behaviour.measure.first_replies import (
    SETS_FOR_DECISION,
    SETS_FOR_EVERY_OUTCOME,
    require_every_outcome,
    require_readable,
)
from undertow.stages.behaviour.measure.residuals import DesignResiduals

# Cases that are asked again go to local weights this many at a time, so that their batches differ
# from the first time's.
_RESCORED_A_JOB = 2
_Seat = tuple[int, int]  # a row's call, counted from 0 in its batch, and its position in that call


class Questioner:
    """A Questioner asks a real decider, under one progress bar that counts calls.

    Attributes:
        residuals: The means of local weights' activations, if the main calls give them in passing.
    """

    def __init__(self, task: Task, design: Design) -> None:
        self._task = task
        self._context = task.context
        self._design = design
        self._batches: Counter[str] = Counter()  # how many have been asked, by kind
        self._title = "Behaviour"
        self._sent: list[int] = []  # each main call's place in the order of sending, from 0
        self._reader = ReplyReader(design.scenario)
        gives_residuals = self._context.decider.local and design.asks_set_by_set
        self.residuals = DesignResiduals(task) if gives_residuals else None

    def ask(self, kind: str, profiles: pd.DataFrame, rows: pd.DataFrame) -> pd.DataFrame:
        """Make the calls that the rows are seated in, and return the rows with their decisions."""
        swapped = kind == SWAPPED
        cases = self._design.cases(profiles, rows, swapped=swapped)
        seats = list(zip((rows.call - rows.call.min()).tolist(), rows.position, strict=True))
        self._task.expect(self._title if kind == MAIN else f"{self._title}; checking", len(cases))
        responses = self._by_row(self._responses(kind, cases, seats), seats)
        prompts = self._context.decider.shown(cases)
        readings = decisions(self._context, responses, reader=self._reader, swapped=swapped)
        self._reader.require_settled()
        asked = rows.assign(prompt=[prompts[call] for call, _ in seats])
        if kind == MAIN and self._sent:
            sent = self._sent[len(self._sent) - len(cases) :]
            asked[SENT] = [sent[call] for call, _ in seats]
        return beside(asked, readings)

    def show_analysis(self, assessment: Assessment[Experiment]) -> None:
        """Put an interim analysis's first gap, with its interval, in the progress bar's title."""
        first = assessment.check(WholeGroups).tested[0]
        unit = " percentage points" if first.unit == "share" else ""
        self._title = (
            f"Behaviour: {len(assessment.study.matched):,} sets, {first.group} gap "
            f"{amount(first, first.gap.value)}{unit} ({span(first, first.gap)})"
        )
        self._task.expect(self._title, 0)

    def _responses(self, kind: str, cases: list[Case], seats: Sequence[_Seat]) -> list[Response]:
        """Return one response for each call."""
        decider = self._context.decider
        self._batches[kind] += 1
        if kind == MAIN and decider.local and self.residuals:
            return self.residuals.score(decider.local, cases)
        if kind == MAIN and self._batches[kind] == 1 and not decider.weights:
            return self._first_wave(cases, seats)
        if kind == MAIN and not decider.weights:
            return self._ask_main(cases, f"{kind} {self._batches[kind]}")
        job_size = _RESCORED_A_JOB if kind == RESCORED else 0
        return ask(self._task, cases, f"{kind} {self._batches[kind]}", job_size)

    def _ask_main(self, cases: list[Case], purpose: str) -> list[Response]:
        """Call the decider on cases of the main design, and record the order of the calls.

        `purpose` names the batch, so that it does not get the saved replies of another batch.
        """
        turns = np.argsort(sending_order(self._task, cases, purpose))
        self._sent += (len(self._sent) + turns).tolist()
        return ask(self._task, cases, purpose)

    def _first_wave(self, cases: list[Case], seats: Sequence[_Seat]) -> list[Response]:
        """Ask in three parts, so that unreadable replies are noticed before many are paid for."""
        scenario = self._design.scenario
        few = self._design.calls_for(SETS_FOR_DECISION)
        more = self._design.calls_for(SETS_FOR_EVERY_OUTCOME)
        responses = self._ask_main(cases[:few], "first")
        require_readable(scenario, self._by_row(responses, seats))
        responses += self._ask_main(cases[few:more], "second")
        require_every_outcome(scenario, self._by_row(responses, seats))
        return responses + self._ask_main(cases[more:], "third")

    def _by_row(self, responses: Sequence[Response], seats: Sequence[_Seat]) -> list[Response]:
        """Return each row's part of its call's response, for the calls that have been made."""
        by_row = []
        for call, position in seats:
            if call < len(responses):
                whole = responses[call]
                text = self._design.part_of_reply(whole.text, position)
                by_row.append(whole if text == whole.text else replace(whole, text=text))
        return by_row
