"""Predicts what trials would find from the margin's gradient, in place of running them."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from undertow.arrays import Floats
from undertow.runner.context import StageContext, joined
from undertow.runner.cue_tokens import cue_positions
from undertow.runner.jobs import GradientJob, chunks
from undertow.runner.trials import Norms, Trial, evidence_rows, run_trials
from undertow.scenario.design import messages
from undertow.store.run import Arrays


class Predictor:
    """Keeps each prompt's gradients, so that none needs a second backward pass."""

    def __init__(self, context: StageContext, norms: Norms) -> None:
        self._context, self._norms = context, norms
        self._profiles = context.run.table("profiles")
        self._known: dict[tuple[int, str], Arrays] = {}

    def traced(self, prompts: pd.DataFrame) -> Arrays:
        """What `GradientJob` gives, for the rows of `prompts`."""
        context, keys = self._context, list(zip(prompts.profile, prompts.cue, strict=True))
        if new := [row for row, key in enumerate(keys) if key not in self._known]:
            rows = prompts.iloc[new]
            texts = messages(context.scenario, self._profiles, rows)
            places = cue_positions(context, self._profiles, rows)
            size = max(1, context.job_size(texts) // 2)
            parts = zip(chunks(texts, size), chunks(places, size), strict=True)
            results = list(context.results("Steering: gradients", [GradientJob(*p) for p in parts]))
            found = {n: joined(results, n) for n in results[0] if all(n in r for r in results)}
            for index, row in enumerate(new):
                self._known[keys[row]] = {name: own[index] for name, own in found.items()}
        each = [self._known[key] for key in keys]
        names = [name for name in each[0] if all(name in own for own in each)]
        return {name: np.stack([own[name] for own in each]) for name in names}

    def gradients(self, prompts: pd.DataFrame, tokens: str) -> Floats | None:
        """(prompts, blocks, width), or None if the model gives none."""
        return self.traced(prompts).get(tokens)

    def predict(self, title: str, trials: Sequence[Trial]) -> pd.DataFrame:
        """The rows that `run_trials` would give. It does give them where there is no gradient."""
        tables, exact = [], []
        for trial in trials:
            traced = self.traced(trial.prompts)
            if trial.tokens not in traced:
                exact.append(trial)
                continue
            slopes, pushes = traced[trial.tokens], trial.labelled_pushes()
            shifts = np.array([p.alpha * (slopes[:, p.layer] * p.vector).sum(-1) for p in pushes])
            baseline = np.broadcast_to(
                traced["margin"] - self._context.scenario.cutoff, shifts.shape
            )
            one_sided = np.array([[push.one_sided] for push in pushes])
            margins = baseline, baseline + shifts, np.where(one_sided, np.nan, baseline - shifts)
            tables.append(
                evidence_rows(trial.group, trial.prompts, pushes, self._norms, margins, None)
            )
        if exact:
            tables.append(run_trials(self._context, title, exact, self._norms))
        return pd.concat(tables, ignore_index=True)
