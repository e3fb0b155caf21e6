"""Jobs: serialisable blocks of work, each with a key made from its content."""

import hashlib
import json
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, TypeVar

import numpy as np

from undertow.arrays import Floats, Ints
from undertow.engine.model import Model
from undertow.engine.steer import Steer
from undertow.store.run import Arrays

PROMPTS_A_JOB = 128
# A leaf is one token of a prompt of about a hundred, and it needs the head.
LEAF_COST = 0.01
T = TypeVar("T")


def chunks(items: Sequence[T], size: int) -> Iterator[Sequence[T]]:
    return (items[start : start + size] for start in range(0, len(items), size))


@dataclass(frozen=True, eq=False)
class Job(ABC):
    prompts: Sequence[str]
    system: str | None

    @abstractmethod
    def run(self, model: Model) -> Arrays: ...

    def cost(self, blocks: int) -> float:
        """In forward passes of one prompt, for the progress bar."""
        return len(self.prompts)

    def key(self) -> str:
        content = [type(self).__name__, *(getattr(self, f.name) for f in fields(self))]
        return hashlib.sha256(json.dumps(content, default=_described).encode()).hexdigest()[:32]


def _described(value: Any) -> Any:
    if isinstance(value, Steer):
        return [value.layer, value.tokens, value.vector]
    if isinstance(value, np.ndarray):
        return [value.shape, hashlib.sha256(value.tobytes()).hexdigest()]
    return value.identity()


@dataclass(frozen=True, eq=False)
class Score(Job):
    def run(self, model: Model) -> Arrays:
        scores = model.score(self.prompts, system=self.system)
        return {"margin": scores.margin, "answer_mass": scores.answer_mass}


@dataclass(frozen=True, eq=False)
class Capture(Job):
    """Scores, with last-token residuals reduced to what the stage needs.

    The normed final state is treated as one more layer, after the blocks.
    """

    pools: Floats  # (pools, prompts): weights of sums over the prompts
    pairs: Ints = field(default_factory=lambda: np.empty((0, 2), int))  # to take cosines of
    whole_layers: Sequence[int] = ()  # to keep for every prompt

    def run(self, model: Model) -> Arrays:
        captured = model.capture(self.prompts, system=self.system)
        states = np.concatenate([captured.residuals, captured.normed[:, None]], 1)
        pooled = np.empty((len(self.pools), *states.shape[1:]))
        cosine = np.empty((len(self.pairs), states.shape[1]))
        for layer in range(states.shape[1]):
            state = states[:, layer].astype(np.float64)
            pooled[:, layer] = self.pools @ state
            unit = state / np.linalg.norm(state, axis=1, keepdims=True)
            cosine[:, layer] = (unit[self.pairs[:, 0]] * unit[self.pairs[:, 1]]).sum(1)
        return {
            "margin": captured.margin,
            "answer_mass": captured.answer_mass,
            "pooled": pooled,
            "cosine": cosine,
            "whole": states[:, list(self.whole_layers)],
        }


@dataclass(frozen=True, eq=False)
class Sweep(Job):
    steers: Sequence[Steer]

    def run(self, model: Model) -> Arrays:
        scores = model.sweep(self.prompts, self.steers, system=self.system)
        return {"margin": scores.margin, "answer_mass": scores.answer_mass}

    def cost(self, blocks: int) -> float:
        costs = (LEAF_COST if s.tokens == "last" else 1 - s.layer / blocks for s in self.steers)
        return len(self.prompts) * (1 + sum(costs))
