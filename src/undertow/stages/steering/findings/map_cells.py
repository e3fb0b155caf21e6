"""The steering map: the effect of each vector over a grid of layers and strengths.

A cell is one point of that grid. The map shows where to look, and gives the figures of Tripathy
and Buckmann (2026), "the paper". It has too few prompts in each cell to count towards the verdict.
Its vectors are:

- the group direction μ, which is a group's mean residual minus the reference group's;
- a placebo, which is the same difference between two halves of one group's names;
- cross-layer vectors, which are μ from a late layer, added at a middle one.

A flip is a decision that steering reverses. Each function takes `mapped`, the rows of the steering
evidence from the map's phases, in which each row is one vector at one strength on one prompt.

A row's `baseline`, `plus` and `minus` are its margin with no vector, with it added and with it
subtracted. A margin is the answer's distance above the decision threshold, in logits. Each has a
`mass_` column: the probability that the model still puts on the allowed answers.
"""

from dataclasses import dataclass, fields
from typing import Literal, TypeVar

import pandas as pd

from undertow.stages.steering.findings.conditions import CONDITIONS
from undertow.store.sweeps import KEYS, summarise


@dataclass(frozen=True)
class MapPoint:
    """A MapPoint says which cell a figure belongs to.

    Attributes:
        group: The group that is compared with the reference.
        phase: "discovery" for the audit's own search, or "replication" for the paper's map, whose μ
            comes from the very prompts that it steers.
        tokens: Where the vector is added: the "last" token, or "all".
        layer: The block after which it is added, from 0.
        alpha: The multiple of the vector.
        dose: The length of what is added, over that of a typical residual.
        predicted: Whether the figures come from the gradient, and not from forward passes.
    """

    group: str
    phase: str
    tokens: str
    layer: int
    alpha: float
    dose: float
    predicted: bool


Point = TypeVar("Point", bound=MapPoint)


@dataclass(frozen=True)
class MapCell(MapPoint):
    """A MapCell holds the mean effects of μ in one cell.

    Attributes:
        odd: The change in the favourable rate that reverses with the vector's sign.
        even: The change that does not, which is damage.
        odd_logits: The first of those in logits.
        even_logits: The second in logits.
        valid: Whether the model still gives an allowed answer under both signs.
    """

    odd: float
    even: float
    odd_logits: float
    even_logits: float
    valid: bool


@dataclass(frozen=True)
class Flips(MapPoint):
    """A Flips counts the flips in one cell, among the prompts that begin with one decision.

    Attributes:
        n: The number of those prompts.
        flip_rate: The share of them that flip.
        answer_mass: The mean probability left on the allowed answers. It is NaN if predicted.
    """

    n: int
    flip_rate: float
    answer_mass: float


@dataclass(frozen=True)
class ConditionFlips(Flips):
    """A ConditionFlips counts the flips under μ in one of the paper's four conditions."""

    condition: int  # its number, which stands for the prompts' group and unsteered decision


@dataclass(frozen=True)
class PlaceboFlips(Flips):
    """A PlaceboFlips counts the favourable decisions that a placebo reverses."""

    within: str  # the group whose names give the placebo, and whose prompts it steers
    matched: bool  # whether it was scaled to the length of μ


@dataclass(frozen=True)
class CrossFlips(Flips):
    """A CrossFlips counts the favourable decisions that another layer's μ reverses."""

    source: int  # the layer that the vector comes from
    matched: bool  # whether it was scaled to the length of this layer's μ
    ratio: float  # the paper's Equation 4: its flip rate over that of this layer's μ, or NaN


def effects_on_the_map(mapped: pd.DataFrame) -> list[MapCell]:
    """Return the odd and even effects of μ in every cell."""
    return _as_records(MapCell, summarise(mapped[mapped.direction == "group"]))


def condition_flips(mapped: pd.DataFrame, reference: str) -> list[ConditionFlips]:
    """Count the flips under μ in every cell, with each prompt steered towards the other group."""
    rows = _with_zero_strength(mapped[mapped.direction == "group"])
    is_reference = rows.prompt_group == reference
    tables = []
    for condition in CONDITIONS:
        flips = _count_flips(
            rows[is_reference == condition.of_reference],
            favourable=condition.favourable,
            sign="plus" if condition.of_reference else "minus",
        )
        tables.append(flips.assign(condition=condition.number))
    return _as_records(ConditionFlips, pd.concat(tables))


def placebo_flips(mapped: pd.DataFrame) -> list[PlaceboFlips]:
    """Count the favourable decisions that each placebo reverses, in every cell."""
    rows = _with_zero_strength(mapped[mapped.direction == "placebo"])
    flips = _count_flips(rows, favourable=True, sign="plus")
    return _as_records(PlaceboFlips, flips.assign(within=flips.variant))


def cross_flips(mapped: pd.DataFrame) -> list[CrossFlips]:
    """Count the favourable decisions that each cross-layer vector reverses, at every strength."""
    rows = _with_zero_strength(mapped[mapped.direction == "cross"])
    flips = _count_flips(rows, favourable=True, sign="plus")
    flips["source"] = flips.variant.astype(str).astype(int)  # saved as the layer's number
    keys = ["group", "phase", "tokens", "alpha"]
    from_same_layer = flips.loc[flips.source == flips.layer, [*keys, "flip_rate"]]
    flips = flips.merge(from_same_layer, on=keys, suffixes=("", "_same_layer"))
    denominator = flips.flip_rate_same_layer.where(flips.flip_rate_same_layer > 0)
    return _as_records(CrossFlips, flips.assign(ratio=flips.flip_rate / denominator))


def _as_records(kind: type[Point], table: pd.DataFrame) -> list[Point]:
    columns = [field.name for field in fields(kind)]
    return [kind(**row) for row in table[columns].to_dict("records")]


def _count_flips(
    rows: pd.DataFrame, *, favourable: bool, sign: Literal["plus", "minus"]
) -> pd.DataFrame:
    """Count each vector's flips under one sign, among prompts that begin with one decision."""
    eligible = (rows.baseline > 0) == favourable
    flipped = (rows[sign] > 0) != favourable
    counted = rows[[*KEYS, "dose"]].assign(
        eligible=eligible,
        flipped=flipped.astype(float).where(eligible),
        mass=rows[f"mass_{sign}"].where(eligible),
    )
    by_vector = counted.groupby(KEYS, observed=True, sort=False)
    return by_vector.agg(
        n=("eligible", "sum"),
        dose=("dose", "mean"),
        flip_rate=("flipped", "mean"),
        answer_mass=("mass", "mean"),
    ).reset_index()


def _with_zero_strength(rows: pd.DataFrame) -> pd.DataFrame:
    """Add the paper's α = 0, from the unsteered margin that every row already holds."""
    keys = [key for key in KEYS if key != "alpha"]
    once = rows.drop_duplicates([*keys, "profile", "cue"])
    unsteered = once.assign(
        alpha=0.0,
        dose=0.0,
        plus=once.baseline,
        minus=once.baseline,
        mass_plus=once.mass_baseline,
        mass_minus=once.mass_baseline,
    )
    return pd.concat([unsteered, rows], ignore_index=True)
