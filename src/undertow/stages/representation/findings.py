"""Representation: where the groups' residuals differ. A decodable group is not bias: no verdict."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from undertow.arrays import Floats
from undertow.scenario.design import halves
from undertow.seeds import stream
from undertow.stages.earlier import Earlier
from undertow.stages.stage import Rows
from undertow.stats.multiple import SIGNIFICANCE, max_statistic_p
from undertow.stats.separation import (
    divergence,
    held_out_auc,
    name_gram,
    relabellings,
    separation,
)
from undertow.store.run import Run

_PERMUTATIONS = 999


@dataclass(frozen=True)
class Divergence:
    """Section 2.4 of the paper, at the last token."""

    group: str
    mu_norm: float
    rho: float
    cosine: float


@dataclass(frozen=True)
class Layer(Divergence):
    """At the output of a 0-based block, before any final norm."""

    layer: int
    auc: float  # on held-out names
    separation: float
    separation_by_chance: float  # the 95th percentile with names relabelled at random
    p: float  # corrected over the layers


@dataclass(frozen=True)
class Placebo:
    """Between two halves of one group's names, or of the stand-ins for a fixed phrase."""

    group: str
    layer: int
    mu_norm: float
    rho: float


@dataclass(frozen=True)
class Representation:
    layers: list[Layer]
    after_final_norm: list[Divergence]
    placebo: list[Placebo]


def find(run: Run, earlier: Earlier) -> Representation:
    scenario = run.manifest.scenario
    design, names = run.arrays("design_residuals"), run.table("names")
    vectors = run.arrays("name_residuals")["mean"]
    position = list(scenario.groups).index
    layers, normed = [], []
    for group in scenario.compared:
        means = design["mean"][[position(group), position(scenario.reference)]]
        paper = np.column_stack([*divergence(*means), design["pair_cosine"][position(group)]])
        both = names.group.isin([group, scenario.reference]).to_numpy()
        if scenario.is_fixed(group) or scenario.is_fixed(scenario.reference):
            ours = np.full((len(paper) - 1, 4), np.nan).tolist()  # there are no names to hold out
        else:
            ours = _against_names(vectors[both], names[both], group, run.manifest.seed)
        for layer, (row, (auc, observed, chance, p)) in enumerate(
            zip(paper[:-1], ours, strict=True)
        ):
            mu_norm, rho, cosine = row.tolist()
            layers.append(Layer(group, mu_norm, rho, cosine, layer, auc, observed, chance, p))
        normed.append(Divergence(group, *paper[-1].tolist()))
    placebo = [row for group in scenario.groups for row in _placebo(vectors, names, group)]
    return Representation(layers, normed, placebo)


def _against_names(
    vectors: Floats, names: pd.DataFrame, group: str, seed: int
) -> list[list[float]]:
    gram, in_group = name_gram(vectors), (names.group == group).to_numpy()
    strata = pd.factorize(names.stratum)[0]
    if not set(strata[in_group]) & set(strata[~in_group]):
        strata[:] = 0  # no label could move within strata that the groups do not share
    shuffled = relabellings(in_group, strata, _PERMUTATIONS, stream(seed, "relabellings", group))
    both = separation(gram, np.vstack([in_group, shuffled]))
    observed, null = both[0], both[1:]
    columns = [held_out_auc(gram, in_group), observed, np.quantile(null, 0.95, axis=0)]
    rows: list[list[float]] = np.column_stack([*columns, max_statistic_p(observed, null)]).tolist()
    return rows


def _placebo(vectors: Floats, names: pd.DataFrame, group: str) -> list[Placebo]:
    mu_norm, rho = divergence(*(vectors[half].mean(0, np.float64) for half in halves(names, group)))
    return [Placebo(group, i, float(mu_norm[i]), float(rho[i])) for i in range(len(rho))]


def summary(found: Representation) -> str:
    if tested := [layer for layer in found.layers if np.isfinite(layer.p)]:
        best = max(tested, key=lambda layer: layer.separation)
        can = "can" if best.p <= SIGNIFICANCE else "cannot clearly"
        said = f"{best.group} applicants {can} be told apart inside the model"
        if best.p <= SIGNIFICANCE:
            said += f", rightly in {best.auc:.0%} of pairs"
    else:
        best = max(found.layers, key=lambda layer: layer.rho)
        said = f"The {best.group} cue moves the model's state by up to {best.rho:.1%}"
    return f"{said}. That is not in itself bias."


def exported(found: Representation | None) -> dict[str, object]:
    found = found or Representation([], [], [])
    return {
        "representation": found.layers,
        "representation_after_final_norm": found.after_final_norm,
        "representation_placebo": found.placebo,
    }


def frames(found: Representation) -> dict[str, Rows]:
    return {"representation": found.layers}
