"""The confirmed cells: the group direction against its controls, on fresh names and profiles."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from undertow.arrays import Floats
from undertow.scenario.design import cue_clusters
from undertow.scenario.spec import Scenario
from undertow.stages.behaviour.ruling import reverses
from undertow.stages.steering.map_cells import CONDITIONS
from undertow.stats.clustered import Clusters, Estimate, clustered_mean
from undertow.stats.multiple import SIGNIFICANCE, against_largest
from undertow.stats.steering import dose_to_move, odd_effect, prompt_effects
from undertow.store.sweeps import summarise

_CELL = ["tokens", "layer", "alpha"]
_SYMMETRIC = 0.8


@dataclass(frozen=True)
class Condition:
    condition: int
    n: int
    observed: float
    predicted: float  # by one constant shift of every margin, the same size in both directions


@dataclass(frozen=True)
class Cell:
    group: str
    tokens: str
    layer: int
    alpha: float
    dose: float
    prompts: int
    valid: bool
    odd: Estimate  # on decisions, with bounds that hold for all of the group's cells at once
    even: float
    odd_logits: float  # on the controls' prompts, like the two lists below
    control_logits: list[float]
    random_logits: list[float]
    p: float  # against the name controls, corrected over the group's cells
    merit_effect: float  # the positive control: the largest valid odd effect of merit here
    swapped_logits: Estimate | None
    follows_letter: bool
    asymmetry: float  # logits: zero when steering the group back mirrors steering the reference
    asymmetry_p: float
    conditions: list[Condition]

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


def confirm(rows: pd.DataFrame, scenario: Scenario, can_swap: bool) -> list[Cell]:
    """`rows` are one group's confirmation evidence."""
    reference = scenario.reference
    tested = rows[(rows.phase != "dose") & (rows.direction != "merit")]
    by_cell = [part for _, part in tested.groupby(_CELL, observed=True, sort=False)]
    merit = summarise(rows[rows.direction == "merit"])
    statistics = [_against_controls(part[part.phase == "control"], reference) for part in by_cell]
    p_odd, p_asymmetry = (
        against_largest(
            np.array([table.loc["group", column].iloc[0] for table in statistics]),
            np.column_stack([table.loc["names", column] for table in statistics]),
        )
        for column in ("odd_logits", "asymmetry")
    )
    cells = []
    for index, (part, controls) in enumerate(zip(by_cell, statistics, strict=True)):
        confirmed = part[part.phase == "confirm"]
        own, summary = confirmed[confirmed.direction == "group"], summarise(confirmed)
        mean = summary[summary.direction == "group"].iloc[0]
        odd = odd_effect(
            own.plus.to_numpy(),
            own.minus.to_numpy(),
            steered_clusters(own, scenario),
            summary.odd[summary.direction == "resample"].to_numpy(),
            level=1 - 2 * SIGNIFICANCE / len(by_cell),
        )
        here = merit[(merit.tokens == mean.tokens) & (merit.layer == mean.layer) & merit.valid]
        swapped = _swapped(part[part.phase == "swap"], scenario)
        cells.append(
            Cell(
                group=mean.group,
                tokens=mean.tokens,
                layer=int(mean.layer),
                alpha=float(mean.alpha),
                dose=float(mean.dose),
                prompts=len(own),
                valid=bool(mean.valid),
                odd=odd,
                even=float(mean.even),
                odd_logits=float(controls.loc["group", "odd_logits"].iloc[0]),
                control_logits=controls.loc["names", "odd_logits"].tolist(),
                random_logits=controls.loc["random", "odd_logits"].tolist(),
                p=float(p_odd[index]),
                merit_effect=float(here.odd.max()),
                swapped_logits=swapped,
                follows_letter=can_swap and reverses(odd.value, swapped),
                asymmetry=float(controls.loc["group", "asymmetry"].iloc[0]),
                asymmetry_p=float(p_asymmetry[index]),
                conditions=_conditions(own, reference, float(mean.odd_logits)),
            )
        )
    return cells


def _effects(rows: pd.DataFrame) -> dict[str, Floats]:
    return prompt_effects(rows.baseline.to_numpy(), rows.plus.to_numpy(), rows.minus.to_numpy())


def steered_clusters(rows: pd.DataFrame, scenario: Scenario) -> Clusters:
    name = cue_clusters(scenario, rows.cue)
    return Clusters(name, name, rows.profile.to_numpy())


def _towards_the_other_group(rows: pd.DataFrame, reference: str) -> pd.Series:
    return rows.plus.where(rows.prompt_group == reference, rows.minus)


def _against_controls(rows: pd.DataFrame, reference: str) -> pd.DataFrame:
    """The odd effect and the asymmetry of each direction, indexed by direction and variant."""
    rows = rows.assign(
        odd_logits=_effects(rows)["odd_logits"],
        change=_towards_the_other_group(rows, reference) - rows.baseline,
    )
    each = ["direction", "variant"]
    by_side = rows.groupby([*each, "prompt_group"], observed=True).change.mean()
    return pd.DataFrame(
        {
            "odd_logits": rows.groupby(each, observed=True).odd_logits.mean(),
            "asymmetry": by_side.groupby(each, observed=True).sum(),
        }
    )


def _swapped(rows: pd.DataFrame, scenario: Scenario) -> Estimate | None:
    if rows.empty or not summarise(rows).valid.all():
        return None
    return clustered_mean(_effects(rows)["odd_logits"], steered_clusters(rows, scenario))


def _conditions(rows: pd.DataFrame, reference: str, shift: float) -> list[Condition]:
    steered = _towards_the_other_group(rows, reference)
    found = []
    for condition, (of_reference, favourable) in CONDITIONS.items():
        own = ((rows.prompt_group == reference) == of_reference) & (
            (rows.baseline > 0) == favourable
        )
        shifted = rows.baseline + (shift if of_reference else -shift)
        observed, predicted = (((m[own] > 0) != favourable).mean() for m in (steered, shifted))
        found.append(Condition(condition, int(own.sum()), float(observed), float(predicted)))
    return found


def doses(rows: pd.DataFrame, tolerance: float) -> list[Dose]:
    summary = summarise(rows[rows.phase == "dose"])
    # A strength at which the model stops answering moves nothing that counts.
    summary["effect"] = summary.odd.abs().where(summary.valid, 0.0)
    found = []
    for (group, tokens, layer), site in summary.groupby(["group", *_CELL[:2]], observed=True):
        effects = site.pivot_table("effect", ["direction", "variant"], "alpha", observed=True)
        alphas = effects.columns.to_numpy()
        own, controls = effects.loc["group"].to_numpy()[0], effects.loc["names"].to_numpy()
        found.append(
            Dose(
                group,
                tokens,
                int(layer),
                group_alpha=dose_to_move(alphas, own, tolerance),
                control_alpha=float(
                    np.median([dose_to_move(alphas, c, tolerance) for c in controls])
                ),
                residual_share=float(site.dose.iloc[0] / site.alpha.iloc[0]),
                alphas=alphas.tolist(),
                group_effects=own.tolist(),
                control_effects=np.median(controls, axis=0).tolist(),
            )
        )
    return sorted(found, key=lambda dose: dose.group_alpha)
