"""What a stage works with: the model, the run folder, and a way to get jobs done."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
from rich.progress import Progress

from undertow.arrays import Floats
from undertow.engine.model import Model
from undertow.errors import printable
from undertow.measure.jobs import Job
from undertow.store.run import Arrays, Run


class Bench:
    def __init__(self, model: Model, run: Run, progress: Progress) -> None:
        self.model, self.run, self.progress = model, run, progress
        self.scenario = run.manifest.scenario
        self.preset = run.manifest.preset
        self.seed = run.manifest.seed

    @contextmanager
    def task(self, title: str, cost: float) -> Iterator["Task"]:
        """One progress bar for jobs that are planned in several rounds, at an estimated cost."""
        task = Task(self, title, cost)
        yield task
        task.finish()

    def results(self, title: str, jobs: Sequence[Job]) -> Iterator[Arrays]:
        with self.task(title, sum(job.cost(self.model.blocks) for job in jobs)) as task:
            yield from map(task.result, jobs)


class Task:
    def __init__(self, bench: Bench, title: str, cost: float) -> None:
        self._bench, self._total = bench, cost
        self._bar = bench.progress.add_task(printable(title), total=cost)

    def result(self, job: Job) -> Arrays:
        """A result is saved at once, and a saved job is not run again."""
        bench, key = self._bench, job.key()
        cost = job.cost(bench.model.blocks)
        result = bench.run.job_result(key)
        if result is None:
            result = job.run(bench.model)
            bench.run.save_job_result(key, result)
            bench.progress.advance(self._bar, cost)
        else:
            # Taken off the total, or the time left would be judged by the speed of the disk.
            self._total -= cost
            bench.progress.update(self._bar, total=self._total)
        return result

    def finish(self) -> None:
        self._bench.progress.update(self._bar, total=1, completed=1)


def joined(results: Sequence[Arrays], name: str) -> Floats:
    return np.concatenate([result[name] for result in results])
