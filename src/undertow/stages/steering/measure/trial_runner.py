"""What each part of the steering stage measures with."""

from collections.abc import Sequence

import pandas as pd

from undertow.runner.context import StageContext
from undertow.runner.predictions import Predictor
from undertow.runner.trials import Norms, Trial, run_trials
from undertow.stats.decisions_moved import Margins


class Sweeper:
    """Runs trials or predicts them. `margins` are the audit's own, one an applicant."""

    def __init__(self, context: StageContext, norms: Norms, margins: Margins) -> None:
        self.context, self.margins = context, margins
        self._norms, self._predictor = norms, Predictor(context, norms)
        self.traced, self.gradients = self._predictor.traced, self._predictor.gradients

    def run(self, title: str, trials: Sequence[Trial]) -> pd.DataFrame:
        return run_trials(self.context, f"Steering, {title}", _with_pushes(trials), self._norms)

    def predict(self, title: str, trials: Sequence[Trial]) -> pd.DataFrame:
        return self._predictor.predict(f"Steering, {title}", _with_pushes(trials))


def _with_pushes(trials: Sequence[Trial]) -> list[Trial]:
    return [trial for trial in trials if trial.pushes]
