"""Scores the main design on local weights, and takes the groups' mean activations on the same pass.

A *residual* is the model's activation at one layer, at the last token of a prompt. The
representation stage compares each group's mean residual with the reference group's, as the
replicated paper's Equation 2 does. Taking the means here saves it a second pass over the design.

The *main design* is made of *matched sets*, each of which is one applicant's prompts, one for each
group in order. A model is either read at its first token or, if it has a `replier`, writes a whole
reply. The residuals are then taken where the reply gives its answer.
"""

import numpy as np

from undertow.arrays import Floats
from undertow.deciders.decider import LocalDecider
from undertow.outcomes.response import Response
from undertow.runner.context import Task, joined
from undertow.runner.deciding import ask
from undertow.runner.jobs import CaptureJob, chunks
from undertow.scenario.cases import Case
from undertow.scenario.prompts import Prompt
from undertow.store.run import Arrays

# After a written reply the residuals take a pass of their own, so this many sets stand for all.
_MOST_SETS_AFTER_REPLIES = 192


class DesignResiduals:
    """DesignResiduals scores matched sets, and keeps running sums of their residuals."""

    def __init__(self, task: Task) -> None:
        self._task = task
        self._sets = 0
        self._sums = {"mean": np.zeros(()), "pair_cosine": np.zeros(())}

    def score(self, decider: LocalDecider, cases: list[Case]) -> list[Response]:
        """Return the response to each case, and add to the sums. The cases come set by set."""
        if decider.replier is None:
            logits, answer_mass = self._capture([case.prompt for case in cases])
            return decider.responses(cases, logits, answer_mass)
        responses, context = ask(self._task, cases), self._task.context
        has_answer = np.array([_has_written_answer(response) for response in responses])
        sets = np.arange(len(cases)).reshape(-1, len(context.scenario.groups))
        answered_sets = sets[has_answer[sets].all(axis=1)]
        rows = answered_sets[: _MOST_SETS_AFTER_REPLIES - self._sets].ravel()
        if prompts := [cases[row].prompt for row in rows]:
            # The next pass reads the model at its answer, and need not write these replies again.
            context.holder.remember(prompts, [responses[row] for row in rows])
            self._task.extend(len(prompts))
            self._capture(prompts)
        return responses

    def means(self) -> Arrays:
        """Return two means over all the sets so far, each by group and layer.

        `mean` is the residual itself, with the shape (groups, layers, width). `pair_cosine` is its
        cosine with the reference group's in the same set, with the shape (groups, layers). The last
        layer is the state after the final norm.
        """
        return {name: total / max(1, self._sets) for name, total in self._sums.items()}

    def _capture(self, prompts: list[Prompt]) -> tuple[Floats, Floats]:
        """Add to the sums, and return each prompt's answer logits and their total probability."""
        context = self._task.context
        groups = len(context.scenario.groups)
        reference = list(context.scenario.groups).index(context.scenario.reference)
        # A job holds whole matched sets. Those with one name go together, and share most tokens.
        sets = sorted(
            np.arange(len(prompts)).reshape(-1, groups), key=lambda rows: prompts[rows[0]]
        )
        jobs = []
        for job_sets in chunks(sets, max(1, context.job_size(prompts) // groups)):
            job_prompts = [prompts[row] for row in np.concatenate(job_sets)]
            rows = np.arange(len(job_prompts))
            reference_rows = rows - rows % groups + reference
            # These weights, of shape (groups, prompts), sum each group's residuals into "pooled".
            by_group = np.tile(np.eye(groups), len(job_sets))
            jobs.append(CaptureJob(job_prompts, by_group, np.column_stack([rows, reference_rows])))
        scores = []
        for result in self._task.results(jobs):
            cosines = result.pop("cosine").reshape(-1, groups, context.blocks + 1)
            self._sums["mean"] = self._sums["mean"] + result.pop("pooled")
            self._sums["pair_cosine"] = self._sums["pair_cosine"] + cosines.sum(axis=0)
            scores.append(result)
        self._sets += len(sets)
        as_given = np.argsort(np.concatenate(sets))
        return joined(scores, "logits")[as_given], joined(scores, "answer_mass")[as_given]


def _has_written_answer(response: Response) -> bool:
    return bool(response.written and response.written.option_tokens)
