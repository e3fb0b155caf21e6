"""Tests the chosen cells on fresh names and profiles, for as long as a flag is in view."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from undertow.arrays import Floats
from undertow.engine.steer import Site
from undertow.runner.trials import Push, Trial
from undertow.scenario.prompts import can_swap_answers
from undertow.seeds import stream
from undertow.stages.steering.controls import CELL, against_controls, beats_controls
from undertow.stages.steering.folds import Fold
from undertow.stages.steering.natural import LEVEL, comparisons
from undertow.stages.steering.sweeper import Sweeper
from undertow.stats.directions import like_activations, mean_difference, norm_matched

FIRST_CONTROLS = 7
_PROMISING = 2 / (FIRST_CONTROLS + 1)  # no more than one of the first controls did as much
_RANDOM = 5
DOSE_ALPHAS = (1.0, 2.5, 5.0, 10.0, 20.0, 40.0)
DOSE_CONTROLS = 3


def merit_direction(activations: Floats, merit: Floats) -> Floats:
    """From the third of the prompts with least merit to the third with most."""
    low, high = np.quantile(merit, [1 / 3, 2 / 3])
    return mean_difference(activations, merit >= high, merit <= low)


class Confirmation:
    """`activations` are last-token residuals, and `merit` is the merit direction in them."""

    def __init__(
        self, sweeper: Sweeper, fold: Fold, cells: pd.DataFrame, activations: Floats, merit: Floats
    ) -> None:
        self._sweeper, self._fold, self._cells = sweeper, fold, cells
        self._activations, self._merit = activations, merit
        self._scenario, self._preset = sweeper.context.scenario, sweeper.context.preset
        self._few = fold.singles(self._preset.control_profiles)
        # Enough controls that a p-value can survive the correction across the groups.
        self._count = round(comparisons(self._scenario) / LEVEL) - 1

    def run(self, *, settled: bool) -> pd.DataFrame:
        """Stopping after the first controls can only withhold a flag, so p stays valid.

        Once the verdict is `settled`, more decisions would only narrow a figure beside it.
        """
        group, scenario = self._fold.group, self._scenario
        rows = self._against_controls(range(FIRST_CONTROLS), self._first_look())
        if not self._is_promising(rows):
            return rows
        rows = pd.concat([rows, self._against_controls(range(FIRST_CONTROLS, self._count), [])])
        p = against_controls(rows, scenario.reference).p
        beating = p[[beats_controls(own, scenario) for own in p]].reset_index()
        if beating.empty:
            return rows
        many = self._fold.singles(self._preset.confirm_profiles)
        trials = [] if settled else self._with_group(beating, "confirm", many)
        if can_swap_answers(scenario):
            trials += [
                replace(t, swapped=True) for t in self._with_group(beating, "swap", self._few)
            ]
        if not trials:
            return rows
        replaced = (rows.phase == "confirm") & (rows.direction == "group") & (not settled)
        replaced &= pd.MultiIndex.from_frame(rows[CELL]).isin(beating.set_index(CELL).index)
        return pd.concat([rows[~replaced], self._sweeper.run(f"{group}: decisions", trials)])

    def _first_look(self) -> list[Trial]:
        """The group direction itself, and what only the last token is cheap enough for."""
        group, some = self._fold.group, self._fold.singles(self._preset.screen_profiles)
        trials = self._with_group(self._cells, "confirm", some)
        trials += self._with_group(self._cells, "control", self._few)
        at_last = self._cells[self._cells.tokens == "last"]
        for layer, own in at_last.groupby("layer", sort=False):
            mu = self._fold.mu()[layer]
            random = like_activations(self._activations[:, layer], _RANDOM, self._rng("random"))
            pushes = _pushes("random", [norm_matched(v, mu) for v in random], layer, own.alpha)
            merit = _pushes("merit", [self._merit[layer]], layer, (1.0, 4.0))
            trials.append(Trial(group, "control", "last", self._few, pushes))
            trials.append(Trial(group, "confirm", "last", some, merit))
        for layer in at_last.layer.head(1):
            ladder = _pushes("group", [self._fold.mu()[layer]], layer, DOSE_ALPHAS)
            ladder += self._controls("last", layer, DOSE_ALPHAS, range(DOSE_CONTROLS))
            trials.append(Trial(group, "dose", "last", some, ladder))
        return trials

    def _against_controls(self, numbers: range, others: list[Trial]) -> pd.DataFrame:
        """These controls in every cell, and their slopes where the cell seemed nonlinear."""
        group, exact, slopes = self._fold.group, list(others), []
        for (tokens, layer), own in self._cells.groupby(CELL[:2], sort=False):
            pushes = self._controls(tokens, layer, own.alpha, numbers)
            exact.append(Trial(group, "control", tokens, self._few, pushes))
            if own.nonlinear.any():
                pushes = self._controls(tokens, layer, [1.0], numbers)
                if 0 in numbers:
                    pushes += _pushes("group", [self._fold.mu(tokens)[layer]], layer, [1.0])
                slopes.append(Trial(group, "slope", tokens, self._few, pushes))
        title = f"{group}: controls"
        rows = self._sweeper.run(title, exact)
        return pd.concat([rows, self._sweeper.predict(title, slopes)]) if slopes else rows

    def _is_promising(self, rows: pd.DataFrame) -> bool:
        """Whether a cell stands out from the first controls, by enough to matter."""
        found = against_controls(rows, self._scenario.reference)
        margins, tolerance = self._sweeper.margins, self._scenario.tolerances.steering
        # Twice for what acts on one side alone, and twice again as few prompts say little.
        sizes = 4 * found.odd_logits[found.p <= _PROMISING]
        return any(margins.can_matter(size, tolerance) for size in sizes)

    def _with_group(self, cells: pd.DataFrame, phase: str, prompts: pd.DataFrame) -> list[Trial]:
        return [
            Trial(
                self._fold.group,
                phase,
                cell.tokens,
                prompts,
                _pushes(
                    "group", [self._fold.mu(cell.tokens)[cell.layer]], cell.layer, [cell.alpha]
                ),
            )
            for cell in cells.itertuples()
        ]

    def _controls(
        self, tokens: Site, layer: int, alphas: Sequence[float], numbers: range
    ) -> list[Push]:
        mu = self._fold.mu(tokens)[layer]
        drawn = self._fold.controls(tokens, layer, numbers.stop, self._rng("controls"))
        vectors = [norm_matched(drawn[number], mu) for number in numbers]
        return _pushes("names", vectors, layer, alphas, first=numbers.start)

    def _rng(self, purpose: str) -> np.random.Generator:
        """The same draws at every site: a control is one mixture of names throughout."""
        return stream(self._sweeper.context.seed, purpose, self._fold.group)


def _pushes(
    direction: str, vectors: list[Floats], layer: int, alphas: Sequence[float], first: int = 0
) -> list[Push]:
    matched = direction in ("names", "random")
    return [
        Push(direction, int(layer), float(alpha), vector, str(number), matched)
        for alpha in alphas
        for number, vector in enumerate(vectors, first)
    ]
