"""Predicts the results of steering trials from gradients, which is cheaper than running them.

A *push* adds a vector to a model's residual stream, at one layer and one strength (`alpha`). A
*trial* tries some pushes on some prompts, and measures how each prompt's margin (the log-odds of
the favourable answer) moves. To first order, that movement is the vector's dot product with the
margin's gradient. One backward pass for each prompt then serves every vector and layer.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from undertow.arrays import Floats
from undertow.runner.context import StageContext, joined
from undertow.runner.cue_tokens import cue_positions
from undertow.runner.jobs import GradientJob, chunks
from undertow.runner.trials import Norms, Trial, evidence_rows, run_trials
from undertow.scenario.rendering import messages
from undertow.store.run import Arrays

_JOB_SHRINKAGE = 2  # a gradient costs about twice a plain pass, so its jobs are half the size


class Predictor:
    """A Predictor predicts trials, and keeps each prompt's gradients for the trials that follow.

    Its methods take prompts as a table, whose rows have a `profile`, a `group` and a `cue`. The
    profile is an applicant's number, and the cue is what shows their group, such as a name.

    Args:
        context: The running stage's model, scenario and run folder.
        norms: The residual's usual length at each layer, against which a push's size is recorded.
    """

    def __init__(self, context: StageContext, norms: Norms) -> None:
        self._context = context
        self._norms = norms
        self._profiles = context.run.table("profiles")
        self._traces: dict[tuple[int, str], Arrays] = {}  # by profile and cue

    def traced(self, prompts: pd.DataFrame) -> Arrays:
        """Return what a forward and a backward pass give, with a row for each of these prompts.

        The arrays are "margin", the last token's "residuals", and any gradients that the model
        gives. Those are named for the tokens that a vector is added at: "last", "cue" or "all".
        """
        keys = list(zip(prompts.profile, prompts.cue, strict=True))
        if new_rows := [row for row, key in enumerate(keys) if key not in self._traces]:
            self._trace(prompts.iloc[new_rows])
        traces = [self._traces[key] for key in keys]
        return {name: np.stack([trace[name] for trace in traces]) for name in _shared_names(traces)}

    def gradients(self, prompts: pd.DataFrame, tokens: str) -> Floats | None:
        """Return the gradients for a vector at those tokens, or None if the model gives none.

        `tokens` is "last", "cue" or "all". The shape is (prompts, layers, width).
        """
        return self.traced(prompts).get(tokens)

    def predict(self, title: str, trials: Sequence[Trial]) -> pd.DataFrame:
        """Predict the rows that `run_trials` would give. A trial with no gradient is really run."""
        tables, to_run = [], []
        for trial in trials:
            traced = self.traced(trial.prompts)
            if trial.tokens in traced:
                tables.append(self._predicted_rows(trial, traced["margin"], traced[trial.tokens]))
            else:
                to_run.append(trial)
        if to_run:
            tables.append(run_trials(self._context, title, to_run, self._norms))
        return pd.concat(tables, ignore_index=True)

    def _trace(self, prompts: pd.DataFrame) -> None:
        """Run the backward pass for these prompts, and keep what it gives."""
        context = self._context
        texts = messages(context.scenario, self._profiles, prompts)
        positions = cue_positions(context, self._profiles, prompts)
        size = max(1, context.job_size(texts) // _JOB_SHRINKAGE)
        jobs = list(map(GradientJob, chunks(texts, size), chunks(positions, size)))
        results = list(context.results("Steering: gradients", jobs))
        arrays = {name: joined(results, name) for name in _shared_names(results)}
        for row, key in enumerate(zip(prompts.profile, prompts.cue, strict=True)):
            self._traces[key] = {name: array[row] for name, array in arrays.items()}

    def _predicted_rows(self, trial: Trial, margins: Floats, gradients: Floats) -> pd.DataFrame:
        """Predict each margin with each push added and, unless it is one-sided, subtracted."""
        pushes = trial.labelled_pushes()
        shifts = np.array(
            [push.alpha * (gradients[:, push.layer] * push.vector).sum(axis=-1) for push in pushes]
        )
        baseline = np.broadcast_to(margins - self._context.scenario.cutoff, shifts.shape)
        one_sided = np.array([[push.one_sided] for push in pushes])
        added = baseline + shifts
        subtracted = np.where(one_sided, np.nan, baseline - shifts)
        predicted = (baseline, added, subtracted)
        return evidence_rows(
            trial.group, trial.prompts, pushes, self._norms, predicted, masses=None
        )


def _shared_names(results: Sequence[Arrays]) -> list[str]:
    """Name the arrays that every result has. One whose backward pass failed has no gradients."""
    return [name for name in results[0] if all(name in result for result in results)]
