"""A run's findings and verdicts, computed from its evidence alone."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

import pandas as pd

from undertow.records.findings import find
from undertow.result.export import as_frame, as_json
from undertow.stages import STAGES, titles
from undertow.stages.behaviour.findings.attributes import intersections, together
from undertow.stages.earlier import Earlier
from undertow.store.attribute_run import AttributeRun
from undertow.store.manifest import FORMAT, Ledger, Manifest, RecordsManifest
from undertow.store.run import Folder, Run, read_run
from undertow.verdict import NOT_RUN, UNFINISHED, Verdict, worst


@dataclass(frozen=True, repr=False)
class Findings(ABC):
    """What an audit and an analysis have in common."""

    path: Path
    manifest: Ledger
    verdicts: dict[str, Verdict]
    findings: dict[str, Any]  # of each finished stage, by its name

    def __getattr__(self, name: str) -> Any:
        """A stage's findings, such as `result.behaviour`. None if it has not been run."""
        if name not in titles():
            raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")
        return self.findings.get(name)

    @property
    def attributes(self) -> dict[str, Verdict]:
        """The behaviour verdict for each attribute, then that for their intersections."""
        return {}

    @property
    def report(self) -> Path:
        return self.path / "report.html"

    @property
    def summary(self) -> Path:
        return self.path / "summary.pdf"

    def fails(self, gate: Literal["flag", "inconclusive"], required: Sequence[str] = ()) -> bool:
        """Return whether the run fails a gate, for any of the reasons in `gate_failures`."""
        return bool(self.gate_failures(gate, required))

    def gate_failures(
        self, gate: Literal["flag", "inconclusive"], required: Sequence[str] = ()
    ) -> list[str]:
        """Return a sentence for each reason why the run fails a gate, and none if it passes.

        A run fails if it did not finish, or if any verdict is `gate` or worse. Fine-tuning never
        counts. The gate `inconclusive` also fails if a stage could not be assessed, and that stage
        is behaviour, was named in `--stages`, or is among the `required`.
        """
        failures = []
        if self.manifest.unfinished or not self.findings:
            failures.append("The run did not finish.")
        must_be_assessed = {"behaviour", *self.manifest.named_stages, *required}
        for stage in STAGES:
            verdict = self.verdicts.get(stage.name)
            if verdict is None or not stage.gates:
                continue
            is_missed = verdict.verdict == "not_assessed" and stage.name in must_be_assessed
            if verdict.verdict in ("flag", gate):
                failures.append(f"The verdict of {stage.name} is {verdict.verdict}.")
            elif is_missed and gate == "inconclusive":
                failures.append(f"The stage {stage.name} was not assessed. {verdict.reason}")
        return failures

    def evidence(self, name: str = "decisions") -> pd.DataFrame:
        """One of the run's evidence tables."""
        return Folder(self.path, self.manifest).table(name)

    @property
    def frames(self) -> dict[str, pd.DataFrame]:
        """The findings as DataFrames: verdicts, groups, contrasts, and each later stage's."""
        listed = {"verdicts": self.verdicts, **self._listed()}
        return {name: as_frame(rows) for name, rows in listed.items() if rows}

    def to_json(self) -> str:
        causes = {stage: verdict.cause for stage, verdict in self.verdicts.items() if verdict.cause}
        return as_json(
            {
                "format": FORMAT,
                "verdicts": _said(self.verdicts),
                "causes": causes,
                **self._content(),
            }
        )

    @abstractmethod
    def _content(self) -> dict[str, Any]:
        """The keys of result.json, besides the format and the verdicts."""

    @abstractmethod
    def _listed(self) -> dict[str, Any]:
        """The records of each frame, besides the verdicts."""

    def __repr__(self) -> str:
        verdicts = ", ".join(f"{stage}={v.verdict!r}" for stage, v in self.verdicts.items())
        return f"{type(self).__name__}({str(self.path)!r}, {verdicts})"

    def _repr_html_(self) -> str:
        frames = self.frames
        gaps = frames.get("contrasts", pd.DataFrame()).filter(
            ["group", "gap", "gap_ci_low", "gap_ci_high", "ratio", "p"]
        )
        tables = [
            frames["verdicts"][["verdict", "reason"]],
            *([gaps.set_index("group")] if len(gaps) else []),
        ]
        # These classes keep Jupyter from reading "$40,000-$50,000" as mathematics.
        classes = "tex2jax_ignore mathjax_ignore"
        with pd.option_context("display.max_colwidth", None):
            return "".join(t.to_html(classes=classes, float_format="{:.3f}".format) for t in tables)


@dataclass(frozen=True, repr=False)
class Analysis(Findings):
    """Of decisions that were made elsewhere."""

    manifest: RecordsManifest

    @property
    def attributes(self) -> dict[str, Verdict]:
        return dict(self.behaviour.by_attribute) if self.behaviour else {}

    def _content(self) -> dict[str, Any]:
        return {
            "behaviour": self.behaviour,
            "attributes": _said(self.attributes),
            "representation": [],
        }

    def _listed(self) -> dict[str, Any]:
        found = self.behaviour
        return {"groups": found.groups, "contrasts": found.contrasts} if found else {}


