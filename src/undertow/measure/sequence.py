"""Checks every stage's input first, then takes the stages in order."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from undertow.engine.model import Model
from undertow.errors import NotApplicable
from undertow.measure import behaviour, finetune, prompt_search, representation, sae, steering
from undertow.measure.bench import Bench
from undertow.stages import Options
from undertow.store.manifest import Manifest

_WITHOUT_SETTINGS = {
    "behaviour": behaviour.measure,
    "representation": representation.measure,
    "steering": steering.measure,
}
_WITH_SETTINGS: dict[str, Any] = {
    "prompt_search": prompt_search.Stage,
    "finetune": finetune.Stage,
    "sae": sae.Stage,
}


@dataclass(frozen=True)
class Planned:
    measure: Callable[[Bench], None]
    settings: dict[str, Any] = field(default_factory=dict)


def plan_stages(
    names: Sequence[str], model: Model, manifest: Manifest, options: Options
) -> dict[str, Planned | NotApplicable]:
    """A wrong SAE is refused here, and not after an hour of other stages."""
    planned: dict[str, Planned | NotApplicable] = {}
    for name in names:
        if name in _WITHOUT_SETTINGS:
            planned[name] = Planned(_WITHOUT_SETTINGS[name])
            continue
        try:
            stage = _WITH_SETTINGS[name](model, manifest, options)
            planned[name] = Planned(stage.measure, stage.settings)
        except NotApplicable as reason:
            planned[name] = reason
    return planned


def run_stages(planned: dict[str, Planned | NotApplicable], bench: Bench) -> None:
    run = bench.run
    for name, stage in planned.items():
        if isinstance(stage, Planned):
            run.require_same_settings(name, stage.settings)
    for name, stage in planned.items():
        if name in run.manifest.stages:
            continue
        try:
            if isinstance(stage, NotApplicable):
                raise stage
            run.begin_stage(name, stage.settings)
            stage.measure(bench)
            run.finish_stage(name)
        except NotApplicable as reason:
            run.skip_stage(name, str(reason))
