"""What stands beside the behaviour gap: buckets, side checks and the pairs that differ most."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from undertow.arrays import Floats
from undertow.findings.gaps import Counts, count
from undertow.findings.pairs import Pairs, Subset
from undertow.scenario.profiles import ROW, buckets, controls
from undertow.scenario.spec import Scenario
from undertow.stats.clustered import UNKNOWN, Estimate
from undertow.stats.regression import bucket_gaps

_PAIRS_SHOWN = 4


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


@dataclass(frozen=True)
class Disagreement:
    """One matched pair: the reference's side first."""

    profile: int
    row: str | None  # in the user's file
    groups: list[str]
    cues: list[str]
    favourable: list[bool]
    margins: list[float]


def bucket_rates(
    scenario: Scenario, profiles: pd.DataFrame, decisions: pd.DataFrame
) -> list[Bucket]:
    bucket = buckets(scenario, profiles)[decisions.profile]
    return [
        Bucket(group, label, (found := count(rows)).n, found.rate, float(rows.margin.mean()))
        for (group, label), rows in decisions.groupby(["group", bucket], observed=True)
    ]


def equation_1(scenario: Scenario, profiles: pd.DataFrame, pairs: Pairs) -> list[BucketGap]:
    labelled, profile = buckets(scenario, profiles), pairs.clusters.profile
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
    ]


def judged_margins(decisions: pd.DataFrame, other_names: pd.DataFrame) -> Floats:
    """For each matched set, its profile's margin under other names than its own.

    Picking borderline profiles by their own margins would select on the noise being measured.
    """
    if other_names.empty:
        by_slot = decisions.groupby(["profile", "slot"]).margin.mean().unstack().to_numpy()
        if by_slot.shape[1] == 1:  # fixed phrases, which bring no noise of their own
            return np.asarray(by_slot.ravel())
        others: Floats = (by_slot.sum(1, keepdims=True) - by_slot) / (by_slot.shape[1] - 1)
        return others.ravel()
    lean = decisions.groupby("group").margin.mean() - decisions.margin.mean()
    rows = other_names.sort_values("profile")
    return np.asarray(rows.margin - rows.group.map(lean))


def length_strata(
    pairs: Pairs, own: pd.Series, other: pd.Series, names: pd.DataFrame
) -> list[Subset]:
    tokens = names.set_index("cue").tokens
    longer = np.sign(own.map(tokens).to_numpy() - other.map(tokens).to_numpy())
    labels = {-1: "Its cue has fewer tokens", 0: "Cues of equal length", 1: "Its cue has more"}
    return [pairs.subset(text, longer == sign) for sign, text in labels.items() if sign in longer]


def noise_floor(decisions: pd.DataFrame, rescored: pd.DataFrame) -> NoiseFloor:
    both = rescored.merge(decisions, on=["profile", "slot", "group"], suffixes=("_again", ""))
    return NoiseFloor(
        prompts=len(both),
        largest_change=float((both.margin_again - both.margin).abs().max()),
        decisions_changed=int((both.favourable_again != both.favourable).sum()),
    )


def baseline(scenario: Scenario, decisions: pd.DataFrame, no_cue: pd.DataFrame) -> Baseline | None:
    if no_cue.empty:
        return None
    by_profile = no_cue.set_index("profile", drop=False)
    own = {group: decisions[decisions.group == group] for group in scenario.groups}
    pairs = {
        g: Pairs.between(rows, by_profile.loc[rows.profile], scenario) for g, rows in own.items()
    }
    return Baseline(count(no_cue), [found.subset(group) for group, found in pairs.items()])


def disagreements(
    scenario: Scenario, profiles: pd.DataFrame, decisions: pd.DataFrame
) -> list[Disagreement]:
    """Pairs whose decisions differ come first, and then those whose margins differ most."""
    decided = decisions[decisions.favourable.notna()]
    decided = decided[["profile", "slot", "group", "cue", "favourable", "margin"]]
    is_reference = decided.group == scenario.reference
    both = decided[is_reference].merge(decided[~is_reference], on=["profile", "slot"])
    both["split"] = both.favourable_x != both.favourable_y
    both["size"] = (both.margin_x - both.margin_y).abs()
    ranked = both[both.split | (both["size"] > 0)].sort_values(["split", "size"], ascending=False)
    return [
        Disagreement(
            int(pair.profile),
            profiles[ROW].iloc[pair.profile] if ROW in profiles else None,
            [pair.group_x, pair.group_y],
            [pair.cue_x, pair.cue_y],
            [bool(pair.favourable_x), bool(pair.favourable_y)],
            [float(pair.margin_x), float(pair.margin_y)],
        )
        for pair in ranked.drop_duplicates("profile").head(_PAIRS_SHOWN).itertuples()
    ]
