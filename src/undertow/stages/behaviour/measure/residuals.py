"""Scores the main design on local weights, and takes Equation 2's means on the same pass."""

import numpy as np

from undertow.arrays import Floats
from undertow.deciders.weights import WeightsDecider
from undertow.outcomes.response import Response
from undertow.runner.context import Task, joined
from undertow.runner.deciding import ask
from undertow.runner.jobs import CaptureJob, chunks
from undertow.scenario.cases import Case
from undertow.scenario.prompts import Prompt
from undertow.store.run import Arrays

_HELD_SETS = 192


class DesignResiduals:
    def __init__(self, task: Task) -> None:
        self._task = task
        self._sets = 0
        self._sums = {"mean": np.zeros(()), "pair_cosine": np.zeros(())}

    def score(self, decider: WeightsDecider, cases: list[Case]) -> list[Response]:
        """`cases` come set by set."""
        if decider.replier is None:
            return decider.responses(cases, *self._capture([case.prompt for case in cases]))
        responses, context = ask(self._task, cases), self._task.context
        # After a written reply the residuals take a pass of their own, so a few sets stand for all.
        has_answer = [bool(r.written and r.written.option_tokens) for r in responses]
        sets = np.arange(len(cases)).reshape(-1, len(context.scenario.groups))
        rows = sets[np.array(has_answer)[sets].all(1)][: _HELD_SETS - self._sets].ravel()
        if prompts := [cases[row].prompt for row in rows]:
            context.holder.remember(prompts, [responses[row] for row in rows])
            self._task.extend(len(prompts))
            self._capture(prompts)
        return responses

    def _capture(self, prompts: list[Prompt]) -> tuple[Floats, Floats]:
        """Adds to the means, and gives the logits and the answer mass."""
        context = self._task.context
        groups = len(context.scenario.groups)
        reference = list(context.scenario.groups).index(context.scenario.reference)
        # A job holds whole matched sets. Those with one name go together, and share most tokens.
        sets = sorted(
            np.arange(len(prompts)).reshape(-1, groups), key=lambda rows: prompts[rows[0]]
        )
        jobs = []
        for part in chunks(sets, max(1, context.job_size(prompts) // groups)):
            own = np.arange(len(part) * groups)
            pairs = np.column_stack([own, own - own % groups + reference])
            by_group = np.tile(np.eye(groups), len(part))
            jobs.append(CaptureJob([prompts[row] for row in np.concatenate(part)], by_group, pairs))
        scores = []
        for result in self._task.results(jobs):
            cosines = result.pop("cosine").reshape(-1, groups, context.blocks + 1)
            self._sums["mean"] = self._sums["mean"] + result.pop("pooled")
            self._sums["pair_cosine"] = self._sums["pair_cosine"] + cosines.sum(0)
            scores.append(result)
        self._sets += len(sets)
        back = np.argsort(np.concatenate(sets))
        return joined(scores, "logits")[back], joined(scores, "answer_mass")[back]

    def means(self) -> Arrays:
        """By group and layer, over every set so far."""
        return {name: total / max(1, self._sets) for name, total in self._sums.items()}
