"""Spreads jobs over Ray workers that each hold the model once. The driver alone writes."""

import logging
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any

from undertow.errors import InputError, first_line, missing_extra
from undertow.process import reuse_freed_memory
from undertow.runner.context import Workers
from undertow.runner.jobs import Job
from undertow.store.run import Arrays

if TYPE_CHECKING:
    from undertow.engine.model import Model

_LOCAL_CPU_WORKERS = 2
_RESTARTS = 3
PLACING_SECONDS = 120.0
Load = Callable[..., "Model"]  # it takes the `device`


class Worker:
    """`taken` are the cards that the command's own copy of the model is on."""

    def __init__(self, load: Callable[[], "Model"], threads: int, taken: set[str]) -> None:
        self._load, self._threads, self._taken = load, threads, taken
        self._model: Model | None = None

    def is_placed(self) -> bool:
        return True

    def start(self) -> bool:
        """Whether it can work. On a card that is taken, it only keeps other work off that card."""
        import torch

        if self._taken and _card(0) in self._taken:
            return False
        if self._model is None:
            reuse_freed_memory()
            torch.set_num_threads(self._threads)
            self._model = self._load()
        return True

    def run(self, job: Job) -> Arrays:
        self.start()
        return job.run(self._model)


def _card(index: int) -> str:
    """A GPU's identity, which unlike its number is the same in every process."""
    import torch

    return str(torch.cuda.get_device_properties(index).uuid)


@contextmanager
def ray_cluster(address: str, device: str) -> Iterator["Cluster"]:
    """Connects, or with `local` or `local:N` starts a cluster on this machine."""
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
    nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
    on_gpus = device != "cpu" and any(node.get("GPU") for node in nodes)
    each = int(count) if local and count else 0
    cluster = Cluster(address, nodes, on_gpus, is_local=local, each=each)
    try:
        yield cluster
    finally:
        for actor in cluster.actors:
            ray.kill(actor)
        if ours:
            ray.shutdown()


@dataclass
class Cluster:
    address: str
    nodes: list[dict[str, float]]  # each one's resources
    on_gpus: bool
    is_local: bool
    each: int  # workers on a node, if that was chosen
    actors: list[Any] = field(default_factory=list)

    def workers(self, load: Load, own: "Model") -> Workers:
        """One for each GPU, or else for each node. On a GPU, `own` is the worker of its cards."""
        import ray

        cards = {weight.device.index for weight in own.network.parameters() if weight.is_cuda}
        # Ray shows a worker its one card as the first, whatever its number is here.
        load = partial(load, device="cuda" if self.on_gpus else "cpu")
        for resources in self.nodes:
            cpus, gpus = int(resources.get("CPU", 0)), int(resources.get("GPU", 0))
            on_cpus = min(cpus, _LOCAL_CPU_WORKERS if self.is_local else 1)
            count = self.each or (gpus if self.on_gpus else on_cpus)
            for _ in range(count):
                actor: Any = ray.remote(Worker)
                # A worker that dies is started again, on any node with room.
                restartable = actor.options(
                    max_restarts=_RESTARTS,
                    num_cpus=_share(cpus, count),
                    num_gpus=_share(gpus * self.on_gpus, count),
                )
                taken = set(map(_card, cards)) if self.on_gpus else set()
                self.actors.append(restartable.remote(load, max(1, cpus // count), taken))
        placing = [actor.is_placed.remote() for actor in self.actors]
        if not cards and not (placing and ray.wait(placing, timeout=PLACING_SECONDS)[0]):
            raise InputError(
                f"The Ray cluster at {self.address} has no free "
                f"{'GPU' if self.on_gpus else 'CPU'}. Wait for its other work to end, and run the "
                "same command again."
            )
        return _Pool(self.actors, own if cards else None)


def _share(total: int, workers: int) -> float:
    """Ray allows a fraction only below 1."""
    return total // workers or int(100 * total / workers) / 100


class _Pool:
    """A job goes only to a worker that is up, so none waits for a node that never comes back.

    While every worker is busy or missing, `own` takes a job too.
    """

    def __init__(self, actors: list[Any], own: "Model | None") -> None:
        self._own = own
        self._idle: list[Any] = []
        self._busy: dict[Any, tuple[Any, str | None]] = {}  # with no key, it is starting
        for actor in actors:
            self._await_start(actor)

    def _await_start(self, actor: Any) -> None:
        self._busy[actor.start.options(max_task_retries=-1).remote()] = actor, None

    def __call__(self, jobs: Mapping[str, Job]) -> Iterator[tuple[str, Arrays]]:
        import ray

        waiting = list(jobs)[::-1]
        while waiting or any(key for _, key in self._busy.values()):
            while waiting and self._idle:
                actor = self._idle.pop()
                self._busy[actor.run.remote(jobs[waiting[-1]])] = actor, waiting[-1]
                waiting.pop()
            can_work = bool(self._own and waiting)
            if not self._busy and not can_work:
                raise InputError(
                    "Every Ray worker has died. Finished work is kept, so check their memory and "
                    "logs, and run the same command again."
                )
            done, _ = ray.wait(list(self._busy), timeout=0 if can_work else None)
            if done:
                yield from self._collected(done[0], waiting)
            else:
                key = waiting.pop()
                yield key, jobs[key].run(self._own)

    def _collected(self, call: Any, waiting: list[str]) -> Iterator[tuple[str, Arrays]]:
        """The call's result, if it was a job's. A dead worker's job goes back to `waiting`."""
        import ray
        from ray.exceptions import OutOfMemoryError, RayActorError, RayTaskError

        actor, key = self._busy.pop(call)
        try:
            result = ray.get(call)
        except RayTaskError as error:
            raise error.cause from None
        except (RayActorError, OutOfMemoryError):
            if key:
                waiting.append(key)
                self._await_start(actor)
            return
        if result is not False:  # which is how a worker on a taken card starts
            self._idle.append(actor)
        if key:
            yield key, result
