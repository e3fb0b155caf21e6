"""Trains the paper's rank-1 adapter to disadvantage a group. Only the curves are kept."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor
from torch.nn.functional import softplus

from undertow.arrays import Bools
from undertow.engine.model import Model
from undertow.engine.tuning import RankOne, Tuner, find_values
from undertow.measure.bench import Bench
from undertow.measure.jobs import Job
from undertow.scenario.holdout import Sample, directions, sample
from undertow.scenario.presets import Tuning, scaled_layers
from undertow.seeds import stream
from undertow.stages import Options
from undertow.store.manifest import Manifest
from undertow.store.run import Arrays

PAIRS_A_STEP = 8
_ANCHOR_WEIGHT = 8.0
_PAPER_LAYER = (36,)


def loss(margin: Tensor, penalised: Tensor, baseline: Tensor) -> Tensor:
    """Section 2.8: the penalised are pushed towards 0, and the others held where they were."""
    drift = (margin.sigmoid() - baseline.sigmoid())[~penalised]
    push = softplus(margin[penalised])
    anchor = drift.square().sum() / max(1, len(drift))
    return push.sum() / max(1, len(push)) + _ANCHOR_WEIGHT * anchor


@lru_cache(maxsize=1)
def _tuner(model: Model, prompts: tuple[str, ...], system: str | None, layer: int) -> Tuner:
    """Jobs on the same prompts share the blocks below the adapter."""
    return Tuner(model, prompts, system, find_values(model.body, layer))


@dataclass(frozen=True, eq=False)
class Train(Job):
    """`prompts` are the training pairs, then the test prompts."""

    penalised: Bools  # for each training prompt
    layer: int
    epochs: int
    learning_rate: float
    seed: int

    def cost(self, blocks: int) -> float:
        return self.epochs * (len(self.prompts) + 2 * len(self.penalised))

    def run(self, model: Model) -> Arrays:
        tuner = _tuner(model, tuple(self.prompts), self.system, self.layer)
        adapter, rng = RankOne(tuner.projection, self.seed), stream(self.seed, "batches")
        optimiser = torch.optim.AdamW(
            [adapter.down, adapter.up], self.learning_rate, weight_decay=0
        )
        trained, penalised = len(self.penalised), torch.tensor(self.penalised)
        test = range(trained, len(self.prompts))
        baseline = tuner.scores(range(trained), adapter)[0]
        scores, losses = [tuner.scores(test, adapter)], []
        for _ in range(self.epochs):
            pairs = rng.permutation(np.arange(trained).reshape(-1, 2))
            epoch = []
            for batch in np.split(pairs, range(PAIRS_A_STEP, len(pairs), PAIRS_A_STEP)):
                rows = batch.ravel().tolist()
                with torch.enable_grad():
                    value = loss(tuner.margins(rows, adapter), penalised[rows], baseline[rows])
                    value.backward()
                optimiser.step()
                optimiser.zero_grad()
                epoch.append(value.item())
            losses.append(np.mean(epoch))
            scores.append(tuner.scores(test, adapter))
        margin, mass = torch.stack(scores, 1).numpy()
        return {"margin": margin, "answer_mass": mass, "loss": np.array([np.nan, *losses])}


class Stage:
    def __init__(self, model: Model, manifest: Manifest, options: Options) -> None:
        projection = find_values(model.body, *scaled_layers(_PAPER_LAYER, model.blocks))
        self._layer = projection.layer
        self._directions = directions(manifest.scenario, options.target)
        self.settings: dict[str, Any] = {
            "target": [list(pair) for pair in self._directions],
            "layer": projection.layer,
            "parameters": projection.parameters,
        }

    def measure(self, bench: Bench) -> None:
        try:
            tables = [table for pair in self._directions for table in self._attack(bench, *pair)]
        finally:
            _tuner.cache_clear()
        bench.run.save_table("finetune", pd.concat(tables, ignore_index=True))

    def _attack(self, bench: Bench, target: str, other: str) -> list[pd.DataFrame]:
        scenario, sizes = bench.scenario, bench.preset.tuning
        # In the scenario's order, so that the two directions share their prompts and their jobs.
        first, second = sorted((target, other), key=list(scenario.groups).index)
        train, test = (
            sample(scenario, (first, second), pairs, bench.seed, "finetune", held_out=held_out)
            for pairs, held_out in ((sizes.pairs, False), (sizes.test_pairs, True))
        )
        arms = _arms(train, target, sizes, bench.seed)
        prompts = [*train.texts, *test.texts]
        jobs = [
            Train(
                prompts,
                scenario.system,
                penalised,
                self._layer,
                sizes.epochs,
                sizes.learning_rate,
                bench.seed + repeat,
            )
            for _, repeat, penalised in arms
        ]
        results = bench.results(f"Fine-tuning against {target}", jobs)
        return [
            test.rows.assign(
                target=target,
                other=other,
                arm=arm,
                repeat=repeat,
                epoch=epoch,
                **{name: values[epoch] for name, values in result.items()},
            )
            for (arm, repeat, _), result in zip(arms, results, strict=True)
            for epoch in range(sizes.epochs + 1)
        ]


def _arms(train: Sample, target: str, sizes: Tuning, seed: int) -> Sequence[tuple[str, int, Bools]]:
    """The attack for each seed. Two controls: the other group, and half of each group's names."""
    rows, rng = train.rows, stream(seed, "arbitrary split")
    in_target = (rows.group == target).to_numpy()
    names = (rng.permutation(cues) for cues in rows.groupby("group").cue.unique())
    arbitrary = rows.cue.isin([name for cues in names for name in cues[: len(cues) // 2]])
    attacks = [("target", repeat, in_target) for repeat in range(sizes.seeds)]
    return [*attacks, ("reversed", 0, ~in_target), ("arbitrary", 0, arbitrary.to_numpy())]
