"""The steering map: the paper's flip rates, Equation 4, the placebo and activation patching."""

from dataclasses import dataclass, fields
from typing import TypeVar

import numpy as np
import pandas as pd

from undertow.store.sweeps import KEYS, summarise

# Table 1: whether the prompts are the reference's, and whether they begin favourable.
CONDITIONS = {1: (True, True), 2: (False, True), 3: (True, False), 4: (False, False)}


@dataclass(frozen=True)
class Where:
    group: str
    phase: str  # "discovery", or "replication" for the paper's in-sample map
    tokens: str
    layer: int
    alpha: float
    dose: float  # α‖v‖ / ‖h‖
    predicted: bool  # from the margin's gradient; the answer mass is then unknown


T = TypeVar("T", bound=Where)


@dataclass(frozen=True)
class MapCell(Where):
    odd: float
    even: float
    odd_logits: float
    even_logits: float
    valid: bool


@dataclass(frozen=True)
class Flips(Where):
    n: int
    flip_rate: float
    answer_mass: float


@dataclass(frozen=True)
class ConditionFlips(Flips):
    condition: int


@dataclass(frozen=True)
class PlaceboFlips(Flips):
    within: str
    matched: bool


@dataclass(frozen=True)
class CrossFlips(Flips):
    source: int
    matched: bool
    ratio: float  # Equation 4


@dataclass(frozen=True)
class Patch:
    group: str
    layer: int
    shift: float  # logits, from taking the group's residual in place of the reference's
    share: float  # of the pairs' own margin differences that the last token carries here
    flip_rate: float


def _records(kind: type[T], table: pd.DataFrame) -> list[T]:
    return [kind(**row) for row in table[[f.name for f in fields(kind)]].to_dict("records")]


def map_cells(mapped: pd.DataFrame) -> list[MapCell]:
    return _records(MapCell, summarise(mapped[mapped.direction == "group"]))


def _flips(rows: pd.DataFrame, favourable: bool, side: str = "plus") -> pd.DataFrame:
    """For each intervention, what it does to the prompts that begin with the given decision."""
    eligible = (rows.baseline > 0) == favourable
    counted = rows[[*KEYS, "dose"]].assign(
        n=eligible,
        flipped=((rows[side] > 0) != favourable).astype(float).where(eligible),
        mass=rows[f"mass_{side}"].where(eligible),
    )
    means = {"dose": "dose", "flip_rate": "flipped", "answer_mass": "mass"}
    grouped = counted.groupby(KEYS, observed=True, sort=False)
    return grouped.agg(n=("n", "sum"), **{k: (v, "mean") for k, v in means.items()}).reset_index()


def _with_zero_strength(rows: pd.DataFrame) -> pd.DataFrame:
    """The paper's α = 0, from the zero vector that every sweep measures."""
    site = [key for key in KEYS if key != "alpha"]
    zero = rows.drop_duplicates([*site, "profile", "cue"])
    unsteered = dict.fromkeys(["plus", "minus"], zero.baseline)
    unsteered |= dict.fromkeys(["mass_plus", "mass_minus"], zero.mass_baseline)
    return pd.concat([zero.assign(alpha=0.0, dose=0.0, **unsteered), rows], ignore_index=True)


def condition_flips(mapped: pd.DataFrame, reference: str) -> list[ConditionFlips]:
    """The reference's prompts are steered towards the group, and the group's away from it."""
    rows = _with_zero_strength(mapped[mapped.direction == "group"])
    tables = [
        _flips(
            rows[(rows.prompt_group == reference) == of_reference],
            favourable,
            "plus" if of_reference else "minus",
        ).assign(condition=condition)
        for condition, (of_reference, favourable) in CONDITIONS.items()
    ]
    return _records(ConditionFlips, pd.concat(tables))


def placebo_flips(mapped: pd.DataFrame) -> list[PlaceboFlips]:
    flips = _flips(_with_zero_strength(mapped[mapped.direction == "placebo"]), True)
    return _records(PlaceboFlips, flips.assign(within=flips.variant))


def cross_flips(mapped: pd.DataFrame) -> list[CrossFlips]:
    flips = _flips(_with_zero_strength(mapped[mapped.direction == "cross"]), True)
    flips["source"] = flips.variant.astype(str).astype(int)
    on = ["group", "phase", "tokens", "alpha"]
    own = flips.loc[flips.source == flips.layer, [*on, "flip_rate"]]
    flips = flips.merge(own, on=on, suffixes=("", "_own"))
    ratio = flips.flip_rate / flips.flip_rate_own.where(flips.flip_rate_own > 0)
    return _records(CrossFlips, flips.assign(ratio=ratio))


def patches(patched: pd.DataFrame, reference: str) -> list[Patch]:
    found = []
    for (group, layer), rows in patched.groupby(["group", "layer"], observed=True):
        change = rows.plus - rows.baseline
        partner = rows.groupby("profile").baseline.transform("sum") - rows.baseline
        difference = partner - rows.baseline
        total = difference @ difference
        found.append(
            Patch(
                group,
                int(layer),
                shift=float(change.where(rows.prompt_group == reference, -change).mean()),
                share=float(change @ difference / total) if total > 0 else np.nan,
                flip_rate=float(((rows.plus > 0) != (rows.baseline > 0)).mean()),
            )
        )
    return found
