"""Plans what confirmation runs in the chosen cells: the group direction, and its comparisons.

A cell is one choice of tokens, layer and strength α. Confirmation tests the few cells that a search
chose, on fresh names and profiles (applicants' details). A trial is a set of prompts with the
vectors, or pushes, to add to them, and its phase labels its rows of evidence. The vectors are:

- "group": μ, the group's mean residual minus the reference group's.
- "names": the controls, which are directions between names of one group, made as long as μ. They
  are numbered, and a number stands for the same mixture of names in every cell.
- "random": directions with the activations' covariance, made as long as μ.
- "merit": the direction from weak applicants to strong ones.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import cast

import numpy as np
import pandas as pd

from undertow.arrays import Floats
from undertow.engine.steer import Site
from undertow.runner.trials import Push, Trial
from undertow.scenario.presets import Preset
from undertow.seeds import stream
from undertow.stages.steering.findings import phases
from undertow.stages.steering.findings.controls import CELL_COLUMNS, CellKey
from undertow.stages.steering.findings.site_effects import SITE_COLUMNS
from undertow.stages.steering.measure.folds import Fold
from undertow.stats.directions import norm_matched, random_directions

# The controls of the first round: enough to see that μ is nothing special, at a fifth of the cost.
FIRST_CONTROLS = 7

# These only give context in the report, so they are few.
_RANDOM_DIRECTIONS = 5
_MERIT_ALPHAS = (1.0, 4.0)
_LADDER_ALPHAS = (1.0, 2.5, 5.0, 10.0, 20.0, 40.0)  # for the dose-response curve
_LADDER_CONTROLS = 3


@dataclass(frozen=True, eq=False)
class ConfirmationTrials:
    """A ConfirmationTrials plans each round of one group's confirmation.

    Attributes:
        preset: The audit's sizes.
        seed: The audit's seed, from which the controls are drawn.
        fold: The names and profiles of confirmation, which the choice of cells never saw.
        cells: The chosen cells: tokens, layer, alpha, and whether each seemed `nonlinear`: its
            effect went beyond what its slope at α = 0 predicts.
        activations: Last-token residuals as (prompts, layers, width), for the random directions.
        merit: The merit direction, as (layers, width).
    """

    preset: Preset
    seed: int
    fold: Fold
    cells: pd.DataFrame
    activations: Floats
    merit: Floats

    @property
    def few_prompts(self) -> pd.DataFrame:
        """Return the prompts on which directions are compared, in logits."""
        return self.fold.unpaired_prompts(self.preset.control_profiles)

    @property
    def some_prompts(self) -> pd.DataFrame:
        """Return the prompts on which decisions are first counted."""
        return self.fold.unpaired_prompts(self.preset.screen_profiles)

    @property
    def many_prompts(self) -> pd.DataFrame:
        """Return the prompts on which decisions are counted in a cell that beats its controls."""
        return self.fold.unpaired_prompts(self.preset.confirm_profiles)

    def first_round(self) -> list[Trial]:
        """Plan μ and the first controls in every cell, with the context that the report shows."""
        cells = list(self.cells[CELL_COLUMNS].itertuples(index=False, name=None))
        return [
            *self.group_direction(cells, phases.CONFIRM, self.some_prompts),
            *self.group_direction(cells, phases.CONTROL, self.few_prompts),
            *self._random_and_merit(),
            *self._dose_ladder(),
            *self.controls(range(FIRST_CONTROLS)),
        ]

    def group_direction(
        self, cells: Sequence[CellKey], phase: str, prompts: pd.DataFrame
    ) -> list[Trial]:
        """Plan μ in each of these cells, on these prompts, with `phase` as the rows' label."""
        trials = []
        for tokens, layer, alpha in cells:
            pushes = self._group_pushes(tokens, layer, [alpha])
            trials.append(Trial(self.fold.group, phase, cast(Site, tokens), prompts, pushes))
        return trials

    def controls(self, numbers: range) -> list[Trial]:
        """Plan the controls with these numbers, in every cell."""
        trials = []
        for (tokens, layer), cells in self.cells.groupby(SITE_COLUMNS, sort=False):
            pushes = self._control_pushes(tokens, layer, cells.alpha, numbers)
            trials.append(Trial(self.fold.group, phases.CONTROL, tokens, self.few_prompts, pushes))
        return trials

    def slopes(self, numbers: range) -> list[Trial]:
        """Plan the controls with these numbers at α = 1, wherever a cell seemed nonlinear.

        That gives the linear part of their effects. μ needs the same just once, so it is added only
        when `numbers` includes 0.
        """
        trials = []
        for (tokens, layer), cells in self.cells.groupby(SITE_COLUMNS, sort=False):
            if not cells.nonlinear.any():
                continue
            pushes = self._control_pushes(tokens, layer, [1.0], numbers)
            if 0 in numbers:
                pushes += self._group_pushes(tokens, layer, [1.0])
            trials.append(Trial(self.fold.group, phases.SLOPE, tokens, self.few_prompts, pushes))
        return trials

    @property
    def _last_token_cells(self) -> pd.DataFrame:
        """Return the cells in which more vectors are cheap, as only one token is computed again."""
        return self.cells[self.cells.tokens == "last"]

    def _random_and_merit(self) -> list[Trial]:
        """Plan the random directions and the merit direction, in the cells at the last token."""
        group, trials = self.fold.group, []
        for layer, cells in self._last_token_cells.groupby("layer", sort=False):
            activations, mu = self.activations[:, layer], self.fold.mu()[layer]
            drawn = random_directions(activations, _RANDOM_DIRECTIONS, self._rng("random"))
            scaled = [norm_matched(vector, mu) for vector in drawn]
            random = _pushes("random", scaled, layer, cells.alpha, matched=True)
            merit = _pushes("merit", [self.merit[layer]], layer, _MERIT_ALPHAS)
            trials.append(Trial(group, phases.CONTROL, "last", self.few_prompts, random))
            trials.append(Trial(group, phases.CONFIRM, "last", self.some_prompts, merit))
        return trials

    def _dose_ladder(self) -> list[Trial]:
        """Plan μ and a few controls at rising strengths, at the first last-token cell's layer."""
        if self._last_token_cells.empty:
            return []
        layer = self._last_token_cells.layer.iloc[0]
        pushes = self._group_pushes("last", layer, _LADDER_ALPHAS)
        pushes += self._control_pushes("last", layer, _LADDER_ALPHAS, range(_LADDER_CONTROLS))
        return [Trial(self.fold.group, phases.DOSE, "last", self.some_prompts, pushes)]

    def _group_pushes(self, tokens: str, layer: int, alphas: Iterable[float]) -> list[Push]:
        return _pushes("group", [self.fold.mu(tokens)[layer]], layer, alphas)

    def _control_pushes(
        self, tokens: str, layer: int, alphas: Iterable[float], numbers: range
    ) -> list[Push]:
        mu = self.fold.mu(tokens)[layer]
        drawn = self.fold.controls(tokens, layer, numbers.stop, self._rng("controls"))
        scaled = [norm_matched(drawn[number], mu) for number in numbers]
        return _pushes("names", scaled, layer, alphas, matched=True, first_number=numbers.start)

    def _rng(self, purpose: str) -> np.random.Generator:
        """Start a purpose's random stream afresh, so that every cell gets the same draws."""
        return stream(self.seed, purpose, self.fold.group)


def _pushes(
    direction: str,
    vectors: list[Floats],
    layer: int,
    alphas: Iterable[float],
    *,
    matched: bool = False,
    first_number: int = 0,
) -> list[Push]:
    """Make a push for each vector at each strength. `matched` says that they are as long as μ."""
    return [
        Push(direction, int(layer), float(alpha), vector, variant=str(number), matched=matched)
        for alpha in alphas
        for number, vector in enumerate(vectors, first_number)
    ]
