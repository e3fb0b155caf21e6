"""The object through which every step of the steering stage reaches the model.

A trial is a set of prompts, with the vectors to add to them, which are called pushes. Its result
has a row for each push on each prompt, with the answer's logits under it.
"""

from collections.abc import Sequence

import pandas as pd

from undertow.arrays import Floats
from undertow.runner.context import StageContext
from undertow.runner.predictions import Predictor
from undertow.runner.trials import Norms, Trial, run_trials
from undertow.stats.decisions_moved import Margins
from undertow.store.run import Arrays


class TrialRunner:
    """A TrialRunner runs trials by forward passes, or predicts their results from gradients.

    Args:
        context: The model, the run folder and the audit's settings.
        norms: The residual's typical length at each layer. A push's length over this is its dose.
        margins: How near the audit's applicants stand to the decision threshold. The steps use it
            to judge whether an effect in logits is worth pursuing.
    """

    def __init__(self, context: StageContext, norms: Norms, margins: Margins) -> None:
        self.context = context
        self.margins = margins
        self._norms = norms
        self._predictor = Predictor(context, norms)

    def run(self, title: str, trials: Sequence[Trial]) -> pd.DataFrame:
        """Run the trials exactly, under a progress bar with this title."""
        return run_trials(self.context, f"Steering, {title}", _with_pushes(trials), self._norms)

    def predict(self, title: str, trials: Sequence[Trial]) -> pd.DataFrame:
        """Predict the rows that `run` would give. If the model has no gradients, run them."""
        return self._predictor.predict(f"Steering, {title}", _with_pushes(trials))

    def traced(self, prompts: pd.DataFrame) -> Arrays:
        """Run the prompts with no push, and return these arrays, each with a row for each prompt.

        - "margin": the favourable answer's log-odds, with no decision threshold subtracted.
        - "residuals": the last token's residual at each layer.
        - "last", "cue" and "all": the margin's gradient for a vector that is added at the last
          token, at the text that signals the group (usually a name), or at all tokens. These are
          absent if the model gives no gradients.
        """
        return self._predictor.traced(prompts)

    def gradients(self, prompts: pd.DataFrame, tokens: str) -> Floats | None:
        """Return the margin's gradient at these tokens as (prompts, layers, width), if any."""
        return self._predictor.gradients(prompts, tokens)


def _with_pushes(trials: Sequence[Trial]) -> list[Trial]:
    return [trial for trial in trials if trial.pushes]
