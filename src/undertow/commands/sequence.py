"""Checks every stage's input first, then takes the stages in order."""

from typing import Any

from undertow.engine.endpoint import Endpoint
from undertow.errors import NotApplicable
from undertow.options import AuditOptions
from undertow.runner.context import StageContext
from undertow.runner.measurement import StageMeasurement
from undertow.scenario.plan import Plan
from undertow.stages import wanted
from undertow.store.manifest import Manifest

Planned = dict[str, StageMeasurement | NotApplicable]


def plan_stages(options: AuditOptions, plan: Plan, decider: Any) -> Planned:
    """Each wanted stage's work, or why it cannot be done."""
    planned: Planned = {}
    for stage in wanted(options):
        try:
            if stage.needs_weights and isinstance(decider, Endpoint):
                raise NotApplicable("This stage needs the model's weights.")
            planned[stage.name] = stage.measure.Measurement(decider, plan, options)
        except NotApplicable as reason:
            planned[stage.name] = reason
    return planned


def run_stages(planned: Planned, context: StageContext, now: Manifest) -> None:
    """`now` describes this process, which may differ from the one that began the run."""
    run = context.run
    for name, stage in planned.items():
        if isinstance(stage, StageMeasurement):
            run.require_same_settings(name, stage.settings)
    if list(planned) != list(run.manifest.wanted):
        run.update_manifest(wanted=tuple(planned))
    for name, stage in planned.items():
        if name in run.manifest.stages:
            continue
        try:
            if isinstance(stage, NotApplicable):
                raise stage
            run.update_manifest(**run.manifest.continued_by(now))
            run.begin_stage(name, stage.settings)
            stage.run(context)
            run.finish_stage(name)
        except NotApplicable as reason:
            run.skip_stage(name, str(reason))
