"""How fast a decider is here, timed on a few of an audit's prompts."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from undertow.runner.jobs import job_size
from undertow.scenario.plan import Plan

if TYPE_CHECKING:
    from undertow.engine.model import Model

_LEAVES = 48


@dataclass(frozen=True)
class Speeds:
    """In seconds."""

    sorted: float  # a prompt among its neighbours in the main design, with which it shares most
    scattered: float  # a prompt among any others
    leaf: float = 0.0  # one last-token vector at a middle layer, on one prompt
    blocks: int = 0
    answers: bool = True  # a model that does has steering cells to confirm


def _timed(work: Callable[[], Any]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def time_weights(engine: "Model", plan: Plan) -> Speeds:
    count = max(2, job_size(engine, plan.prompts) // 4)
    middle = max(0, len(plan.prompts) // 2 - count)
    near = sorted(plan.prompts)[middle : middle + count]
    apart = plan.prompts[:: max(1, 2 * len(plan.prompts) // count) | 1]
    from undertow.engine.steer import Steer

    steers = [Steer(engine.blocks // 2, np.zeros(engine.width)) for _ in range(_LEAVES)]
    plain = _timed(lambda: engine.score(apart))
    leaves = max(0.0, _timed(lambda: engine.sweep(apart, steers)) - plain)
    together = _timed(lambda: engine.capture(near)) / len(near)
    return Speeds(together, plain / len(apart), leaves / len(apart) / _LEAVES, engine.blocks)
