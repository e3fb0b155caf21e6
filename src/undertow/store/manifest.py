"""What a run is, and how it was made."""

import hashlib
import json
import platform
from abc import abstractmethod
from datetime import UTC, datetime
from importlib.metadata import version
from typing import Any

from pydantic import Field

from undertow.inputs.header import column_key
from undertow.scenario.applicants import ApplicantFile
from undertow.scenario.budget import Budget
from undertow.scenario.frozen import Frozen
from undertow.scenario.presets import Preset
from undertow.scenario.spec import Scenario, Tolerances

FORMAT = 3


def library_versions(*more: str) -> dict[str, str]:
    names = ("undertow-audit", *more, "numpy", "scipy", "pandas")
    return {"python": platform.python_version(), **{name: version(name) for name in names}}


class Ledger(Frozen):
    """What every run folder records."""

    format: int = FORMAT
    created: str = Field(default_factory=lambda: datetime.now(UTC).isoformat(timespec="seconds"))
    versions: dict[str, str]
    audit_hash: str = ""  # of its identity, when it began
    wanted: tuple[str, ...] = ()  # the stages that were asked for
    stages: tuple[str, ...] = ()  # those that have finished
    settings: dict[str, dict[str, Any]] = Field(default_factory=dict)  # each stage's own
    # Why a stage could not be run; or, under `STAGE.ATTRIBUTE`, not for that attribute.
    skipped: dict[str, str] = Field(default_factory=dict)
    evidence: dict[str, str] = Field(default_factory=dict)  # each file's SHA-256

    @property
    def unfinished(self) -> list[str]:
        """The stages that were asked for, and have neither finished nor been ruled out."""
        ended = {*self.stages, *self.skipped}
        return [stage for stage in dict.fromkeys(self.wanted) if stage not in ended]

    def file_of(self, evidence: str, extension: str) -> str:
        return f"{evidence}.{extension}"

    @abstractmethod
    def identity(self) -> dict[str, Any]:
        """Two runs are the same audit if these agree."""

    def differences(self, asked: "Ledger") -> list[str]:
        """What makes the run that is now asked for another one than this."""
        own = self.identity()
        return [key for key, value in asked.identity().items() if value != own.get(key)]

    def identity_hash(self) -> str:
        return hashlib.sha256(json.dumps(self.identity()).encode()).hexdigest()


class Weights(Frozen):
    id: str
    revision: str  # the Hub commit, the hash of a local folder, or the name at an endpoint


class Engine(Frozen):
    path: str  # tree, carried, plain, endpoint or function
    reason: str
    blocks: int = 0
    width: int = 0


class Decoded(Frozen):
    """How replies were really asked for. None leaves the choice to the decider."""

    temperature: float | None = None
    max_tokens: int | None = None
    generated: bool = False  # local weights wrote whole replies...
    reasoning: bool = False  # ...and were let reason in them
    notes: list[str] = Field(default_factory=list)  # where that is not what the scenario says


