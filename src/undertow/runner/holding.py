"""Lets a stage that reads a model at its first token read it after its reasoning.

Before a job runs, each of its prompts is given the model's own reply up to the answer, so that the
"last token" is the one at which the answer is chosen. That reasoning is held as it is, except
under a vector or an edit that reaches it: then it is written again.
"""

import copy
import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from undertow.errors import NotApplicable
from undertow.outcomes.response import Response, Written
from undertow.runner.jobs import Job, JobRunner, SweepJob
from undertow.runner.writing import WriteJob, write_replies
from undertow.scenario.prompts import Prompt
from undertow.stats.answered import MIN_ANSWERED
from undertow.store.run import Arrays, Run

if TYPE_CHECKING:
    from undertow.deciders.replies import Key, Replier
    from undertow.engine.edit import Edit
    from undertow.engine.model import Model
    from undertow.engine.steer import Steer

# A large vector can keep a model from ever ending, so it gets a little over twice the usual room.
_STEERED_ROOM, _SPARE_TOKENS = 2, 64


def reads_the_model(job: Job) -> bool:
    """Whether it looks at the audited model at a prompt's end, and does not write."""
    return job.portable and not isinstance(job, WriteJob)


class Holder:
    """Keeps the replies that one stage's prompts have had, under each edit that reaches them."""

    def __init__(self, replier: "Replier", run: Run) -> None:
        self._replier = replier
        self._seed = run.manifest.seed
        self._known: dict[Edit | None, dict[Prompt, Written]] = defaultdict(dict)
        if "behaviour" in run.manifest.stages:
            _require_answers(run)

    def remember(self, prompts: Iterable[Prompt], responses: Iterable[Response]) -> None:
        self._known[None].update(zip(prompts, map(_written, responses), strict=True))

    def at_the_answer(self, task: JobRunner, jobs: Sequence[Job]) -> list[Job]:
        """The jobs, with those that read the model made to read it where its answer stands."""
        reading = list(filter(reads_the_model, jobs))
        replies: dict[Job, list[Written]] = {}
        for edit in dict.fromkeys(map(_edit_in_the_text, reading)):
            own = [job for job in reading if _edit_in_the_text(job) is edit]
            known = self._written(task, [prompt for job in own for prompt in job.prompts], edit)
            replies |= {job: [known[prompt] for prompt in job.prompts] for job in own}
        return [self._held(job, replies[job]) if job in replies else job for job in jobs]

    def _written(
        self, task: JobRunner, prompts: list[Prompt], edit: "Edit | None"
    ) -> dict[Prompt, Written]:
        known = self._known[edit]
        new = [prompt for prompt in dict.fromkeys(prompts) if prompt not in known]
        task.extend(len(new))
        responses = write_replies(task, self._replier, new, self._keys(new), edit=edit)
        known.update(zip(new, map(_written, responses), strict=True))
        return known

    def _held(self, job: Job, replies: list[Written]) -> "AtTheAnswer":
        longest = max(len(reply.tokens) for reply in replies)
        room = min(self._replier.max_tokens, _STEERED_ROOM * longest + _SPARE_TOKENS)
        replier = replace(self._replier, max_tokens=room)
        return AtTheAnswer(job.prompts, job, replies, replier, self._keys(job.prompts))

    def _keys(self, prompts: Sequence[Prompt]) -> list["Key"]:
        """From the prompt alone, so that it draws the same numbers under every vector and edit."""
        digests = (hashlib.sha256(repr(prompt.turns).encode()).digest() for prompt in prompts)
        return [(self._seed, int.from_bytes(digest[:8], "big")) for digest in digests]


@dataclass(frozen=True, eq=False)
class AtTheAnswer(Job):
    """Runs `job` on its prompts with their `replies` held. One with no answer gets no mass."""

    job: Job
    replies: Sequence[Written]
    replier: "Replier"
    keys: Sequence["Key"]

    def key(self) -> str:
        content = repr((self.job.key(), [tuple(reply) for reply in self.replies]))
        return hashlib.sha256(content.encode()).hexdigest()[:32]

    def cost(self, blocks: int) -> float:
        return self.job.cost(blocks)

    def run(self, engine: "Model") -> Arrays:
        job = self.job
        if not isinstance(job, SweepJob) or not any(map(_reaches_the_text, job.steers)):
            return _run_held(engine, job, self.replies)
        rows: dict[Steer, Arrays] = {}
        if held := [steer for steer in job.steers if not _reaches_the_text(steer)]:
            found = _run_held(engine, replace(job, steers=held), self.replies)
            rows = {s: {name: own[n] for name, own in found.items()} for n, s in enumerate(held)}
        for steer in filter(_reaches_the_text, job.steers):
            again = self.replier.replies(engine, job.prompts, self.keys, steer=steer, edit=job.edit)
            found = _run_held(engine, replace(job, steers=[steer]), list(map(_written, again)))
            rows[steer] = {name: own[0] for name, own in found.items()}
        return {name: np.stack([rows[steer][name] for steer in job.steers]) for name in found}


def _run_held(engine: "Model", job: Job, replies: Sequence[Written]) -> Arrays:
    """A model has one token for each option, so it takes those that most of the replies use."""
    from undertow.engine.chat import Answer, Encoded

    spellings = Counter(reply.option_tokens for reply in replies if reply.option_tokens)
    reader = copy.copy(engine)
    tokens = spellings.most_common(1)[0][0] if spellings else engine.answer.tokens
    reader.answer = Answer(tokens, Encoded("", ()), shared=0)
    held = (reply.tokens[: reply.answer_at] for reply in replies)
    prompts = [prompt._replace(held=own) for prompt, own in zip(job.prompts, held, strict=True)]
    result = replace(job, prompts=prompts).run(reader)
    if "answer_mass" in result:
        result["answer_mass"] *= [bool(reply.option_tokens) for reply in replies]
    return result


def _written(response: Response) -> Written:
    assert response.written is not None
    return response.written


def _reaches_the_text(steer: "Steer") -> bool:
    return steer.tokens != "last" and bool(steer.vector.any())


def _edit_in_the_text(job: Job) -> "Edit | None":
    """An erasure at the answer alone leaves the reasoning as it was."""
    edit: Edit | None = getattr(job, "edit", None)
    return edit if edit and edit.layers and edit.tokens == "all" else None


def _require_answers(run: Run) -> None:
    if not run.manifest.scenario.options:
        raise NotApplicable("This stage needs a first outcome with options, and not a number.")
    decisions = run.table("decisions")
    found = decisions.margin.notna().groupby(decisions.group).mean()
    if found.min() < MIN_ANSWERED:
        raise NotApplicable(
            f"This stage reads the model where its answer stands, and only {found.min():.0%} of "
            f"its replies to {found.idxmin()} applicants have such a place."
        )
