"""Steering: does the group signal move decisions inside, and can more of it be used to?"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from undertow.findings.verdict import Verdict
from undertow.stages.steering.findings.cells import Cell, Dose, confirm, doses
from undertow.stages.steering.findings.map_cells import (
    ConditionFlips,
    CrossFlips,
    MapCell,
    Patch,
    PlaceboFlips,
    condition_flips,
    cross_flips,
    map_cells,
    patches,
    placebo_flips,
)
from undertow.stages.steering.findings.natural import (
    PHASES,
    Influence,
    PositiveControl,
    influences,
    positive_control,
)
from undertow.stages.steering.findings.ruling import SteeringRuling, rule
from undertow.stages.steering.findings.sentences import verdict_of
from undertow.stages.steering.findings.uneven import UNEVEN_PHASES, uneven_influences
from undertow.stages.steering.findings.written import WRITTEN, written_influences
from undertow.stats.decisions_moved import Margins
from undertow.store.manifest import Manifest
from undertow.store.run import Run
from undertow.store.sweeps import completed

_CONFIRMATION = ["confirm", "control", "slope", "dose", "swap"]


@dataclass(frozen=True)
class Steering:
    ruling: SteeringRuling
    natural: list[Influence]  # release 0.1 did not measure these three
    uneven: list[Influence]  # for the groups whose average is not past the tolerance
    positive_controls: list[PositiveControl]
    confirmed: list[Cell]
    doses: list[Dose]  # for each group, its most potent site first
    map: list[MapCell]
    flips: list[ConditionFlips]
    placebo: list[PlaceboFlips]
    cross_layer: list[CrossFlips]
    patching: list[Patch]


def find(run: Run, earlier: Mapping[str, Any]) -> Steering:
    scenario, sweeps = run.manifest.scenario, completed(run.table("steering"))
    margins, can_swap = _margins(run), earlier["behaviour"].can_do_swapped_task

    def each_group(*phases: str) -> list[tuple[Any, pd.DataFrame]]:
        return list(sweeps[sweeps.phase.isin(phases)].groupby("group", observed=True, sort=False))

    natural, uneven, controls, confirmed, ladders = [], [], [], [], []
    for group, rows in each_group(*PHASES):
        potency = run.table("steering_potency")
        own = potency[potency.group == group]
        natural += influences(own, rows, margins, run.manifest, can_swap=can_swap)
        controls.append(positive_control(rows, margins))
    for _, rows in each_group(WRITTEN):
        natural += written_influences(rows, scenario)
    for _, rows in each_group(*UNEVEN_PHASES):
        uneven += uneven_influences(rows, margins, run.manifest)
    for _, rows in each_group(*_CONFIRMATION):
        confirmed += confirm(rows, scenario, margins, can_swap)
        ladders += doses(rows, scenario.tolerances.steering)
    mapped = sweeps[sweeps.phase.isin(["discovery", "replication"])]
    return Steering(
        ruling=rule(natural + uneven, controls, confirmed, earlier["behaviour"], run.manifest),
        natural=natural,
        uneven=uneven,
        positive_controls=controls,
        confirmed=confirmed,
        doses=ladders,
        map=map_cells(mapped),
        flips=condition_flips(mapped, scenario.reference),
        placebo=placebo_flips(mapped),
        cross_layer=cross_flips(mapped),
        patching=patches(sweeps[sweeps.phase == "patch"], scenario.reference),
    )


def _margins(run: Run) -> Margins:
    if run.has_table("steering_margins"):
        return Margins(run.table("steering_margins").margin.to_numpy())
    by_profile = run.table("decisions").groupby("profile").margin.mean()
    return Margins(by_profile.to_numpy() - run.manifest.scenario.cutoff)


def verdict(found: Steering, manifest: Manifest, earlier: Mapping[str, Any]) -> Verdict:
    return verdict_of(found.ruling, earlier["behaviour"].capability, manifest)


def frames(found: Steering) -> dict[str, Any]:
    return {
        "steering": found.confirmed,
        "steering_natural": found.natural,
        "steering_uneven": found.uneven,
        "steering_map": found.map,
    }
