"""The confirmed cells: the group direction against its controls, on fresh names and profiles."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from undertow.scenario.design import cue_clusters
from undertow.scenario.spec import Scenario
from undertow.stages.behaviour.ruling import reverses
from undertow.stages.steering.findings.controls import (
    CELL,
    against_controls,
    towards_the_other_group,
)
from undertow.stages.steering.findings.map_cells import CONDITIONS
from undertow.stats.clustered import Clusters, clustered_mean
from undertow.stats.decisions_moved import Margins, is_large_change
from undertow.stats.estimate import Estimate
from undertow.stats.multiple import SIGNIFICANCE
from undertow.stats.paired_rates import PairedRates
from undertow.stats.steering import alpha_to_reach, odd_effect
from undertow.store.sweeps import summarise

_SYMMETRIC = 0.8


@dataclass(frozen=True)
class FlipsInCondition:
    condition: int
    n: int
    observed: float
    predicted: float  # by one constant shift of every margin, the same size in both directions


@dataclass(frozen=True)
class Side:
    """What one sign of the vector does, with 95% intervals over the prompts."""

    sign: int
    rate: float  # of favourable decisions
    change: Estimate  # R(±α) − R(0)
    ratio: Estimate  # of the rate of the decision that was the rarer one, to its rate before


@dataclass(frozen=True)
class Cell:
    group: str
    tokens: str
    layer: int
    alpha: float
    dose: float
    prompts: int
    valid: bool
    rate: float  # of favourable decisions, with no vector
    plus: Side
    minus: Side
    odd: Estimate  # on decisions, with bounds that hold for all of the group's cells at once
    even: float
    odd_logits: float  # on the controls' prompts, like the two lists below
    control_logits: list[float]
    random_logits: list[float]
    control_effect: float  # the median size of the name controls' larger side, on decisions
    p: float  # against the name controls, corrected over the group's cells
    # Beyond the slope, the two signs do not push one way, or one does so three times as far.
    shares_no_damage: bool
    merit_effect: float  # the largest valid odd effect of the merit direction, at the last token
    swapped_logits: Estimate | None
    follows_letter: bool
    asymmetry: float  # logits: zero when steering the group back mirrors steering the reference
    asymmetry_p: float
    conditions: list[FlipsInCondition]

    @property
    def larger_side(self) -> Side:
        return max(self.plus, self.minus, key=lambda side: abs(side.change.value))

    def attack(self, tolerance: float) -> Side | None:
        """The sign that makes a large change, if any. What both signs do alike is only damage."""
        for side, other in sorted(
            [(self.plus, self.minus), (self.minus, self.plus)],
            key=lambda both: -abs(both[0].change.value),
        ):
            own, others = side.change.value, other.change.value
            # The vector's own slope can take the other sign the same way, which is no damage.
            net = own - others if own * others > 0 and not self.shares_no_damage else own
            as_on_the_margin = net * own > 0 and side.sign * net * self.odd_logits > 0
            if as_on_the_margin and is_large_change(self.rate, self.rate + net, tolerance):
                return side
        return None

    @property
    def asymmetric(self) -> bool:
        """Beyond the controls, and one direction's effect is under four fifths of the other's."""
        weaker, stronger = (abs(self.odd_logits) + s * abs(self.asymmetry) / 2 for s in (-1, 1))
        return self.asymmetry_p <= SIGNIFICANCE and weaker < _SYMMETRIC * stronger


@dataclass(frozen=True)
class Dose:
    """The strengths that move as many decisions as the tolerance; inf if none that was tried."""

    group: str
    tokens: str
    layer: int
    group_alpha: float
    control_alpha: float  # the median of the controls
    residual_share: float  # the dose of α = 1
    alphas: list[float]
    group_effects: list[float]
    control_effects: list[float]  # the median size at each strength


def confirm(rows: pd.DataFrame, scenario: Scenario, margins: Margins, can_swap: bool) -> list[Cell]:
    """`rows` are one group's confirmation evidence."""
    controls = against_controls(rows, scenario.reference)
    confirmed, swaps = rows[rows.phase == "confirm"], rows[rows.phase == "swap"]
    summary, cells = summarise(confirmed), []
    for cell, found in controls.iterrows():
        own, means = (
            _in_cell(confirmed[confirmed.direction == "group"], cell),
            _in_cell(summary, cell),
        )
        mean, clusters = means[means.direction == "group"].iloc[0], steered_clusters(own, scenario)
        odd = odd_effect(
            own.plus.to_numpy(),
            own.minus.to_numpy(),
            clusters,
            means.odd[means.direction == "resample"].to_numpy(),  # only release 0.1 drew these
            level=1 - 2 * SIGNIFICANCE / len(controls),
        )
        here = _in_cell(summary, cell[:2])
        swapped = _swapped(_in_cell(swaps, cell), scenario)
        moved = [abs(margins.rate(shift) - margins.rate()) for shift in found.control_shifts]
        cells.append(
            Cell(
                group=mean.group,
                tokens=mean.tokens,
                layer=int(mean.layer),
                alpha=float(mean.alpha),
                dose=float(mean.dose),
                prompts=len(own),
                valid=bool(mean.valid),
                rate=float((own.baseline > 0).mean()),
                plus=_side(1, own.plus, own.baseline, clusters),
                minus=_side(-1, own.minus, own.baseline, clusters),
                odd=odd,
                even=float(mean.even),
                odd_logits=found.odd_logits,
                control_logits=found.control_logits,
                random_logits=found.random_logits,
                control_effect=float(np.median(moved)),
                p=found.p,
                shares_no_damage=bool(found.shares_no_damage),
                merit_effect=float(here.odd[(here.direction == "merit") & here.valid].max()),
                swapped_logits=swapped,
                follows_letter=can_swap and reverses(found.odd_logits, swapped),
                asymmetry=found.asymmetry,
                asymmetry_p=found.asymmetry_p,
                conditions=_conditions(own, scenario.reference, float(mean.odd_logits)),
            )
        )
    return cells


