"""What a stage works with: the decider, the run folder, and a way to get jobs done."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from rich.progress import Progress

from undertow.arrays import Floats
from undertow.deciders.decider import Decider
from undertow.errors import printable
from undertow.runner.holding import Holder, reads_the_model
from undertow.runner.jobs import Job
from undertow.scenario.holdout import MatchedSample, sample
from undertow.scenario.prompts import Prompt
from undertow.store.attribute_run import AttributeRun
from undertow.store.journal import Journal
from undertow.store.run import Arrays, Run

if TYPE_CHECKING:
    from undertow.engine.model import Model

# Takes jobs by their keys, and gives each result as it is finished.
Workers = Callable[[Mapping[str, Job]], Iterator[tuple[str, Arrays]]]
_MOST_PROMPTS = {"cpu": 128, "accelerator": 512}
# Parameters times characters in a job: about a quarter of a minute on two cores, or on one GPU.
_WORK = {"cpu": 8e12, "accelerator": 8e15}


def job_size(model: "Model", prompts: Sequence[Prompt]) -> int:
    """How many such prompts make a job, which is the most that a crash can lose."""
    kind = "cpu" if model.device == "cpu" else "accelerator"
    characters = np.mean([sum(len(text) for _, text in prompt.turns) for prompt in prompts])
    return int(np.clip(_WORK[kind] / (model.parameters * characters), 1, _MOST_PROMPTS[kind]))


class StageContext:
    def __init__(
        self, decider: Decider, run: Run, progress: Progress, workers: Workers | None
    ) -> None:
        self.decider = decider
        self.run = run
        self.progress = progress
        self._workers = workers
        self.scenario = run.manifest.scenario
        self.preset = run.manifest.preset
        self.seed = run.manifest.seed
        self.blocks = run.manifest.engine.blocks
        self._holders: dict[tuple[str, ...], Holder] = {}

    def for_attribute(self, name: str) -> "StageContext":
        run = AttributeRun(self.run, name)
        return StageContext(self.decider, run, self.progress, self._workers)

    @property
    def model(self) -> "Model":
        assert self.decider.weights, "only a stage that needs weights asks for them"
        return self.decider.weights

    @property
    def holder(self) -> Holder:
        """For weights that write replies. A stage has its own, and so resumes as it began."""
        assert self.decider.replier
        finished = self.run.manifest.stages
        if finished not in self._holders:
            self._holders = {finished: Holder(self.decider.replier, self.run)}
        return self._holders[finished]

    @cached_property
    def applicants(self) -> pd.DataFrame | None:
        """The user's own, which later stages draw from in place of the scenario's fields."""
        if self.run.manifest.applicants is None:
            return None
        return self.run.table("profiles").head(self.preset.profiles)

    def sample(
        self, groups: Sequence[str], count: int, purpose: str, *, held_out: bool
    ) -> MatchedSample:
        given = (self.scenario, groups, count, self.seed, purpose)
        return sample(*given, held_out=held_out, applicants=self.applicants)

    def job_size(self, prompts: Sequence[Prompt]) -> int:
        return job_size(self.model, prompts)

    @contextmanager
    def task(self, title: str, cost: float) -> Iterator["Task"]:
        """One progress bar for jobs that are planned in several rounds, at an estimated cost."""
        task = Task(self, title, cost)
        yield task
        task.finish()

    def results(self, title: str, jobs: Sequence[Job]) -> Iterator[Arrays]:
        with self.task(title, sum(job.cost(self.blocks) for job in jobs)) as task:
            yield from task.results(jobs)

    def work(self, jobs: Mapping[str, Job]) -> Iterator[tuple[str, Arrays]]:
        if self._workers and all(job.portable for job in jobs.values()):
            return self._workers(jobs)
        return ((key, job.run(self.decider.weights)) for key, job in jobs.items())


class Task:
    def __init__(self, context: StageContext, title: str, cost: float) -> None:
        self.context = context
        self._total = cost
        self._bar = context.progress.add_task(printable(title), total=cost)

    def results(self, jobs: Sequence[Job]) -> Iterator[Arrays]:
        """In the jobs' order. A result is saved at once, and a saved job is not run again."""
        context, run = self.context, self.context.run
        if context.decider.replier and any(map(reads_the_model, jobs)):
            jobs = context.holder.at_the_answer(self, jobs)
        keys = [job.key() for job in jobs]
        unsaved = {k: job for k, job in zip(keys, jobs, strict=True) if run.job_result(k) is None}
        # Taken off the total, or the time left would be judged by the speed of the disk.
        self._total -= sum(job.cost(context.blocks) for job in jobs)
        self._total += sum(job.cost(context.blocks) for job in unsaved.values())
        context.progress.update(self._bar, total=self._total)
        for key, result in context.work(unsaved):
            run.save_job_result(key, result)
            self.advance(unsaved[key].cost(context.blocks))
        for key in keys:
            saved = run.job_result(key)
            assert saved is not None
            yield saved

    @cached_property
    def journal(self) -> Journal:
        return self.context.run.journal()

    def advance(self, cost: float) -> None:
        self.context.progress.advance(self._bar, cost)

    def extend(self, cost: float) -> None:
        """Adds work that was not foreseen."""
        self._total += cost

    def expect(self, title: str, cost: float) -> None:
        """A new title, and the cost of the work now in view."""
        [bar] = (bar for bar in self.context.progress.tasks if bar.id == self._bar)
        self._total = bar.completed + cost
        self.context.progress.update(self._bar, description=printable(title), total=self._total)

    def finish(self) -> None:
        self.context.progress.update(self._bar, total=1, completed=1)


def joined(results: Sequence[Arrays], name: str) -> Floats:
    return np.concatenate([result[name] for result in results])