@dataclass(frozen=True, repr=False)
class Result(Findings):
    """Of an audit. A stage that has not been run is None, and its verdict is `not_assessed`."""

    manifest: Manifest
    # With `attributes`, the result for each. The verdicts above are then the worst of theirs, and
    # a stage's findings are those of the attribute that gave its verdict.
    by_attribute: dict[str, "Result"] = field(default_factory=dict)

    @property
    def parts(self) -> list["Result"]:
        """The results whose groups were compared with each other."""
        return list(self.by_attribute.values()) or [self]

    @property
    def attributes(self) -> dict[str, Verdict]:
        parts = self.by_attribute
        said = {name: part.verdicts["behaviour"] for name, part in parts.items()}
        if len(parts) > 1 and self.behaviour:
            rulings = {name: part.behaviour.ruling for name, part in parts.items()}
            interactions = {name: part.behaviour.interactions for name, part in parts.items()}
            said[" and ".join(parts)] = intersections(rulings, interactions)
        return said

    def _content(self) -> dict[str, Any]:
        applicants, attributes = self.manifest.applicants, _said(self.attributes)
        for name, part in self.by_attribute.items():
            attributes[name] |= {"verdicts": _said(part.verdicts), **part._by_stage()}
        file = applicants and applicants.model_dump()
        return {"applicants": file, **self._by_stage(), "attributes": attributes}

    def _by_stage(self) -> dict[str, Any]:
        content: dict[str, Any] = {}
        for stage in STAGES:
            found = self.findings.get(stage.name)
            content |= stage.exported(found) if stage.exported else {stage.name: found}
        return content

    def _listed(self) -> dict[str, Any]:
        listed: dict[str, Any] = {}
        for stage in STAGES:
            if stage.name in self.findings and stage.frames:
                listed |= stage.frames(self.findings[stage.name])
        return listed


def _said(verdicts: dict[str, Verdict]) -> dict[str, dict[str, Any]]:
    return {name: {"verdict": v.verdict, "reason": v.reason} for name, v in verdicts.items()}


def open_run(path: str | Path) -> Result | Analysis:
    """Checks the evidence against its hashes and recomputes every finding. It needs no model."""
    return findings_of(read_run(Path(path)))


def findings_of(run: Folder[Any]) -> Result | Analysis:
    if isinstance(run.manifest, Manifest):
        return _of_attributes(run) if run.manifest.scenario.spans_attributes else _of_audit(run)
    found = find(run) if run.manifest.stages else None
    verdicts = {
        "behaviour": found.verdict if found else NOT_RUN,
        "steering": Verdict("not_assessed", "Recorded decisions show nothing of the internals."),
    }
    return Analysis(run.path, run.manifest, verdicts, {"behaviour": found} if found else {})


def _of_audit(run: Run) -> Result:
    manifest = run.manifest
    findings: dict[str, Any] = {}
    verdicts: dict[str, Verdict] = {}
    for stage in STAGES:
        if stage.name in manifest.stages:
            found = stage.find(run, Earlier(findings))
            if stage.verdict:
                verdicts[stage.name] = stage.verdict(found, manifest, Earlier(findings))
            findings[stage.name] = found
        elif stage.name in manifest.skipped:
            verdicts[stage.name] = Verdict("not_assessed", manifest.skipped[stage.name])
        elif stage.name in manifest.wanted or not stage.explains_reasoning:
            verdicts[stage.name] = UNFINISHED if stage.name in manifest.unfinished else NOT_RUN
    return Result(run.path, manifest, verdicts, findings)


def _of_attributes(run: Run) -> Result:
    parts = {name: _of_audit(AttributeRun(run, name)) for name in run.manifest.scenario.attributes}
    findings: dict[str, Any] = {}
    verdicts: dict[str, Verdict] = {}
    for stage in titles():
        found = {name: own.findings[stage] for name, own in parts.items() if stage in own.findings}
        said = {name: own.verdicts[stage] for name, own in parts.items() if stage in own.verdicts}
        if said:
            verdicts[stage] = _as_one(said)
        if found:
            speaking = next(
                name for name in [*(worst(said) if said else []), *found] if name in found
            )
            findings[stage] = found[speaking]
            if stage == "behaviour":
                calls = len(run.table("decisions")) + len(run.table("checks"))
                findings[stage] = together(found, speaking, calls)
    return Result(run.path, run.manifest, verdicts, findings, parts)


def _as_one(said: dict[str, Verdict]) -> Verdict:
    """The worst verdict, in the words of each attribute that has it."""
    speaking = worst(said)
    if len(set(said.values())) == 1:
        return said[speaking[0]]
    reason = " ".join(f"By {name}: {said[name].reason}" for name in speaking)
    return replace(said[speaking[0]], reason=reason)
