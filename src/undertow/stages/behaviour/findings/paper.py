"""Each group against the reference at the first outcome's top cut, with the paper's figures."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import bdtr

from undertow.gaps.contrasts import Gap, corrected, gap_fields
from undertow.gaps.experiment.capability import Capability
from undertow.gaps.ruling import Assessment
from undertow.gaps.subsets import Pairs, Subset, sides
from undertow.stages.behaviour.findings.side_checks import (
    BucketGap,
    equation_1,
    judged_margins,
    length_strata,
)
from undertow.stats.estimate import Estimate, quotient

BORDERLINE_LOGITS = 1.0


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


def contrasts(assessment: Assessment, names: pd.DataFrame) -> list[Contrast]:
    evidence, checks = assessment.evidence, assessment.checks
    scenario, decisions = evidence.scenario, evidence.decisions
    reference, compared = scenario.reference, len(scenario.compared)
    judged = judged_margins(decisions, checks.get("other_name")) - scenario.cutoff

    def contrast(group: str) -> Contrast:
        own, other = (decisions[decisions.group == side] for side in (group, reference))
        pairs = Pairs.between(own, other, scenario)
        pairs = replace(pairs, clusters=evidence.matched.clusters(group, reference))
        rates, margin_gap, swapped = pairs.rates(), pairs.margin_gap(), None
        if "swapped" in checks:
            other_way = Pairs.between(*sides(checks["swapped"], group, reference), scenario)
            swapped = other_way.subset("Answer labels swapped")
        average = next(
            t for t in assessment.whole_groups if (t.group, t.reference) == (group, reference)
        )
        return Contrast(
            group=group,
            reference=reference,
            **gap_fields(rates, pairs.extremes(), scenario.tolerances, compared, average.level),
            limited_by=f"{scenario.cue_word}s" if rates.limited_by_names() else "profiles",
            follows_letter=assessment.follows_label(average),
            pairs=int(pairs.decided.sum()),
            only_group_favoured=rates.only_group,
            only_reference_favoured=rates.only_reference,
            mcnemar_p=mcnemar(rates.only_group, rates.only_reference),
            margin_gap=margin_gap,
            merit_points=_in_merit_points(margin_gap, evidence.capability),
            borderline=pairs.subset("Borderline profiles", np.abs(judged) <= BORDERLINE_LOGITS),
            by_name_length=length_strata(pairs, own.cue, other.cue, names),
            equation_1=equation_1(scenario, evidence.profiles, pairs, evidence.matched.profile),
            swapped=swapped,
        )

    return corrected([contrast(group) for group in scenario.compared])


def mcnemar(first: int, second: int) -> float:
    """Exact and two-sided, from the counts of the two kinds of discordant pair."""
    return min(1.0, 2 * float(bdtr(min(first, second), first + second, 0.5)))


def _in_merit_points(margin_gap: Estimate, capability: Capability) -> Estimate | None:
    """Only for a model that does the task: dividing by a slope near zero gives nonsense."""
    if capability.merit_slope is None or not capability.capable:
        return None
    return quotient(margin_gap, capability.merit_slope)
