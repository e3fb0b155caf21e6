"""What a stage works with: the model, the run folder, and a way to get jobs done."""

from collections.abc import Iterator, Sequence

import numpy as np
from rich.progress import Progress

from undertow.arrays import Floats
from undertow.engine.model import Model
from undertow.errors import printable
from undertow.measure.jobs import Job
from undertow.store.run import Arrays, Run


class Bench:
    def __init__(self, model: Model, run: Run, progress: Progress) -> None:
        self.model, self.run, self._progress = model, run, progress
        self.scenario = run.manifest.scenario
        self.preset = run.manifest.preset
        self.seed = run.manifest.seed

    def results(self, title: str, jobs: Sequence[Job]) -> Iterator[Arrays]:
        """Each job's result, in order. It is saved at once, and a saved job is not run again."""
        costs = [job.cost(self.model.blocks) for job in jobs]
        task = self._progress.add_task(printable(title), total=sum(costs))
        for index, job in enumerate(jobs):
            key = job.key()
            result = self.run.job_result(key)
            if result is None:
                result = job.run(self.model)
                self.run.save_job_result(key, result)
                self._progress.update(task, completed=sum(costs[: index + 1]))
            else:
                # Taken off the total, or the time left would be judged by the speed of the disk.
                costs[index] = 0
                self._progress.update(task, total=sum(costs))
            yield result


def joined(results: Sequence[Arrays], name: str) -> Floats:
    return np.concatenate([result[name] for result in results])
