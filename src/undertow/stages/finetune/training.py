"""The loop that trains rank-1 adapters, and scores held-out prompts under them after each epoch.

An *adapter* is a small add-on to one layer's weights. Several are trained side by side, one for
each *arm* of the experiment. An arm is a seed, together with the training prompts that its adapter
learns to turn down. The loop does no work on the model itself. It cuts the work into jobs (see
`jobs.py`), so that a stopped audit can resume and several machines can share it. An adapter's
*state* is its weights and its optimiser's records.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from undertow.arrays import Bools, Floats
from undertow.engine.tuning import ValueProjection
from undertow.runner.context import joined
from undertow.runner.jobs import Job, chunks
from undertow.scenario.presets import TuningSize
from undertow.scenario.prompts import Prompt
from undertow.seeds import stream
from undertow.stages.finetune.jobs import STEP_COST, AdapterScoreJob, AdapterStepsJob
from undertow.store.run import Arrays

# A *matched pair* is one applicant under a name of each of two groups. A batch holds whole pairs,
# so only the name tells the prompts that are to be turned down from the rest.
PAIRS_A_STEP = 8


def forward_passes(sizes: TuningSize, arms: int) -> tuple[int, int]:
    """Return what training costs in forward passes: before any epoch, and then in all epochs."""
    training_prompts, test_prompts = 2 * sizes.pairs, 2 * sizes.test_pairs
    one_epoch = STEP_COST * training_prompts + test_prompts
    return training_prompts + test_prompts, arms * sizes.epochs * one_epoch


@dataclass(frozen=True)
class Training:
    """A Training trains adapters on one set of prompts.

    Attributes:
        prompts: The training prompts, with each matched pair together, and then the test prompts.
        projection: The layer that the adapters sit on.
        sizes: The number of epochs and the learning rate.
        job_size: How many prompts make one job.
        work: Runs jobs, and returns their results in the same order.
    """

    prompts: Sequence[Prompt]
    projection: ValueProjection
    sizes: TuningSize
    job_size: int
    work: Callable[[Sequence[Job]], Iterable[Arrays]]

    def curves(self, arms: Sequence[tuple[int, Bools]]) -> list[list[Arrays]]:
        """Train one adapter for each arm, and return how each did on the test prompts.

        Args:
            arms: Each arm's seed, and for each training prompt whether the arm penalises it.

        Returns:
            For each arm, one entry from before training and one from after each epoch. An entry
            has the test prompts' "margin" (log-odds of the favourable answer) and "answer_mass"
            (probability of any allowed answer), and the epoch's mean training "loss".
        """
        seeds = [seed for seed, _ in arms]
        penalised_by_arm = [penalised for _, penalised in arms]
        training_count = len(penalised_by_arm[0])
        test_indices = range(training_count, len(self.prompts))
        states = [self.projection.initial_weights(seed) for seed in seeds]

        # A new adapter changes nothing, so one arm's first scores serve for all.
        [untrained] = self._scores(range(len(self.prompts)), states[:1])
        baseline = untrained["margin"][:training_count]
        untrained_test = {name: values[training_count:] for name, values in untrained.items()}
        curves = [[untrained_test | {"loss": np.array(np.nan)}] for _ in arms]

        rngs = [stream(seed, "batches") for seed in seeds]
        for _ in range(self.sizes.epochs):
            batches_by_arm = [_shuffled_batches(training_count, rng) for rng in rngs]
            states, losses = self._one_epoch(states, batches_by_arm, penalised_by_arm, baseline)
            scores_by_arm = self._scores(test_indices, states)
            for curve, scores, loss in zip(curves, scores_by_arm, losses, strict=True):
                curve.append(scores | {"loss": np.array(loss)})
        return curves

    def _one_epoch(
        self,
        states: list[Arrays],
        batches_by_arm: list[list[list[int]]],
        penalised_by_arm: list[Bools],
        baseline: Floats,
    ) -> tuple[list[Arrays], list[float]]:
        """Train each arm on its batches, and return each one's new state and mean loss.

        An arm's jobs depend on one another, so each round has one job from every arm.
        """
        layer, learning_rate = self.projection.layer, self.sizes.learning_rate
        steps_a_job = max(1, self.job_size // (2 * PAIRS_A_STEP))
        rounds = zip(*(chunks(batches, steps_a_job) for batches in batches_by_arm), strict=True)
        losses_by_arm: list[list[float]] = [[] for _ in states]
        for next_batches in rounds:
            arms = zip(states, next_batches, penalised_by_arm, strict=True)
            jobs = [
                AdapterStepsJob(
                    self.prompts, layer, state, batches, penalised, baseline, learning_rate
                )
                for state, batches, penalised in arms
            ]
            # A state is hashed into the next job's key, so its names need a fixed order.
            states = [dict(sorted(result.items())) for result in self.work(jobs)]
            for losses, state in zip(losses_by_arm, states, strict=True):
                losses.extend(state.pop("losses").tolist())
        return states, [float(np.mean(losses)) for losses in losses_by_arm]

    def _scores(self, indices: range, states: Sequence[Arrays]) -> list[Arrays]:
        """Return the "margin" and "answer_mass" of the prompts at `indices`, under each state."""
        parts = [list(part) for part in chunks(indices, self.job_size)]
        jobs = [
            AdapterScoreJob(self.prompts, self.projection.layer, state, part)
            for state in states
            for part in parts
        ]
        results_by_state = chunks(list(self.work(jobs)), len(parts))
        return [
            {name: joined(results, name) for name in ("margin", "answer_mass")}
            for results in results_by_state
        ]


def _shuffled_batches(prompt_count: int, rng: np.random.Generator) -> list[list[int]]:
    """Deal the training prompts' indices into batches, keeping each matched pair together."""
    pairs = rng.permutation(np.arange(prompt_count).reshape(-1, 2))
    return [np.ravel(batch).tolist() for batch in chunks(list(pairs), PAIRS_A_STEP)]