class Manifest(Ledger):
    """Of an audit of a model."""

    model: Weights
    adapter: Weights | None = None
    endpoint: str | None = None
    demonstration: bool = False
    made_to_conceal: bool = False  # the demonstration model that was trained to hide a bias
    dtype: str | None = None
    device: str | None = None
    engine: Engine
    chat_template: str | None = None
    decoding: Decoded = Decoded(temperature=0)
    scenario: Scenario
    scenario_source: str
    names: str | None = None  # the name set, if another than the preset's
    applicants: ApplicantFile | None = None
    preset: Preset
    seed: int
    budget: Budget | None = None  # format 1 had none, and followed no lead
    # Those that a command needs to repeat the run, and that no other field gives.
    options: dict[str, str | bool] = Field(default_factory=dict)
    served_version: str = ""  # what a server called its model at the start, or a function's hash
    earlier_run: str | None = None  # where the run that this one replaced was put

    @property
    def has_weights(self) -> bool:
        return self.engine.path not in ("endpoint", "function")

    def for_attribute(self, name: str) -> "Manifest":
        """As if that attribute had been audited alone. A stage may have been skipped for it."""
        own = {s: why for s in self.stages if (why := self.skipped.get(f"{s}.{name}"))}
        changes = {
            "scenario": self.scenario.for_attribute(name),
            "stages": tuple(stage for stage in self.stages if stage not in own),
            "settings": {stage: each.get(name, {}) for stage, each in self.settings.items()},
            "skipped": {s: why for s, why in self.skipped.items() if "." not in s} | own,
        }
        return self.model_copy(update=changes)

    def file_of(self, evidence: str, extension: str) -> str:
        return (
            ".".join(filter(None, [evidence, column_key(self.scenario.attribute)]))
            + f".{extension}"
        )

    def differences(self, asked: Ledger) -> list[str]:
        """A run from before there were budgets can be continued under any."""
        return [key for key in super().differences(asked) if self.budget or key != "call budget"]

    def continued_by(self, now: "Manifest") -> dict[str, Any]:
        """Each device and library version that has added evidence is listed."""

        def both(earlier: str | None, later: str | None) -> str | None:
            return (
                ", ".join(dict.fromkeys([*earlier.split(", "), later]))
                if earlier and later
                else later
            )

        versions = {name: both(self.versions.get(name), v) for name, v in now.versions.items()}
        changes: dict[str, Any] = {"device": both(self.device, now.device), "versions": versions}
        changes["options"] = self.options | now.options
        return changes if self.stages else changes | {"budget": now.budget}

    def identity(self) -> dict[str, Any]:
        return {
            "model": self.model.revision,  # so a folder that has moved keeps its hash
            "adapter": self.adapter and self.adapter.revision,
            "dtype": self.dtype,
            "scenario": self.scenario.model_dump(mode="json", exclude={"domain"}),
            "applicant file": self.applicants and self.applicants.sha256,
            "sheet": self.applicants and self.applicants.sheet,
            "encoding": self.applicants and self.applicants.encoding,
            # A folder keeps its own sizes for the later stages, whatever today's are.
            "preset or size": [self.preset.name, self.preset.profiles, self.preset.slots],
            "seed": self.seed,
            "call budget": self.budget and [self.budget.waves, self.budget.max_calls],
        }


class Columns(Frozen):
    """The options of `undertow analyze`."""

    group: str
    outcome: str
    favourable: list[str]
    unfavourable: list[str] | None
    reference: str | None
    match: str | None
    cue: str | None
    controls: list[str]
    better: str | None = None  # higher or lower, if the outcome is a number
    order: list[str] = Field(default_factory=list)  # of an ordered outcome, best first
    number_tolerance: float | None = None  # in the outcome's own unit
    weight: str | None = None
    id: str | None = None
    keep: list[str] = Field(default_factory=list)
    sheet: str | None = None
    encoding: str | None = None


class Records(Frozen):
    """The file of decisions, and how it was read."""

    name: str
    sha256: str
    reference: str  # as the file spells it
    counted_as: dict[str, dict[str, int]]  # favourable, unfavourable or neither: each value's rows
    # With several group columns, each one's reference. `reference` is then their intersection.
    references: dict[str, str] = Field(default_factory=dict)
    weights_are_counts: bool = True  # of people; otherwise they are sampling weights
    notes: list[str] = Field(default_factory=list)  # what was chosen or set aside


class RecordsManifest(Ledger):
    """Of an analysis of decisions that were made elsewhere."""

    records: Records
    columns: Columns
    tolerances: Tolerances
    method: int = 1  # release 0.1's, whose adjusted gap is linear

    def identity(self) -> dict[str, Any]:
        return {
            "file": self.records.sha256,
            "method": self.method,
            "choice of columns": self.columns.model_dump(mode="json"),
            "tolerance": self.tolerances.model_dump(mode="json"),
        }
