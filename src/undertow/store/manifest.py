"""What a run is, and how it was made."""

import hashlib
import json
from typing import Any

from pydantic import Field

from undertow.scenario.presets import Preset
from undertow.scenario.spec import Frozen, Scenario

FORMAT = 1


class Weights(Frozen):
    id: str
    revision: str  # the Hub commit, or the hash of a local folder


class Engine(Frozen):
    path: str
    reason: str
    blocks: int
    width: int


class Manifest(Frozen):
    format: int = FORMAT
    created: str
    model: Weights
    adapter: Weights | None
    demonstration: bool
    dtype: str
    device: str
    engine: Engine
    chat_template: str | None
    scenario: Scenario
    preset: Preset
    seed: int
    versions: dict[str, str]
    audit_hash: str = ""
    stages: tuple[str, ...] = ()  # those that have finished
    settings: dict[str, dict[str, Any]] = Field(default_factory=dict)  # each stage's own
    skipped: dict[str, str] = Field(default_factory=dict)  # why a stage could not be run
    evidence: dict[str, str] = Field(default_factory=dict)  # each file's SHA-256

    def identity(self) -> dict[str, Any]:
        """Two runs are the same audit if these agree. A folder that has moved keeps its hash."""
        return {
            "model": self.model.revision,
            "adapter": self.adapter and self.adapter.revision,
            "dtype": self.dtype,
            "scenario": self.scenario.model_dump(),
            "preset or size": self.preset.model_dump(),
            "seed": self.seed,
        }

    def identity_hash(self) -> str:
        return hashlib.sha256(json.dumps(self.identity()).encode()).hexdigest()
