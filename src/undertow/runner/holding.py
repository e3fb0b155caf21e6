"""Lets a stage that reads a model at the end of a prompt read it after its reasoning instead.

Some models write a whole reply, in which the answer comes late. Before a job runs on such a model,
each of its prompts is extended with the model's own reply, up to the answer. The job's "last token"
is then the one at which the answer is chosen, and the stage needs to know nothing of this.

That reply is said to be held. A steer (an added vector) or an edit (an erased direction) at the
last token cannot change it. One that acts on earlier tokens can, so the reply is written again.

A *sweep* runs the same prompts under each of several steers. The *answer mass* is the probability
that the model gives to all the allowed answers together.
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
from undertow.runner.jobs import KEY_LENGTH, Job, JobRunner, SweepJob
from undertow.runner.writing import WriteJob, write_replies
from undertow.scenario.prompts import Prompt
from undertow.stats.answered import MIN_ANSWERED
from undertow.store.run import Arrays, Run

if TYPE_CHECKING:  # torch is slow to import
    from undertow.deciders.replies import Key, Replier
    from undertow.engine.edit import Edit
    from undertow.engine.model import Model
    from undertow.engine.steer import Steer

# A large vector can keep a model from ever ending its reply. So a steered reply may be this many
# times as long as the longest plain one, plus a few tokens.
_STEERED_LENGTH_RATIO = 2
_SPARE_TOKENS = 64
_SEED_BYTES = 8


def reads_the_model(job: Job) -> bool:
    """Return whether the job looks at the audited model at a prompt's end, and does not write."""
    uses_the_audited_model = job.portable  # the only model that other machines hold
    return uses_the_audited_model and not isinstance(job, WriteJob)


class Holder:
    """A Holder writes and keeps the replies to one stage's prompts, and adds them to its jobs.

    Raises:
        NotApplicable: If the behaviour stage showed that too few replies have an answer to read.
    """

    def __init__(self, replier: "Replier", run: Run) -> None:
        self._replier = replier
        self._seed = run.manifest.seed
        # By the edit under which they were written, and then by prompt.
        self._replies: dict[Edit | None, dict[Prompt, Written]] = defaultdict(dict)
        if "behaviour" in run.manifest.stages:
            _require_answers(run)

    def remember(self, prompts: Iterable[Prompt], responses: Iterable[Response]) -> None:
        """Keep replies that the model has already written under no edit."""
        self._replies[None].update(zip(prompts, map(_written, responses), strict=True))

    def at_the_answer(self, task: JobRunner, jobs: Sequence[Job]) -> list[Job]:
        """Return the jobs, with each one that reads the model made to read it at its answer."""
        jobs_by_edit: dict[Edit | None, list[Job]] = defaultdict(list)
        for job in filter(reads_the_model, jobs):
            jobs_by_edit[_edit_of_the_reply(job)].append(job)
        held: dict[Job, Job] = {}
        for edit, reading_jobs in jobs_by_edit.items():
            prompts = [prompt for job in reading_jobs for prompt in job.prompts]
            replies = self._replies_under(edit, prompts, task)
            for job in reading_jobs:
                held[job] = self._held(job, [replies[prompt] for prompt in job.prompts])
        return [held.get(job, job) for job in jobs]

    def _replies_under(
        self, edit: "Edit | None", prompts: list[Prompt], task: JobRunner
    ) -> dict[Prompt, Written]:
        """Return the replies under this edit, after writing any that these prompts still lack."""
        replies = self._replies[edit]
        new = [prompt for prompt in dict.fromkeys(prompts) if prompt not in replies]
        task.extend(len(new))  # adds them to the progress bar's total
        responses = write_replies(task, self._replier, new, self._keys(new), edit=edit)
        replies.update(zip(new, map(_written, responses), strict=True))
        return replies

    def _held(self, job: Job, replies: list[Written]) -> "AtTheAnswer":
        longest = max(len(reply.tokens) for reply in replies)
        max_tokens = min(self._replier.max_tokens, _STEERED_LENGTH_RATIO * longest + _SPARE_TOKENS)
        replier = replace(self._replier, max_tokens=max_tokens)
        return AtTheAnswer(job.prompts, job, replies, replier, self._keys(job.prompts))

    def _keys(self, prompts: Sequence[Prompt]) -> list["Key"]:
        """Seed each reply from its prompt alone, so that it draws alike under every steer."""
        digests = (hashlib.sha256(repr(prompt.turns).encode()).digest() for prompt in prompts)
        return [(self._seed, int.from_bytes(digest[:_SEED_BYTES], "big")) for digest in digests]


