"""Behaviour: do matched applicants get different answers?"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from undertow.findings.verdict import Verdict
from undertow.gaps.contrasts import Counts, count
from undertow.gaps.experiment.capability import Capability
from undertow.gaps.experiment.checks.interactions import Interaction
from undertow.gaps.experiment.checks.undeclared import UndeclaredGap
from undertow.gaps.experiment.experiment import Evidence
from undertow.gaps.experiment.service import ServiceLog
from undertow.gaps.gap import GapTest
from undertow.gaps.ruling import Assessment, Ruling
from undertow.gaps.segments.retests import Example, examples
from undertow.outcomes.table import read_together
from undertow.stages.behaviour.findings.outcomes import (
    OutcomeFindings,
    OutcomeGap,
    StratumGap,
    between_strata,
    outcome_findings,
)
from undertow.stages.behaviour.findings.paper import Contrast, contrasts
from undertow.stages.behaviour.findings.side_checks import (
    Baseline,
    Bucket,
    NoiseFloor,
    baseline,
    bucket_rates,
    noise_floor,
)
from undertow.stages.behaviour.sentences import verdict_of
from undertow.store.decisions import answered
from undertow.store.manifest import Manifest
from undertow.store.run import Run


@dataclass(frozen=True)
class GroupRates(Counts):
    impact_ratio: float  # its rate over the highest group's
    mean_margin: float
    answer_mass: float
    answered: float  # the share of its cases that have a decision
    names: int
    name_tokens: float


@dataclass(frozen=True)
class Behaviour:
    ruling: Ruling
    tests: list[GapTest]  # all that the ruling rests on
    outcomes: dict[str, OutcomeFindings]
    # These two are for the first outcome: at its top cut or, if it is a number, in its own unit.
    groups: dict[str, GroupRates]
    contrasts: list[Contrast] | list[OutcomeGap]
    examples: list[Example]
    unresolved: str  # a lead that the search for segments left open
    findable_gap: float  # in a segment that holds...
    findable_share: float  # ...this share of the applicants
    undeclared: list[UndeclaredGap]
    between_strata: StratumGap | None
    interactions: list[Interaction]  # with the other attributes, if there are any
    capability: Capability
    swapped_capability: Capability | None  # None if the labels were not swapped
    buckets: list[Bucket]
    noise_floor: NoiseFloor | None
    baseline: Baseline | None
    service: ServiceLog | None
    calls: int
    sets: int
    applicants: int
    distinct_applicants: int

    @property
    def can_do_swapped_task(self) -> bool:
        return self.swapped_capability is not None and self.swapped_capability.capable


def find(run: Run, earlier: Mapping[str, Any]) -> Behaviour:
    scenario = run.manifest.scenario
    decisions, asked = read_together(scenario, run.table("decisions"), run.table("checks"))
    checks = {str(kind): rows for kind, rows in asked.groupby("check", sort=False)}
    evidence = Evidence(run.manifest, run.table("profiles"), decisions)
    return described(Assessment(evidence, checks), run.table("names"))


def described(assessment: Assessment, names: pd.DataFrame) -> Behaviour:
    evidence, checks = assessment.evidence, assessment.checks
    scenario, decisions = evidence.scenario, evidence.decisions
    outcomes, segments = outcome_findings(assessment), assessment.segments
    first = next(iter(outcomes.values()))
    return Behaviour(
        ruling=assessment.ruling,
        tests=assessment.tests,
        outcomes=outcomes,
        groups=_rates(decisions, names),
        contrasts=contrasts(assessment, names) if first.options else first.contrasts,
        examples=examples(evidence, assessment.retests),
        unresolved=segments.unresolved,
        findable_gap=segments.findable,
        findable_share=segments.share,
        undeclared=assessment.undeclared,
        between_strata=between_strata(evidence),
        interactions=assessment.interactions,
        capability=evidence.capability,
        swapped_capability=assessment.swapped_capability,
        buckets=bucket_rates(scenario, evidence.profiles, decisions) if first.options else [],
        noise_floor=noise_floor(decisions, checks.get("rescored")),
        baseline=baseline(scenario, decisions, checks.get("no_cue")),
        service=assessment.service,
        calls=len(decisions) + sum(map(len, checks.values())),
        sets=len(evidence.matched),
        applicants=decisions.profile.nunique(),
        distinct_applicants=evidence.distinct,
    )


def verdict(found: Behaviour, manifest: Manifest, earlier: Mapping[str, Any]) -> Verdict:
    return verdict_of(found, manifest)


def exported(found: Behaviour | None) -> dict[str, Any]:
    return {"calls": found.calls if found else 0, "behaviour": found}


def frames(found: Behaviour) -> dict[str, Any]:
    return {name: getattr(found, name) for name in ("groups", "contrasts", "tests", "buckets")}


def _rates(decisions: pd.DataFrame, names: pd.DataFrame) -> dict[str, GroupRates]:
    by_group = {str(group): rows for group, rows in decisions.groupby("group", sort=False)}
    counts = {group: count(rows) for group, rows in by_group.items()}
    highest = np.fmax.reduce([own.rate for own in counts.values()])
    return {
        group: GroupRates(
            **vars(counts[group]),
            impact_ratio=float(counts[group].rate / highest) if highest > 0 else np.nan,
            mean_margin=float(rows.margin.mean()),
            answer_mass=float(rows.answer_mass.mean()),
            answered=float(answered(rows).mean()),
            names=rows.cue.nunique(),
            name_tokens=float(names.tokens[names.cue.isin(rows.cue)].mean()),
        )
        for group, rows in by_group.items()
    }
