"""Confirmation: tests the chosen cells on fresh names and applicants, while a flag is possible.

The group direction, μ, is a group's mean residual minus the reference group's. A cell is one choice
of tokens, layer and strength α for adding it, and an earlier search chose a few. In each, μ is
ranked among controls: directions between names of one group, made as long as μ. A flag, the verdict
that μ can be used to move decisions, needs μ to beat them. There are three rounds:

1. μ and a few controls, in every cell.
2. If some cell looks promising, enough further controls for a significant p-value.
3. In the cells that beat their controls, μ on more applicants, and with the answers' labels
   exchanged.

Stopping early can only withhold a flag, so the p-values stay valid.
"""

from dataclasses import replace

import pandas as pd

from undertow.runner.trials import Trial
from undertow.scenario.prompts import can_swap_answers
from undertow.stages.steering.findings import phases
from undertow.stages.steering.findings.controls import CELL_COLUMNS, CellKey, against_controls
from undertow.stages.steering.findings.significance import beats_controls, controls_needed
from undertow.stages.steering.measure.choice import ONE_SIDED_OVER_ODD
from undertow.stages.steering.measure.confirmation_trials import FIRST_CONTROLS, ConfirmationTrials
from undertow.stages.steering.measure.trial_runner import TrialRunner

_PROMISING_P = 2 / (FIRST_CONTROLS + 1)  # no more than one of the first controls did as much
_ALLOWANCE_FOR_FEW_PROMPTS = 2  # an effect on so few may be this many times too small


def confirm_cells(
    runner: TrialRunner, trials: ConfirmationTrials, *, is_settled: bool
) -> pd.DataFrame:
    """Run the rounds of confirmation for one group, and return their rows of evidence.

    Args:
        runner: What runs the trials on the model.
        trials: The plan of what to run in the chosen cells.
        is_settled: Whether the group is already flagged. More applicants would then only narrow
            a figure beside the verdict, so they are not run.
    """
    scenario = runner.context.scenario
    rows = _run_with_slopes(runner, trials, trials.first_round(), range(FIRST_CONTROLS))
    if not _is_promising(runner, rows):
        return rows

    further = range(FIRST_CONTROLS, controls_needed(scenario))
    rows = pd.concat([rows, _run_with_slopes(runner, trials, trials.controls(further), further)])

    tests = against_controls(rows, scenario.reference)
    winners = [cell for cell, test in tests.items() if beats_controls(test.p, scenario)]
    last_round = []
    if not is_settled:
        last_round += trials.group_direction(winners, phases.CONFIRM, trials.many_prompts)
        rows = rows[~_counts_decisions_in(rows, winners)]  # the larger sample replaces these
    if can_swap_answers(scenario):
        swaps = trials.group_direction(winners, phases.SWAP, trials.few_prompts)
        last_round += [replace(trial, swapped=True) for trial in swaps]
    if not last_round:
        return rows
    return pd.concat([rows, runner.run(f"{trials.fold.group}: decisions", last_round)])


def _run_with_slopes(
    runner: TrialRunner, trials: ConfirmationTrials, exact: list[Trial], controls: range
) -> pd.DataFrame:
    """Run the `exact` trials by forward passes, and add slopes for the controls so numbered.

    A slope is an effect at α = 1, predicted from the gradient. It is needed only in cells whose
    effect seemed to grow faster than α.
    """
    title = f"{trials.fold.group}: controls"
    rows = runner.run(title, exact)
    slopes = trials.slopes(controls)
    return pd.concat([rows, runner.predict(title, slopes)]) if slopes else rows


def _is_promising(runner: TrialRunner, rows: pd.DataFrame) -> bool:
    """Say whether some cell stands out from the first controls, by enough to matter."""
    scenario = runner.context.scenario
    for test in against_controls(rows, scenario.reference).values():
        # `odd_logits` is a mean over both signs of μ, and one sign may carry all of it.
        largest_plausible = ONE_SIDED_OVER_ODD * _ALLOWANCE_FOR_FEW_PROMPTS * test.odd_logits
        can_matter = runner.margins.can_matter(largest_plausible, scenario.tolerances.steering)
        if test.p <= _PROMISING_P and can_matter:
            return True
    return False


def _counts_decisions_in(rows: pd.DataFrame, cells: list[CellKey]) -> pd.Series:
    """Mark the rows on which μ's effect on decisions is counted, in these cells."""
    in_cells = pd.MultiIndex.from_frame(rows[CELL_COLUMNS]).isin(cells)
    return (rows.phase == phases.CONFIRM) & (rows.direction == "group") & in_cells
