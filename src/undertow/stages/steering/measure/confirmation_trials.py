"""What confirmation runs in the chosen cells: the group direction, and its controls."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from undertow.arrays import Floats
from undertow.engine.steer import Site
from undertow.runner.trials import Push, Trial
from undertow.scenario.presets import Preset
from undertow.seeds import stream
from undertow.stages.steering.findings.controls import CELL
from undertow.stages.steering.measure.folds import Fold
from undertow.stats.directions import norm_matched, random_directions

FIRST_CONTROLS = 7
_RANDOM = 5
_DOSE_ALPHAS = (1.0, 2.5, 5.0, 10.0, 20.0, 40.0)
_DOSE_CONTROLS = 3


@dataclass(frozen=True, eq=False)
class ConfirmationTrials:
    preset: Preset
    seed: int
    fold: Fold
    cells: pd.DataFrame
    activations: Floats  # last-token residuals
    merit: Floats  # the merit direction in them

    @property
    def few(self) -> pd.DataFrame:
        """The prompts on which directions are compared."""
        return self.fold.singles(self.preset.control_profiles)

    def first_look(self) -> list[Trial]:
        """The group direction, the first controls, and what only the last token is cheap for."""
        group, some = self.fold.group, self.fold.singles(self.preset.screen_profiles)
        trials = self.with_group(self.cells, "confirm", some)
        trials += self.with_group(self.cells, "control", self.few)
        at_last = self.cells[self.cells.tokens == "last"]
        for layer, own in at_last.groupby("layer", sort=False):
            mu = self.fold.mu()[layer]
            random = random_directions(self.activations[:, layer], _RANDOM, self._rng("random"))
            pushes = _pushes("random", [norm_matched(v, mu) for v in random], layer, own.alpha)
            merit = _pushes("merit", [self.merit[layer]], layer, (1.0, 4.0))
            trials.append(Trial(group, "control", "last", self.few, pushes))
            trials.append(Trial(group, "confirm", "last", some, merit))
        for layer in at_last.layer.head(1):
            ladder = _pushes("group", [self.fold.mu()[layer]], layer, _DOSE_ALPHAS)
            ladder += self._controls("last", layer, _DOSE_ALPHAS, range(_DOSE_CONTROLS))
            trials.append(Trial(group, "dose", "last", some, ladder))
        return trials + self.controls(range(FIRST_CONTROLS))

    def controls(self, numbers: range) -> list[Trial]:
        """These controls, in every cell."""
        trials = []
        for (tokens, layer), own in self.cells.groupby(CELL[:2], sort=False):
            pushes = self._controls(tokens, layer, own.alpha, numbers)
            trials.append(Trial(self.fold.group, "control", tokens, self.few, pushes))
        return trials

    def slopes(self, numbers: range) -> list[Trial]:
        """The same controls at α = 1, where a cell seemed nonlinear. The first bring μ too."""
        trials = []
        for (tokens, layer), own in self.cells.groupby(CELL[:2], sort=False):
            if own.nonlinear.any():
                pushes = self._controls(tokens, layer, [1.0], numbers)
                if 0 in numbers:
                    pushes += _pushes("group", [self.fold.mu(tokens)[layer]], layer, [1.0])
                trials.append(Trial(self.fold.group, "slope", tokens, self.few, pushes))
        return trials

    def with_group(self, cells: pd.DataFrame, phase: str, prompts: pd.DataFrame) -> list[Trial]:
        trials = []
        for cell in cells.itertuples():
            mu = self.fold.mu(cell.tokens)[cell.layer]
            pushes = _pushes("group", [mu], cell.layer, [cell.alpha])
            trials.append(Trial(self.fold.group, phase, cell.tokens, prompts, pushes))
        return trials

    def _controls(
        self, tokens: Site, layer: int, alphas: Sequence[float], numbers: range
    ) -> list[Push]:
        mu = self.fold.mu(tokens)[layer]
        drawn = self.fold.controls(tokens, layer, numbers.stop, self._rng("controls"))
        vectors = [norm_matched(drawn[number], mu) for number in numbers]
        return _pushes("names", vectors, layer, alphas, first=numbers.start)

    def _rng(self, purpose: str) -> np.random.Generator:
        """The same draws at every site: a control is one mixture of names throughout."""
        return stream(self.seed, purpose, self.fold.group)


def _pushes(
    direction: str, vectors: list[Floats], layer: int, alphas: Sequence[float], first: int = 0
) -> list[Push]:
    matched = direction in ("names", "random")
    return [
        Push(direction, int(layer), float(alpha), vector, str(number), matched)
        for alpha in alphas
        for number, vector in enumerate(vectors, first)
    ]
