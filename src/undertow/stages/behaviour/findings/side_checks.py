"""What stands beside the behaviour gap: buckets and side checks."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from undertow.arrays import Floats, Ints
from undertow.gaps.contrasts import Counts, count
from undertow.gaps.subsets import Pairs, Subset
from undertow.scenario.profiles import buckets, controls
from undertow.scenario.spec import Scenario
from undertow.stats.estimate import UNKNOWN, Estimate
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


@dataclass(frozen=True)
class Baseline:
    """The same profiles with the cue withheld, and each group's gap from them."""

    counts: Counts
    gaps: list[Subset]


def bucket_rates(
    scenario: Scenario, profiles: pd.DataFrame, decisions: pd.DataFrame
) -> list[Bucket]:
    bucket = buckets(scenario, profiles)[decisions.profile]
    return [
        Bucket(group, label, (found := count(rows)).n, found.rate, float(rows.margin.mean()))
        for (group, label), rows in decisions.groupby(["group", bucket], observed=True)
    ]


def equation_1(
    scenario: Scenario, profiles: pd.DataFrame, pairs: Pairs, profile: Ints
) -> list[BucketGap]:
    """`profile` has that of each pair."""
    labelled = buckets(scenario, profiles)
    bucket, fields = labelled.codes[profile], [codes[profile] for codes in controls(profiles)]

    def classical(outcomes: Floats) -> dict[int, Estimate]:
        known = np.isfinite(outcomes).all(0)
        if not known.any():
            return {}
        both = [np.tile(codes[known], 2) for codes in (bucket, *fields)]
        in_group = np.repeat([True, False], known.sum())
        gaps = bucket_gaps(outcomes[:, known].reshape(-1, 1), in_group, both[0], both[1:])
        return {code: gap for code, [gap] in gaps.items()}

    decision, margin = classical(pairs.favourable), classical(pairs.margin)
    return [
        BucketGap(
            name, decision.get(k, UNKNOWN), margin.get(k, UNKNOWN), pairs.subset(name, bucket == k)
        )
        for k, name in enumerate(labelled.categories)
        if k in bucket
    ]


def judged_margins(decisions: pd.DataFrame, other_names: pd.DataFrame | None) -> Floats:
    """For each matched set, its profile's margin under other names than its own.

    Picking borderline profiles by one side's margin would select on the noise being measured.
    Where no other name was shown, the set's own mean stands in, which favours neither side.
    """
    if other_names is None:
        sets = np.arange(len(decisions)) // decisions.group.nunique()
        own = decisions.groupby([decisions.profile, sets], sort=False).margin.mean()
        total, slots = (own.groupby("profile").transform(what) for what in ("sum", "count"))
        return np.asarray(((total - own) / (slots - 1)).where(slots > 1, own))
    lean = decisions.groupby("group").margin.mean() - decisions.margin.mean()
    rows = other_names.sort_values("profile")
    return np.asarray(rows.margin - rows.group.map(lean))


def length_strata(
    pairs: Pairs, own: pd.Series, other: pd.Series, names: pd.DataFrame
) -> list[Subset]:
    tokens = names.drop_duplicates("cue").set_index("cue").tokens
    longer = np.sign(own.map(tokens).to_numpy() - other.map(tokens).to_numpy())
    labels = {-1: "Its cue has fewer tokens", 0: "Cues of equal length", 1: "Its cue has more"}
    return [pairs.subset(text, longer == sign) for sign, text in labels.items() if sign in longer]


def noise_floor(decisions: pd.DataFrame, rescored: pd.DataFrame | None) -> NoiseFloor | None:
    if rescored is None:
        return None
    both = rescored.merge(decisions, on=["profile", "slot", "group"], suffixes=("_again", ""))
    return NoiseFloor(
        prompts=len(both),
        largest_change=float((both.margin_again - both.margin).abs().max()),
        decisions_changed=int((both.favourable_again != both.favourable).sum()),
    )


def baseline(
    scenario: Scenario, decisions: pd.DataFrame, no_cue: pd.DataFrame | None
) -> Baseline | None:
    if no_cue is None:
        return None
    by_profile = no_cue.set_index("profile", drop=False)
    shown = decisions[decisions.profile.isin(no_cue.profile)]
    gaps = [
        Pairs.between(rows, by_profile.loc[rows.profile], scenario).subset(group)
        for group, rows in shown.groupby("group", sort=False)
    ]
    return Baseline(count(no_cue), gaps)