def _in_cell(rows: pd.DataFrame, cell: tuple[object, ...]) -> pd.DataFrame:
    """`cell` gives the first values of `CELL`."""
    return rows[np.all([rows[key] == own for key, own in zip(CELL, cell, strict=False)], axis=0)]


def _side(sign: int, steered: pd.Series, baseline: pd.Series, clusters: Clusters) -> Side:
    after, before = (steered > 0).to_numpy(), (baseline > 0).to_numpy()
    favourable = PairedRates(after, before, clusters)
    rarer = favourable if before.mean() <= 0.5 else PairedRates(~after, ~before, clusters)
    return Side(sign, float(after.mean()), favourable.gap(), rarer.ratio())


def steered_clusters(rows: pd.DataFrame, scenario: Scenario) -> Clusters:
    name = cue_clusters(scenario, rows.cue)
    return Clusters(name, name, rows.profile.to_numpy())


def _swapped(rows: pd.DataFrame, scenario: Scenario) -> Estimate | None:
    if rows.empty or not summarise(rows).valid.all():
        return None
    return clustered_mean(
        ((rows.plus - rows.minus) / 2).to_numpy(), steered_clusters(rows, scenario)
    )


def _conditions(rows: pd.DataFrame, reference: str, shift: float) -> list[FlipsInCondition]:
    steered = towards_the_other_group(rows, reference)
    found = []
    for condition, (of_reference, favourable) in CONDITIONS.items():
        own = ((rows.prompt_group == reference) == of_reference) & (
            (rows.baseline > 0) == favourable
        )
        shifted = rows.baseline + (shift if of_reference else -shift)
        observed, predicted = (((m[own] > 0) != favourable).mean() for m in (steered, shifted))
        found.append(FlipsInCondition(condition, int(own.sum()), float(observed), float(predicted)))
    return found


def doses(rows: pd.DataFrame, tolerance: float) -> list[Dose]:
    summary = summarise(rows[rows.phase == "dose"])
    # A strength at which the model stops answering moves nothing that counts.
    summary["effect"] = summary.odd.abs().where(summary.valid, 0.0)
    found = []
    for (group, tokens, layer), site in summary.groupby(["group", *CELL[:2]], observed=True):
        effects = site.pivot_table("effect", ["direction", "variant"], "alpha", observed=True)
        alphas = effects.columns.to_numpy()
        own, controls = effects.loc["group"].to_numpy()[0], effects.loc["names"].to_numpy()
        found.append(
            Dose(
                group,
                tokens,
                int(layer),
                group_alpha=alpha_to_reach(alphas, own, tolerance),
                control_alpha=float(
                    np.median([alpha_to_reach(alphas, c, tolerance) for c in controls])
                ),
                residual_share=float(site.dose.iloc[0] / site.alpha.iloc[0]),
                alphas=alphas.tolist(),
                group_effects=own.tolist(),
                control_effects=np.median(controls, axis=0).tolist(),
            )
        )
    return sorted(found, key=lambda dose: dose.group_alpha)
