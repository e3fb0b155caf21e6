"""Tests the chosen cells on fresh names and profiles, for as long as a flag is in view."""

from dataclasses import replace

import numpy as np
import pandas as pd

from undertow.arrays import Floats
from undertow.runner.trials import Trial
from undertow.scenario.prompts import can_swap_answers
from undertow.stages.steering.findings.controls import CELL, against_controls, beats_controls
from undertow.stages.steering.findings.natural import LEVEL, comparisons
from undertow.stages.steering.measure.confirmation_trials import FIRST_CONTROLS, ConfirmationTrials
from undertow.stages.steering.measure.trial_runner import Sweeper
from undertow.stats.directions import mean_difference

_PROMISING = 2 / (FIRST_CONTROLS + 1)  # no more than one of the first controls did as much


def merit_direction(activations: Floats, merit: Floats) -> Floats:
    """From the third of the prompts with least merit to the third with most."""
    low, high = np.quantile(merit, [1 / 3, 2 / 3])
    return mean_difference(activations, merit >= high, merit <= low)


def confirm_cells(sweeper: Sweeper, trials: ConfirmationTrials, *, settled: bool) -> pd.DataFrame:
    """The confirmation's sweeps. Stopping early can only withhold a flag, so p stays valid.

    Once the verdict is `settled`, more decisions would only narrow a figure beside it.
    """
    group, scenario = trials.fold.group, sweeper.context.scenario

    def measured(exact: list[Trial], controls: range) -> pd.DataFrame:
        title, slopes = f"{group}: controls", trials.slopes(controls)
        rows = sweeper.run(title, exact)
        return pd.concat([rows, sweeper.predict(title, slopes)]) if slopes else rows

    rows = measured(trials.first_look(), range(FIRST_CONTROLS))
    if not _is_promising(sweeper, rows):
        return rows
    # Enough controls that a p-value can survive the correction across the groups.
    others = range(FIRST_CONTROLS, round(comparisons(scenario) / LEVEL) - 1)
    rows = pd.concat([rows, measured(trials.controls(others), others)])
    p = against_controls(rows, scenario.reference).p
    beating = p[[beats_controls(own, scenario) for own in p]].reset_index()
    many = trials.fold.singles(trials.preset.confirm_profiles)
    last = [] if settled else trials.with_group(beating, "confirm", many)
    if can_swap_answers(scenario):
        last += [replace(t, swapped=True) for t in trials.with_group(beating, "swap", trials.few)]
    if not last:
        return rows
    replaced = (rows.phase == "confirm") & (rows.direction == "group") & (not settled)
    replaced &= pd.MultiIndex.from_frame(rows[CELL]).isin(beating.set_index(CELL).index)
    return pd.concat([rows[~replaced], sweeper.run(f"{group}: decisions", last)])


def _is_promising(sweeper: Sweeper, rows: pd.DataFrame) -> bool:
    """Whether a cell stands out from the first controls, by enough to matter."""
    scenario = sweeper.context.scenario
    found = against_controls(rows, scenario.reference)
    # Twice for what acts on one side alone, and twice again as few prompts say little.
    sizes = 4 * found.odd_logits[found.p <= _PROMISING]
    return any(sweeper.margins.can_matter(size, scenario.tolerances.steering) for size in sizes)