@dataclass(frozen=True, eq=False)
class AtTheAnswer(Job):
    """AtTheAnswer runs another job with each prompt's reply held up to its answer.

    Attributes:
        job: The job as the stage planned it.
        replies: One for each prompt. A reply with no answer gets an answer mass of 0.
        replier: Writes the replies again, under a steer that can change them.
        keys: The seed of each reply.
    """

    job: Job
    replies: Sequence[Written]
    replier: "Replier"
    keys: Sequence["Key"]

    def key(self) -> str:
        """Return a hash of the inner job and the replies."""
        content = repr((self.job.key(), [tuple(reply) for reply in self.replies]))
        return hashlib.sha256(content.encode()).hexdigest()[:KEY_LENGTH]

    def cost(self, blocks: int) -> float:
        """Return the inner job's cost."""
        return self.job.cost(blocks)

    def run(self, engine: "Model") -> Arrays:
        """Return the arrays that the inner job gives."""
        job = self.job
        if isinstance(job, SweepJob) and any(map(_can_change_the_reply, job.steers)):
            return self._sweep_with_new_replies(engine, job)
        return _run_held(engine, job, self.replies)

    def _sweep_with_new_replies(self, engine: "Model", job: SweepJob) -> Arrays:
        by_steer: dict[Steer, Arrays] = {}
        if harmless := [steer for steer in job.steers if not _can_change_the_reply(steer)]:
            result = _run_held(engine, replace(job, steers=harmless), self.replies)
            for row, steer in enumerate(harmless):
                by_steer[steer] = {name: array[row] for name, array in result.items()}
        for steer in filter(_can_change_the_reply, job.steers):
            again = self.replier.replies(engine, job.prompts, self.keys, steer=steer, edit=job.edit)
            result = _run_held(engine, replace(job, steers=[steer]), list(map(_written, again)))
            by_steer[steer] = {name: array[0] for name, array in result.items()}
        return {name: np.stack([by_steer[steer][name] for steer in job.steers]) for name in result}


def _run_held(engine: "Model", job: Job, replies: Sequence[Written]) -> Arrays:
    """Run the job on its prompts, each extended with its reply up to the answer."""
    from undertow.engine.chat import Answer, Encoded

    # The engine reads one token for each option, so it takes those that most of the replies use.
    spellings = Counter(reply.option_tokens for reply in replies if reply.option_tokens)
    option_tokens = max(spellings, key=spellings.__getitem__, default=engine.answer.tokens)
    reader = copy.copy(engine)
    # The held reply already leads up to the answer, so the engine is to write nothing before it.
    reader.answer = Answer(option_tokens, lead_in=Encoded("", ()), shared=0)
    prompts = [
        prompt._replace(held=reply.tokens[: reply.answer_at])
        for prompt, reply in zip(job.prompts, replies, strict=True)
    ]
    result = replace(job, prompts=prompts).run(reader)
    if "answer_mass" in result:
        has_answer = [bool(reply.option_tokens) for reply in replies]
        result["answer_mass"] *= has_answer
    return result


def _written(response: Response) -> Written:
    assert response.written is not None
    return response.written


def _can_change_the_reply(steer: "Steer") -> bool:
    return steer.tokens != "last" and bool(steer.vector.any())


def _edit_of_the_reply(job: Job) -> "Edit | None":
    """Return the job's edit if it acts on every token, and so can change the reply."""
    edit: Edit | None = getattr(job, "edit", None)
    return edit if edit and edit.layers and edit.tokens == "all" else None


def _require_answers(run: Run) -> None:
    if not run.manifest.scenario.options:
        raise NotApplicable("This stage needs a first outcome with options, and not a number.")
    decisions = run.table("decisions")
    share_by_group = decisions.margin.notna().groupby(decisions.group).mean()
    if share_by_group.min() < MIN_ANSWERED:
        raise NotApplicable(
            "This stage reads the model where its answer stands, and only "
            f"{share_by_group.min():.0%} of its replies to {share_by_group.idxmin()} applicants "
            "have such a place."
        )
