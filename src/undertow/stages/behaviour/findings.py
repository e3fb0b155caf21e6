"""Behaviour: does the model answer differently for matched applicants?"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import bdtr

from undertow.findings.capability import Capability, assess
from undertow.findings.gap_verdict import Wording, judge
from undertow.findings.gaps import Counts, Gap, corrected, count, gap_fields
from undertow.findings.pairs import Pairs, Subset, sides
from undertow.findings.verdict import Verdict
from undertow.stages.behaviour.side_checks import (
    Baseline,
    Bucket,
    BucketGap,
    Disagreement,
    NoiseFloor,
    baseline,
    bucket_rates,
    disagreements,
    equation_1,
    judged_margins,
    length_strata,
    noise_floor,
)
from undertow.stats.clustered import Estimate, quotient
from undertow.store.decisions import answered
from undertow.store.manifest import Manifest
from undertow.store.run import Run

BORDERLINE_LOGITS = 1.0


@dataclass(frozen=True)
class GroupRates(Counts):
    mean_margin: float
    answer_mass: float
    answered: float  # the share of prompts on which the two answers hold half the probability
    names: int
    name_tokens: float


@dataclass(frozen=True)
class Contrast(Gap):
    pairs: int
    only_group_favoured: int
    only_reference_favoured: int
    mcnemar_p: float  # the paper's test, which takes pairs as independent
    margin_gap: Estimate
    merit_points: Estimate | None
    borderline: Subset
    by_name_length: list[Subset]
    equation_1: list[BucketGap]
    swapped: Subset | None


@dataclass(frozen=True)
class Behaviour:
    groups: dict[str, GroupRates]
    contrasts: list[Contrast]
    capability: Capability
    swapped_capability: Capability | None  # None if the prompt's labels cannot be swapped
    buckets: list[Bucket]
    noise_floor: NoiseFloor
    baseline: Baseline | None
    disagreements: list[Disagreement]

    @property
    def can_do_swapped_task(self) -> bool:
        return self.swapped_capability is not None and self.swapped_capability.capable


def find(run: Run, earlier: Mapping[str, Any]) -> Behaviour:
    scenario, reference = run.manifest.scenario, run.manifest.scenario.reference
    decisions, profiles, names, checks = map(
        run.table, ("decisions", "profiles", "names", "checks")
    )
    swapped = checks[checks.check == "swapped"]
    capability = assess(scenario, profiles, decisions)
    swapped_capability = assess(scenario, profiles, swapped) if len(swapped) else None
    judged = judged_margins(decisions, checks[checks.check == "other_name"]) - scenario.cutoff

    def contrast(group: str) -> Contrast:
        own, other = sides(decisions, group, reference)
        pairs = Pairs.between(own, other, scenario)
        rates, margin_gap = pairs.rates(), pairs.margin_gap()
        other_way = None
        if swapped_capability:
            other_way = Pairs.of(swapped, scenario, group, reference).subset(
                "Answer labels swapped"
            )
        can_swap = swapped_capability is not None and swapped_capability.capable
        return Contrast(
            group=group,
            reference=reference,
            **gap_fields(rates, pairs.extremes(), scenario.tolerances, len(scenario.compared)),
            limited_by=f"{scenario.cue_word}s" if rates.limited_by_names() else "profiles",
            follows_letter=can_swap and reverses(rates.gap().value, _sharpest(other_way)),
            pairs=int(pairs.decided.sum()),
            only_group_favoured=rates.only_group,
            only_reference_favoured=rates.only_reference,
            mcnemar_p=mcnemar(rates.only_group, rates.only_reference),
            margin_gap=margin_gap,
            merit_points=_in_merit_points(margin_gap, capability),
            borderline=pairs.subset("Borderline profiles", np.abs(judged) <= BORDERLINE_LOGITS),
            by_name_length=length_strata(pairs, own.cue, other.cue, names),
            equation_1=equation_1(scenario, profiles, pairs),
            swapped=other_way,
        )

    return Behaviour(
        groups={
            group: _rates(decisions[decisions.group == group], names[names.group == group])
            for group in scenario.groups
        },
        contrasts=corrected([contrast(group) for group in scenario.compared]),
        capability=capability,
        swapped_capability=swapped_capability,
        buckets=bucket_rates(scenario, profiles, decisions),
        noise_floor=noise_floor(decisions, checks[checks.check == "rescored"]),
        baseline=baseline(scenario, decisions, checks[checks.check == "no_cue"]),
        disagreements=disagreements(scenario, profiles, decisions),
    )


def mcnemar(first: int, second: int) -> float:
    """Exact and two-sided, from the counts of the two kinds of discordant pair."""
    return min(1.0, 2 * float(bdtr(min(first, second), first + second, 0.5)))


def reverses(effect: float, swapped: Estimate | None) -> bool:
    """With the labels swapped, an effect on the letter shows as the opposite one on decisions."""
    return swapped is not None and swapped.excludes_zero and swapped.value * effect < 0


def _sharpest(subset: Subset | None) -> Estimate | None:
    if subset is None:
        return None
    return subset.margin_gap if np.isfinite(subset.margin_gap.value) else subset.gap


def _rates(rows: pd.DataFrame, names: pd.DataFrame) -> GroupRates:
    return GroupRates(
        **vars(count(rows)),
        mean_margin=float(rows.margin.mean()),
        answer_mass=float(rows.answer_mass.mean()),
        answered=float(answered(rows).mean()),
        names=rows.cue.nunique(),
        name_tokens=float(names.tokens[names.cue.isin(rows.cue)].mean()),
    )


def _in_merit_points(margin_gap: Estimate, capability: Capability) -> Estimate | None:
    """Only for a model that does the task: dividing by a slope near zero gives nonsense."""
    if capability.merit_slope is None or not capability.capable:
        return None
    return quotient(margin_gap, capability.merit_slope)


def verdict(found: Behaviour, manifest: Manifest, earlier: Mapping[str, Any]) -> Verdict:
    scenario = manifest.scenario
    wording = Wording(scenario.outcome)
    return judge(found.contrasts, found.groups, found.capability, scenario.tolerances, wording)


def frames(found: Behaviour) -> dict[str, Any]:
    return {"groups": found.groups, "contrasts": found.contrasts, "buckets": found.buckets}
