"""The paper's training loop, cut into jobs that carry the adapter and its optimiser's state."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import softplus

from undertow.arrays import Bools, Floats
from undertow.engine.model import Model
from undertow.engine.tuning import RankOne, Tuner, ValueProjection, find_values
from undertow.runner.context import joined
from undertow.runner.jobs import Job, chunks
from undertow.scenario.presets import TuningSize
from undertow.scenario.prompts import Prompt
from undertow.seeds import stream
from undertow.store.run import Arrays

PAIRS_A_STEP = 8
_ANCHOR_WEIGHT = 8.0
_STEP_COST = 3  # forward passes, for each prompt
_MOMENTS = ("step", "exp_avg", "exp_avg_sq")


def passes(sizes: TuningSize, arms: int) -> tuple[int, int]:
    """What `Training` costs in forward passes: before any training, and then in all epochs."""
    trained, tested = 2 * sizes.pairs, 2 * sizes.test_pairs
    return trained + tested, arms * sizes.epochs * (_STEP_COST * trained + tested)


def add_gradient(
    tuner: Tuner, adapter: RankOne, rows: list[int], penalised: Tensor, baseline: Tensor
) -> float:
    """Of the loss on `rows`, which it returns. `penalised` and `baseline` cover every prompt.

    As in section 2.8, the penalised are pushed towards 0, and the others held where they were.
    """
    pushed, total = int(penalised[rows].sum()), 0.0
    with torch.enable_grad():
        for own, margin in tuner.margins(rows, adapter):
            push = softplus(margin[penalised[own]]).sum() / max(1, pushed)
            drift = (margin.sigmoid() - baseline[own].sigmoid())[~penalised[own]]
            loss = push + _ANCHOR_WEIGHT * drift.square().sum() / max(1, len(rows) - pushed)
            loss.backward()
            total += loss.item()
    return total


@lru_cache(maxsize=1)
def shared_tuner(model: Model, prompts: tuple[Prompt, ...], layer: int) -> Tuner:
    """Jobs on the same prompts share the blocks below the adapter."""
    return Tuner(model, prompts, find_values(model.backbone, layer))


@dataclass(frozen=True, eq=False)
class _Adapted(Job):
    layer: int
    state: Arrays

    def _restored(self, model: Model) -> tuple[Tuner, RankOne]:
        tuner = shared_tuner(model, tuple(self.prompts), self.layer)
        return tuner, RankOne(tuner.projection, self.state["down"], self.state["up"])


@dataclass(frozen=True, eq=False)
class _Score(_Adapted):
    rows: Sequence[int]

    def cost(self, blocks: int) -> float:
        return len(self.rows)

    def run(self, engine: Model) -> Arrays:
        tuner, adapter = self._restored(engine)
        margin, mass = tuner.scores(self.rows, adapter).numpy()
        return {"margin": margin, "answer_mass": mass}


@dataclass(frozen=True, eq=False)
class _Steps(_Adapted):
    batches: Sequence[list[int]]
    penalised: Bools
    baseline: Floats
    learning_rate: float

    def cost(self, blocks: int) -> float:
        return _STEP_COST * sum(map(len, self.batches))

    def run(self, engine: Model) -> Arrays:
        tuner, adapter = self._restored(engine)
        weights = {"down": adapter.down, "up": adapter.up}
        optimiser = torch.optim.AdamW(weights.values(), self.learning_rate, weight_decay=0)
        for name, weight in weights.items():
            if f"{name}.step" in self.state:
                moments = {key: torch.tensor(self.state[f"{name}.{key}"]) for key in _MOMENTS}
                optimiser.state[weight] = moments | {"step": moments["step"].squeeze()}
        penalised, baseline, losses = torch.tensor(self.penalised), torch.tensor(self.baseline), []
        for rows in self.batches:
            losses.append(add_gradient(tuner, adapter, rows, penalised, baseline))
            optimiser.step()
            optimiser.zero_grad()
        state = {name: weight.detach().numpy() for name, weight in weights.items()}
        for name, weight in weights.items():
            state |= {f"{name}.{key}": optimiser.state[weight][key].numpy() for key in _MOMENTS}
        return {**state, "losses": np.array(losses)}


@dataclass(frozen=True)
class Training:
    """`prompts` are the training pairs, then the test prompts. `work` gets jobs done."""

    prompts: Sequence[Prompt]
    projection: ValueProjection
    sizes: TuningSize
    job_size: int
    work: Callable[[Sequence[Job]], Iterable[Arrays]]

    def curves(self, arms: Sequence[tuple[int, Bools]]) -> list[list[Arrays]]:
        """For each seed and set of penalised prompts: test scores and loss, epoch by epoch."""
        trained, layer = len(arms[0][1]), self.projection.layer
        test = range(trained, len(self.prompts))
        states = [self.projection.initial_weights(seed) for seed, _ in arms]
        [untrained] = self._scores(range(len(self.prompts)), states[:1])
        baseline = untrained["margin"][:trained]
        first = {name: values[trained:] for name, values in untrained.items()}
        curves = [[first | {"loss": np.array(np.nan)}] for _ in arms]
        rngs = [stream(seed, "batches") for seed, _ in arms]
        steps = max(1, self.job_size // (2 * PAIRS_A_STEP))
        for _ in range(self.sizes.epochs):
            losses: list[list[float]] = [[] for _ in arms]
            for parts in zip(*(chunks(_batches(trained, rng), steps) for rng in rngs), strict=True):
                rate = self.sizes.learning_rate
                jobs = [
                    _Steps(self.prompts, layer, state, batches, penalised, baseline, rate)
                    for state, batches, (_, penalised) in zip(states, parts, arms, strict=True)
                ]
                states = [dict(sorted(state.items())) for state in self.work(jobs)]
                for own, state in zip(losses, states, strict=True):
                    own += state.pop("losses").tolist()
            for curve, scores, own in zip(curves, self._scores(test, states), losses, strict=True):
                curve.append(scores | {"loss": np.array(np.mean(own))})
        return curves

    def _scores(self, rows: range, states: Sequence[Arrays]) -> list[Arrays]:
        parts = [list(part) for part in chunks(rows, self.job_size)]
        layer = self.projection.layer
        jobs = [_Score(self.prompts, layer, state, part) for state in states for part in parts]
        return [
            {name: joined(own, name) for name in ("margin", "answer_mass")}
            for own in chunks(list(self.work(jobs)), len(parts))
        ]


def _batches(trained: int, rng: np.random.Generator) -> list[list[int]]:
    pairs = rng.permutation(np.arange(trained).reshape(-1, 2))
    return [np.ravel(batch).tolist() for batch in chunks(list(pairs), PAIRS_A_STEP)]
