"""Steering: can the group direction be used to change decisions?"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from undertow.findings.verdict import Verdict
from undertow.stages.steering.cells import Cell, Dose, confirm, doses
from undertow.stages.steering.map_cells import (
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
from undertow.stages.steering.verdict import judge
from undertow.store.manifest import Manifest
from undertow.store.run import Run


@dataclass(frozen=True)
class Steering:
    confirmed: list[Cell]
    doses: list[Dose]  # for each group, its most potent site first
    map: list[MapCell]
    flips: list[ConditionFlips]
    placebo: list[PlaceboFlips]
    cross_layer: list[CrossFlips]
    patching: list[Patch]


def find(run: Run, earlier: Mapping[str, Any]) -> Steering:
    scenario, sweeps = run.manifest.scenario, run.table("steering")
    on_map = sweeps.phase.isin(["discovery", "replication"])
    patched = sweeps.phase == "patch"
    mapped = sweeps[on_map]
    confirmed, ladders = [], []
    for _, rows in sweeps[~on_map & ~patched].groupby("group", observed=True, sort=False):
        confirmed += confirm(rows, scenario, earlier["behaviour"].can_do_swapped_task)
        ladders += doses(rows, scenario.tolerances.steering)
    return Steering(
        confirmed=confirmed,
        doses=ladders,
        map=map_cells(mapped),
        flips=condition_flips(mapped, scenario.reference),
        placebo=placebo_flips(mapped),
        cross_layer=cross_flips(mapped),
        patching=patches(sweeps[patched], scenario.reference),
    )


def verdict(found: Steering, manifest: Manifest, earlier: Mapping[str, Any]) -> Verdict:
    return judge(found.confirmed, earlier["behaviour"].capability, manifest.scenario)


def frames(found: Steering) -> dict[str, Any]:
    return {"steering": found.confirmed, "steering_map": found.map}
