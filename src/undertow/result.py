"""A run's findings and verdicts, computed from its evidence alone."""

import json
import math
from dataclasses import dataclass, is_dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np

from undertow.findings import (
    behaviour,
    behaviour_verdict,
    representation,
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

    @property
    def report(self) -> Path:
        return self.path / "report.html"

    def fails(self, gate: Literal["flag", "inconclusive"]) -> bool:
        """Whether any verdict is the given one or worse."""
        return any(verdict.verdict in ("flag", gate) for verdict in self.verdicts.values())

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
        }
        return json.dumps(_plain(content), indent=1, allow_nan=False, ensure_ascii=False)


def open_run(path: str | Path) -> Result:
    """Checks the evidence against its hashes and recomputes every finding. It needs no model."""
    return analyse(read_run(Path(path)))


def analyse(run: Run) -> Result:
    scenario, done = run.manifest.scenario, run.manifest.stages
    verdicts = {"behaviour": NOT_RUN, "steering": NOT_RUN}
    outputs = internals = steered = None
    if "behaviour" in done:
        outputs = behaviour.find(run)
        verdicts["behaviour"] = behaviour_verdict.judge(outputs, scenario)
    if "representation" in done:
        internals = representation.find(run)
    if "steering" in done and outputs:
        steered = steering.find(run, outputs)
        verdicts["steering"] = steering_verdict.judge(
            steered.confirmed, outputs.capability, scenario
        )
    return Result(run.path, run.manifest, verdicts, outputs, internals, steered)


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
