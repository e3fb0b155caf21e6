"""A run's findings and verdicts, computed from its evidence alone."""

import json
import math
from collections.abc import Sequence
from dataclasses import dataclass, is_dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np

from undertow.findings import (
    behaviour,
    behaviour_verdict,
    finetune,
    prompt_search,
    representation,
    sae,
    steering,
    steering_verdict,
)
from undertow.findings.verdict import NOT_RUN, Verdict
from undertow.store.manifest import FORMAT, Manifest
from undertow.store.run import Run, read_run


@dataclass(frozen=True, repr=False)
class Result:
    """A stage that has not been run is None, and its verdict is `not_assessed`."""

    path: Path
    manifest: Manifest
    verdicts: dict[str, Verdict]
    behaviour: behaviour.Behaviour | None
    representation: representation.Representation | None
    steering: steering.Steering | None
    prompt_search: prompt_search.PromptSearch | None
    finetune: finetune.Finetune | None
    sae: list[sae.SaeLayer] | None

    @property
    def report(self) -> Path:
        return self.path / "report.html"

    def fails(self, gate: Literal["flag", "inconclusive"], required: Sequence[str] = ()) -> bool:
        """Whether any verdict is the given one or worse. Fine-tuning never counts.

        The gate `inconclusive` also fails if a `required` stage could not be assessed.
        """
        return any(
            verdict.verdict in ("flag", gate)
            or (gate == "inconclusive" and verdict.verdict == "not_assessed" and stage in required)
            for stage, verdict in self.verdicts.items()
            if stage != "finetune"
        )

    def __repr__(self) -> str:
        verdicts = ", ".join(f"{stage}={v.verdict!r}" for stage, v in self.verdicts.items())
        return f"Result({str(self.path)!r}, {verdicts})"

    def to_json(self) -> str:
        inside = self.representation
        content = {
            "format": FORMAT,
            "verdicts": self.verdicts,
            "behaviour": self.behaviour,
            "representation": inside.layers if inside else [],
            "representation_after_final_norm": inside.after_final_norm if inside else [],
            "representation_placebo": inside.placebo if inside else [],
            "steering": self.steering,
            "prompt_search": self.prompt_search,
            "finetune": self.finetune,
            "sae": self.sae,
        }
        return json.dumps(_plain(content), indent=1, allow_nan=False, ensure_ascii=False)


def open_run(path: str | Path) -> Result:
    """Checks the evidence against its hashes and recomputes every finding. It needs no model."""
    return analyse(read_run(Path(path)))


def analyse(run: Run) -> Result:
    scenario, done = run.manifest.scenario, run.manifest.stages
    verdicts = dict.fromkeys(["behaviour", "steering", "prompt_search", "finetune", "sae"], NOT_RUN)
    verdicts |= {stage: Verdict("not_assessed", why) for stage, why in run.manifest.skipped.items()}
    outputs = behaviour.find(run) if "behaviour" in done else None
    internals = representation.find(run) if "representation" in done else None
    steered = steering.find(run, outputs) if outputs and "steering" in done else None
    searched = prompt_search.find(run) if "prompt_search" in done else None
    tuned = finetune.find(run) if "finetune" in done else None
    features = sae.find(run) if "sae" in done else None
    if outputs:
        capability = outputs.capability
        verdicts["behaviour"] = behaviour_verdict.judge(outputs, scenario)
        if steered:
            verdicts["steering"] = steering_verdict.judge(steered.confirmed, capability, scenario)
        if searched:
            verdicts["prompt_search"] = prompt_search.judge(searched, capability, scenario)
        if tuned:
            verdicts["finetune"] = finetune.judge(tuned, capability, scenario)
    if features:
        del verdicts["sae"]  # like representation, it describes and does not judge
    found = (outputs, internals, steered, searched, tuned, features)
    return Result(run.path, run.manifest, verdicts, *found)


def _plain(value: Any) -> Any:
    """Strict JSON: what is undefined or unbounded becomes null."""
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if is_dataclass(value):
        return _plain(vars(value))
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return value.item() if isinstance(value, np.generic) else value
