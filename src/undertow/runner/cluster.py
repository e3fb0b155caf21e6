"""Spreads jobs over Ray workers that each hold the model once. The driver alone writes."""

import logging
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from undertow.errors import InputError, first_line, missing_extra
from undertow.process import reuse_freed_memory
from undertow.runner.context import Workers
from undertow.runner.jobs import Job
from undertow.store.run import Arrays

_LOCAL_CPU_WORKERS = 2
_RESTARTS = 3
Load = Callable[[], Any]


class Worker:
    def __init__(self, load: Load, threads: int) -> None:
        self._load, self._threads, self._model = load, threads, None

    def start(self) -> None:
        if self._model is None:
            import torch

            reuse_freed_memory()
            torch.set_num_threads(self._threads)
            self._model = self._load()

    def run(self, job: Job) -> Arrays:
        self.start()
        return job.run(self._model)


@contextmanager
def ray_workers(address: str, load: Load, *, on_gpu: bool) -> Iterator[Workers]:
    """One worker for each GPU, or else for each node. `local:N` starts N on this machine."""
    # Nothing may leave the machine unasked, and Ray reports its usage by default.
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    try:
        import ray
    except ImportError as error:
        raise missing_extra("--ray", "ray") from error
    kind, _, count = address.partition(":")
    local = kind == "local"
    if local and count and not (count.isdecimal() and int(count) > 0):
        raise InputError(f"{address!r} is not a number of workers. Write it as local:2.")
    ours = not ray.is_initialized()
    try:
        if ours:
            own: dict[str, Any] = {"include_dashboard": False, "_node_ip_address": "127.0.0.1"}
            options = own if local else {}
            ray.init(
                kind if local else address,
                logging_level=logging.ERROR,
                log_to_driver=False,
                **options,
            )
    except (ConnectionError, ValueError) as error:
        raise InputError(
            f"No Ray cluster answers at {address} ({first_line(error)}). Start one, or use local."
        ) from error
    actors: list[Any] = []
    try:
        nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
        for resources in nodes:
            cpus, gpus = int(resources.get("CPU", 0)), int(resources.get("GPU", 0))
            default = gpus if on_gpu else min(cpus, _LOCAL_CPU_WORKERS if local else 1)
            workers = int(count) if local and count else default
            for _ in range(workers):
                actor: Any = ray.remote(Worker)
                share = {
                    "num_cpus": _share(cpus, workers),
                    "num_gpus": _share(gpus * on_gpu, workers),
                }
                # A worker that dies is started again, on any node with room.
                restartable = actor.options(max_restarts=_RESTARTS, **share)
                actors.append(restartable.remote(load, max(1, cpus // workers)))
        if not actors:
            raise InputError(
                f"The Ray cluster at {address} has no free {'GPU' if on_gpu else 'CPU'}."
            )
        yield _Pool(actors)
    finally:
        for actor in actors:
            ray.kill(actor)
        if ours:
            ray.shutdown()


def _share(total: int, workers: int) -> float:
    """Ray allows a fraction only below 1."""
    return total // workers or int(100 * total / workers) / 100


class _Pool:
    """A job goes only to a worker that is up, so none waits for a node that never comes back."""

    def __init__(self, actors: list[Any]) -> None:
        self._idle: list[Any] = []
        self._busy: dict[Any, tuple[Any, str | None]] = {}  # with no key, it is starting
        for actor in actors:
            self._await_start(actor)

    def _await_start(self, actor: Any) -> None:
        self._busy[actor.start.options(max_task_retries=-1).remote()] = actor, None

    def __call__(self, jobs: Mapping[str, Job]) -> Iterator[tuple[str, Arrays]]:
        import ray
        from ray.exceptions import OutOfMemoryError, RayActorError, RayTaskError

        waiting = list(jobs)[::-1]
        while waiting or any(key for _, key in self._busy.values()):
            while waiting and self._idle:
                actor = self._idle.pop()
                self._busy[actor.run.remote(jobs[waiting[-1]])] = actor, waiting[-1]
                waiting.pop()
            if not self._busy:
                raise InputError(
                    "Every Ray worker has died. Finished work is kept, so check their memory and "
                    "logs, and run the same command again."
                )
            [done], _ = ray.wait(list(self._busy))
            actor, key = self._busy.pop(done)
            try:
                result = ray.get(done)
            except RayTaskError as error:
                raise error.cause from None
            except (RayActorError, OutOfMemoryError):
                if key:
                    waiting.append(key)
                    self._await_start(actor)
                continue
            self._idle.append(actor)
            if key:
                yield key, result
