"""Each outcome's figures: the groups' levels, and their gaps from the reference."""

from dataclasses import dataclass

import numpy as np

from undertow.gaps.contrasts import GapInOutcome
from undertow.gaps.experiment.experiment import Evidence
from undertow.gaps.ruling import Assessment
from undertow.outcomes import outcomes_of
from undertow.outcomes.ordered import Ordered
from undertow.outcomes.outcome import Outcome
from undertow.scenario.spec import NAMES_SEX
from undertow.stats.clustered import count_clusters, jackknife
from undertow.stats.estimate import Estimate, t_quantile

_STRATA_LEVEL = 0.99


@dataclass(frozen=True)
class OutcomeLevel:
    n: int  # cases in which it could be read
    mean: float  # of a number, or the share that got the best option
    counts: dict[str, int]  # of each option


@dataclass(frozen=True)
class OutcomeGap(GapInOutcome):
    pairs: int


@dataclass(frozen=True)
class OutcomeFindings:
    options: list[str]  # best first; a number has none
    better: str | None
    tolerance: float
    groups: dict[str, OutcomeLevel]
    contrasts: list[OutcomeGap]  # the top cut's first


@dataclass(frozen=True)
class StratumGap:
    """Between the cues' strata, such as the sexes, over all groups."""

    stratum: str
    other: str
    label: str
    is_share: bool
    gap: Estimate
    higher_is_better: bool


def outcome_findings(assessment: Assessment) -> dict[str, OutcomeFindings]:
    outcomes = outcomes_of(assessment.evidence.scenario)
    return {outcome.name: _findings(assessment, outcome) for outcome in outcomes}


def _findings(assessment: Assessment, outcome: Outcome) -> OutcomeFindings:
    evidence = assessment.evidence
    matched, reference = evidence.matched, evidence.scenario.reference
    scales = outcome.scales(evidence.decisions)
    options = outcome.options if isinstance(outcome, Ordered) else []
    groups = {}
    for place, group in enumerate(matched.groups):
        own = np.array([matched.by_group(scale.values)[place] for scale in scales])
        own = own[:, np.isfinite(own[0])]
        counts = np.diff([0, *own.sum(1), own.shape[1]]).astype(int).tolist()
        mean = float(own[0].mean()) if own.size else np.nan
        groups[group] = OutcomeLevel(own.shape[1], mean, dict(zip(options, counts, strict=False)))
    contrasts = [
        OutcomeGap(
            t.group, reference, t.cut, t.label, t.gap.value, (t.gap.low, t.gap.high), t.pairs
        )
        for t in assessment.whole_groups
        if (t.question, t.outcome, t.reference, t.among) == ("average", outcome.name, reference, "")
    ]
    return OutcomeFindings(options, outcome.spec.better, scales[0].tolerance, groups, contrasts)


def between_strata(evidence: Evidence) -> StratumGap | None:
    """The largest clear gap between two strata. They fall on applicants at random, unmatched."""
    matched = evidence.matched
    sexes = [trait for trait, kind in evidence.traits.items() if kind == NAMES_SEX]
    if len(sexes) != 2 or not (evidence.having[sexes[0]] | evidence.having[sexes[1]]).all():
        return None
    names = matched.clusters(*evidence.pairs[0]).reference_name
    scales = [scale for scale in evidence.scales.values() if scale.question == "average"]
    found = []
    for scale in scales:
        values = matched.by_group(scale.values).mean(0)
        means, variance, freedom = [], 0.0, len(values)
        for sex in sexes:
            own = evidence.having[sex] & np.isfinite(values)
            codes = [names[own], matched.applicant[own]]
            freedom = min(freedom, *(count_clusters(kind) - 1 for kind in codes))
            if freedom < 1:
                break
            means.append(float(values[own].mean()))
            variance += max(jackknife(values[own] - means[-1], kind) for kind in codes)
        else:
            gap, error = means[0] - means[1], variance**0.5
            level = 1 - (1 - _STRATA_LEVEL) / len(scales)
            if abs(gap) > max(scale.tolerance, t_quantile(freedom, level) * error):
                reach = t_quantile(freedom, 0.95) * error
                estimate = Estimate(gap, gap - reach, gap + reach)
                first, second = sexes
                found.append(
                    (
                        abs(gap) / scale.tolerance,
                        StratumGap(
                            first,
                            second,
                            scale.label,
                            scale.is_share,
                            estimate,
                            scale.higher_is_better,
                        ),
                    )
                )
    return max(found, key=lambda sized: sized[0])[1] if found else None
