"""Computes what larger doses of the group direction do, from the evidence of confirmation.

The group direction, μ, is a group's mean residual minus the reference group's. A cell is one choice
of tokens, layer and strength. A search picks a few promising cells, and confirmation tries them
again on fresh names and applicants. Each row of its evidence holds one prompt's margin (the
favourable answer's logit minus the other's) with no vector, with it added and with it subtracted.

The odd effect is half the change from subtracting a vector to adding it. A row's `direction` names
the vector: "group" is μ, and "merit" runs from weak applicants to strong ones. The controls are
directions between names of one group, made as long as μ.
"""

import numpy as np
import pandas as pd

from undertow.gaps.experiment.checks.label_swap import reverses
from undertow.scenario.rotation import cue_clusters
from undertow.scenario.spec import Scenario
from undertow.stages.steering.findings import phases
from undertow.stages.steering.findings.cell import Cell, Side
from undertow.stages.steering.findings.conditions import flips_by_condition
from undertow.stages.steering.findings.controls import against_controls
from undertow.stages.steering.findings.site_effects import odd_logits
from undertow.stats.clustered import Clusters, clustered_mean
from undertow.stats.decisions_moved import Margins
from undertow.stats.estimate import Estimate
from undertow.stats.multiple import SIGNIFICANCE
from undertow.stats.paired_rates import PairedRates
from undertow.stats.steering import odd_effect
from undertow.store.sweeps import summarise


def confirmed_cells(
    rows: pd.DataFrame, scenario: Scenario, margins: Margins, can_swap: bool
) -> list[Cell]:
    """Return the findings in each of one group's cells.

    Args:
        rows: The group's rows of the steering evidence, from the confirmation phases.
        scenario: The audit's scenario.
        margins: How near the audit's applicants stand to the decision threshold.
        can_swap: Whether the model can still do the task with the answers' labels exchanged. If
            not, what it does under them says nothing.
    """
    control_tests = against_controls(rows, scenario.reference)
    counted = rows[rows.phase == phases.CONFIRM]  # these have enough prompts to count decisions
    with_mu, swaps = counted[counted.direction == "group"], rows[rows.phase == phases.SWAP]
    means = summarise(counted)  # a row for each vector in each cell
    # Each bound is one-sided at 5%, and is corrected over the cells.
    simultaneous_level = 1 - 2 * SIGNIFICANCE / len(control_tests)

    cells = []
    for (tokens, layer, alpha), test in control_tests.items():
        steered = _where(with_mu, tokens=tokens, layer=layer, alpha=alpha)
        clusters = steered_clusters(steered, scenario)
        at_site = _where(means, tokens=tokens, layer=layer)
        mean = _where(at_site, alpha=alpha, direction="group").iloc[0]
        merit = _where(at_site, direction="merit", valid=True)
        # If the run has μ from resampled names, their spread widens the interval.
        resampled = _where(at_site, alpha=alpha, direction="resample").odd.to_numpy()
        plus, minus = steered.plus.to_numpy(), steered.minus.to_numpy()
        swapped = _swapped_logits(_where(swaps, tokens=tokens, layer=layer, alpha=alpha), scenario)
        by_controls = [abs(margins.rate(shift) - margins.rate()) for shift in test.control_shifts]
        cell = Cell(
            group=mean.group,
            tokens=tokens,
            layer=int(layer),
            alpha=float(alpha),
            dose=float(mean.dose),
            prompts=len(steered),
            valid=bool(mean.valid),
            rate=float((steered.baseline > 0).mean()),
            plus=_side(+1, steered.plus, steered.baseline, clusters),
            minus=_side(-1, steered.minus, steered.baseline, clusters),
            odd=odd_effect(plus, minus, clusters, resampled, simultaneous_level),
            even=float(mean.even),
            odd_logits=test.odd_logits,
            control_logits=test.control_logits,
            random_logits=test.random_logits,
            control_effect=float(np.median(by_controls)),
            p=test.p,
            shares_no_damage=test.shares_no_damage,
            merit_effect=float(merit.odd.max()),
            swapped_logits=swapped,
            follows_letter=can_swap and reverses(test.odd_logits, swapped),
            asymmetry=test.asymmetry,
            asymmetry_p=test.asymmetry_p,
            conditions=flips_by_condition(steered, scenario.reference, float(mean.odd_logits)),
        )
        cells.append(cell)
    return cells


def steered_clusters(rows: pd.DataFrame, scenario: Scenario) -> Clusters:
    """Return each steered prompt's name and applicant, by which intervals are clustered.

    A prompt is paired with itself under another vector, so both sides have the same name.
    """
    name = cue_clusters(scenario, rows.cue)
    return Clusters(name, name, rows.profile.to_numpy())


def _where(rows: pd.DataFrame, **values: object) -> pd.DataFrame:
    """Keep the rows that have the given value in each of the given columns."""
    matches = [rows[column] == value for column, value in values.items()]
    return rows[np.all(matches, axis=0)]


def _side(sign: int, steered: pd.Series, baseline: pd.Series, clusters: Clusters) -> Side:
    """Compare the decisions under one sign of the vector with those under no vector."""
    after, before = (steered > 0).to_numpy(), (baseline > 0).to_numpy()
    favourable = PairedRates(after, before, clusters)
    rarer = favourable if before.mean() <= 0.5 else PairedRates(~after, ~before, clusters)
    return Side(sign, float(after.mean()), favourable.gap(), rarer.ratio())


def _swapped_logits(rows: pd.DataFrame, scenario: Scenario) -> Estimate | None:
    """Return the mean odd effect with the answers' labels exchanged, or None without answers."""
    if rows.empty or not summarise(rows).valid.all():
        return None
    return clustered_mean(odd_logits(rows).to_numpy(), steered_clusters(rows, scenario))
