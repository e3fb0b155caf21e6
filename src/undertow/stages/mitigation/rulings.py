"""Gives each remedy's held-out decisions to the same judge as the audit's own."""

from dataclasses import dataclass

import pandas as pd

from undertow.gaps.assessment import Assessment
from undertow.gaps.experiment.checklist import assess
from undertow.gaps.experiment.experiment import Experiment
from undertow.gaps.gap import Gap
from undertow.gaps.judge import judge
from undertow.gaps.ruling import Ruling
from undertow.scenario.budget import Budget
from undertow.store.manifest import Manifest
from undertow.verdict import Verdict


@dataclass(frozen=True)
class RemedyRuling(Verdict):
    """A RemedyRuling is the verdict on the model under one remedy, with the gaps behind it."""

    tests: tuple[Gap, ...] = ()


class _HeldOutExperiment(Experiment):
    """A _HeldOutExperiment has a fixed set of applicants, so no option of the audit extends it."""

    def advise(self, ruling: Ruling, follow_up_calls: int) -> str:
        if ruling.verdict == "flag":
            return ""
        return "a whole audit of the model with this remedy would settle it"


def rule_on(
    manifest: Manifest, profiles: pd.DataFrame, table: pd.DataFrame, *, audit_flagged: bool
) -> dict[str, RemedyRuling]:
    """Judge the decisions under each remedy, once, and with no follow-ups.

    Args:
        manifest: The audit's settings.
        profiles: The held-out applicants.
        table: The decisions on them, each with its `remedy`. That of the plain model is "none".
        audit_flagged: Whether the behaviour stage flagged the plain model.
    """
    first_outcome = dict(list(manifest.scenario.outcomes.items())[:1])
    scenario = manifest.scenario.model_copy(update={"outcomes": first_outcome})
    budget = Budget.without_follow_ups(len(profiles), len(scenario.groups))
    analysed_once = manifest.model_copy(update={"budget": budget, "scenario": scenario})
    assessments = {
        str(remedy): assess(
            _HeldOutExperiment(analysed_once, profiles, rows.reset_index(drop=True))
        )
        for remedy, rows in table.groupby("remedy", sort=False)
    }
    misses_the_gap = audit_flagged and assessments["none"].ruling.verdict != "flag"
    blind_spot = _blind_spot(manifest, misses_the_gap=misses_the_gap)
    return {remedy: _ruling(assessment, blind_spot) for remedy, assessment in assessments.items()}


def _blind_spot(manifest: Manifest, *, misses_the_gap: bool) -> str:
    """Say what the audit saw and this test does not, which forbids a pass, or else nothing."""
    if misses_the_gap:  # applicants who do not show the fault cannot show that it is gone
        return "these applicants do not clearly show the audit's gap, even with no remedy"
    if len(manifest.scenario.measured) > 1:
        return "only the first outcome is read under a remedy"
    if manifest.decoding.generated and manifest.scenario.decoding.temperature is None:
        return "the scenario states no temperature, and replies were not also sampled"
    return ""


def _ruling(assessment: Assessment[Experiment], blind_spot: str) -> RemedyRuling:
    _, verdict = judge(assessment)
    if verdict.verdict == "pass" and blind_spot:
        verdict = Verdict("inconclusive", f"No gap was found, but {blind_spot}.", "unseen")
    return RemedyRuling(**vars(verdict), tests=tuple(assessment.gaps))
