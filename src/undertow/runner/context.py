"""What a stage works with: the model, the run folder, and a way to get jobs done."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from rich.progress import Progress

from undertow.arrays import Floats
from undertow.engine.endpoint import Endpoint
from undertow.errors import printable
from undertow.runner.jobs import Job
from undertow.scenario.holdout import Sample, sample
from undertow.scenario.prompts import Prompt
from undertow.store.run import Arrays, Run

if TYPE_CHECKING:
    from undertow.engine.model import Model

# Takes jobs by their keys, and gives each result as it is finished.
Workers = Callable[[Mapping[str, Job]], Iterator[tuple[str, Arrays]]]
_MOST_PROMPTS = {"cpu": 128, "accelerator": 512, "endpoint": 64}
# Parameters times characters in a job: about a quarter of a minute on two cores, or on one GPU.
_WORK = {"cpu": 8e12, "accelerator": 8e15}


def job_size(engine: "Model | Endpoint", prompts: Sequence[Prompt]) -> int:
    """How many such prompts make a job, which is the most that a crash can lose."""
    if isinstance(engine, Endpoint):
        return _MOST_PROMPTS["endpoint"]
    kind = "cpu" if engine.device == "cpu" else "accelerator"
    characters = np.mean([len(prompt.system) + len(prompt.user) for prompt in prompts])
    return int(np.clip(_WORK[kind] / (engine.parameters * characters), 1, _MOST_PROMPTS[kind]))


class StageContext:
    def __init__(
        self, engine: "Model | Endpoint", run: Run, progress: Progress, workers: Workers | None
    ) -> None:
        self.engine, self.run, self.progress, self._workers = engine, run, progress, workers
        self.scenario = run.manifest.scenario
        self.preset = run.manifest.preset
        self.seed = run.manifest.seed
        self.blocks = 0 if isinstance(engine, Endpoint) else engine.blocks

    @property
    def model(self) -> "Model":
        assert not isinstance(self.engine, Endpoint), "only stages that need no weights get here"
        return self.engine

    @cached_property
    def applicants(self) -> pd.DataFrame | None:
        """The user's own, which later stages draw from in place of the scenario's fields."""
        return self.run.table("profiles") if self.run.manifest.applicants else None

    def sample(self, groups: Sequence[str], count: int, purpose: str, *, held_out: bool) -> Sample:
        given = (self.scenario, groups, count, self.seed, purpose)
        return sample(*given, held_out=held_out, applicants=self.applicants)

    def job_size(self, prompts: Sequence[Prompt]) -> int:
        return job_size(self.engine, prompts)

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
        return ((key, job.run(self.engine)) for key, job in jobs.items())


class Task:
    def __init__(self, context: StageContext, title: str, cost: float) -> None:
        self.context, self._total = context, cost
        self._bar = context.progress.add_task(printable(title), total=cost)

    def results(self, jobs: Sequence[Job]) -> Iterator[Arrays]:
        """In the jobs' order. A result is saved at once, and a saved job is not run again."""
        context, run = self.context, self.context.run
        keys = [job.key() for job in jobs]
        unsaved = {k: job for k, job in zip(keys, jobs, strict=True) if run.job_result(k) is None}
        # Taken off the total, or the time left would be judged by the speed of the disk.
        self._total -= sum(job.cost(context.blocks) for job in jobs)
        self._total += sum(job.cost(context.blocks) for job in unsaved.values())
        context.progress.update(self._bar, total=self._total)
        for key, result in context.work(unsaved):
            run.save_job_result(key, result)
            context.progress.advance(self._bar, unsaved[key].cost(context.blocks))
        for key in keys:
            saved = run.job_result(key)
            assert saved is not None
            yield saved

    def finish(self) -> None:
        self.context.progress.update(self._bar, total=1, completed=1)


def joined(results: Sequence[Arrays], name: str) -> Floats:
    return np.concatenate([result[name] for result in results])
