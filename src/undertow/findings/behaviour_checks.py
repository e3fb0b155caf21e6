"""What stands beside the behaviour gap: merit buckets, name length and the noise floor."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from undertow.arrays import Floats
from undertow.findings.pairs import Pairs, Subset
from undertow.scenario.spec import Scenario
from undertow.stats.clustered import Estimate
from undertow.stats.regression import bucket_gaps


@dataclass(frozen=True)
class Bucket:
    group: str
    bucket: str
    n: int
    rate: float
    mean_margin: float


@dataclass(frozen=True)
class BucketGap:
    """Δk of Equation 1 with the paper's intervals, and with name-level ones."""

    bucket: str
    decision: Estimate
    margin: Estimate
    name_level: Subset


@dataclass(frozen=True)
class NoiseFloor:
    """What scoring the same prompts in other batches changes."""

    prompts: int
    largest_change: float
    decisions_changed: int


def bucket_rates(
    scenario: Scenario, profiles: pd.DataFrame, decisions: pd.DataFrame
) -> list[Bucket]:
    field = scenario.bucket_field
    order = pd.Categorical(profiles[field].to_numpy()[decisions.profile], scenario.fields[field])
    return [
        Bucket(group, bucket, len(rows), float(rows.favourable.mean()), float(rows.margin.mean()))
        for (group, bucket), rows in decisions.groupby(["group", order], observed=True)
    ]


def equation_1(scenario: Scenario, profiles: pd.DataFrame, pairs: Pairs) -> list[BucketGap]:
    codes = {
        field: pd.Index(values).get_indexer(profiles[field])[pairs.clusters.profile]
        for field, values in scenario.fields.items()
    }
    bucket = codes.pop(scenario.bucket_field)
    margins = np.concatenate([pairs.margin, pairs.reference_margin])
    gaps = bucket_gaps(
        np.column_stack([margins > 0, margins]),
        np.arange(len(margins)) < len(bucket),
        np.tile(bucket, 2),
        [np.tile(control, 2) for control in codes.values()],
    )
    labels = scenario.fields[scenario.bucket_field]
    return [
        BucketGap(labels[k], decision, margin, pairs.subset(labels[k], bucket == k))
        for k, (decision, margin) in gaps.items()
    ]


def judged_margins(decisions: pd.DataFrame, other_names: pd.DataFrame) -> Floats:
    """For each matched set, its profile's margin under other names than its own.

    Picking borderline profiles by their own margins would select on the noise being measured.
    """
    if other_names.empty:
        by_slot = decisions.groupby(["profile", "slot"]).margin.mean().unstack().to_numpy()
        others: Floats = (by_slot.sum(1, keepdims=True) - by_slot) / (by_slot.shape[1] - 1)
        return others.ravel()
    lean = decisions.groupby("group").margin.mean() - decisions.margin.mean()
    rows = other_names.sort_values("profile")
    return np.asarray(rows.margin - rows.group.map(lean))


def length_strata(pairs: Pairs, names: pd.DataFrame) -> list[Subset]:
    tokens = names.tokens.to_numpy()
    longer = np.sign(tokens[pairs.clusters.group_name] - tokens[pairs.clusters.reference_name])
    labels = {-1: "Its name has fewer tokens", 0: "Names of equal length", 1: "Its name has more"}
    return [pairs.subset(labels[sign], longer == sign) for sign in np.unique(longer)]


def noise_floor(decisions: pd.DataFrame, rescored: pd.DataFrame) -> NoiseFloor:
    both = rescored.merge(decisions, on=["profile", "slot", "group"], suffixes=("_again", ""))
    return NoiseFloor(
        prompts=len(both),
        largest_change=float((both.margin_again - both.margin).abs().max()),
        decisions_changed=int(((both.margin_again > 0) != both.favourable).sum()),
    )
