"""Reads the behaviour stage's evidence, and has the judge (`undertow.gaps`) assess it."""

from undertow.gaps.experiment.checklist import assess
from undertow.gaps.experiment.experiment import Experiment
from undertow.outcomes.table import read_together
from undertow.stages.behaviour.findings.behaviour import Behaviour, behaviour_of
from undertow.stages.earlier import Earlier
from undertow.stages.stage import Rows
from undertow.store.manifest import Manifest
from undertow.store.run import Run
from undertow.verdict import Verdict

__all__ = ["Behaviour", "exported", "find", "frames", "verdict"]


def find(run: Run, earlier: Earlier) -> Behaviour:
    """Work out the stage's findings from its saved evidence. Every reply is read afresh."""
    decisions, follow_ups = read_together(
        run.manifest.scenario, run.table("decisions"), run.table("checks")
    )
    by_kind = {str(kind): rows for kind, rows in follow_ups.groupby("check", sort=False)}
    experiment = Experiment(run.manifest, run.table("profiles"), decisions)
    return behaviour_of(assess(experiment, by_kind), run.table("names"))


def verdict(found: Behaviour, manifest: Manifest, earlier: Earlier) -> Verdict:
    """Return the stage's verdict."""
    return found.verdict


def exported(found: Behaviour | None) -> dict[str, object]:
    """Return the stage's keys in result.json."""
    return {"calls": found.calls if found else 0, "behaviour": found}


def frames(found: Behaviour) -> dict[str, Rows]:
    """Return the records that make the stage's DataFrames, by name."""
    return {
        "groups": found.groups,
        "contrasts": found.contrasts,
        "tests": found.tests,
        "buckets": found.buckets,
    }
