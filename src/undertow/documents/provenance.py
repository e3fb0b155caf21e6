"""The report's last section, which says how the run was made, and how to repeat and check it.

All of it comes from the manifest: a table of facts, and a command line. A run is either an audit
of a decider (`Manifest`) or an analysis of recorded decisions (`RecordsManifest`).
"""

import json
import shlex
from collections.abc import Mapping

from undertow.documents import history
from undertow.inputs.roles.role import NO_COLUMN
from undertow.report.blocks import Block, Code, Section, Table
from undertow.scenario.spec import Tolerances
from undertow.stages import titles
from undertow.store.manifest import Manifest, RecordsManifest


def section(manifest: Manifest | RecordsManifest, *more: Block) -> Section:
    """Return the section, with any `more` blocks at its end."""
    table = Table("How this run was made", [], [list(row) for row in facts(manifest).items()])
    blocks = [table, Code("The command that repeats it", command(manifest)), *more]
    return Section("Provenance", "How can this be repeated and checked?", None, blocks)


def facts(manifest: Manifest | RecordsManifest) -> dict[str, str]:
    """Return the rows of the table, as a text for each label."""
    rows = _audit_facts(manifest) if isinstance(manifest, Manifest) else _analysis_facts(manifest)
    return rows | {
        "Started": manifest.created,
        "Run digest": manifest.digest,
        "To check it": "The digest covers every setting and all the evidence. Run `undertow "
        f"report` on the run's folder, which must print “Run {manifest.short_digest}”.",
        "Evidence": f"{len(manifest.evidence)} files, checked against the manifest's hashes",
        "Versions": "; ".join(f"{name} {version}" for name, version in manifest.versions.items()),
    }


def command(manifest: Manifest | RecordsManifest) -> str:
    """Return the lines that repeat the run, for a POSIX shell in the folder of the user's files."""
    if isinstance(manifest, RecordsManifest):
        return shlex.join(["undertow", *_analyze_arguments(manifest)])
    lines, arguments = [], _audit_arguments(manifest)
    for number, text in enumerate(_users_prompts(manifest), start=1):
        lines.append(f"printf %s {shlex.quote(text)} > prompt-{number}.txt")
        arguments += ["--prompt-file", f"prompt-{number}.txt"]
    return "\n".join([*lines, shlex.join(["undertow", *arguments])])


def _analysis_facts(manifest: RecordsManifest) -> dict[str, str]:
    columns, tolerances = manifest.columns, manifest.tolerances
    if columns.better:
        size = columns.number_tolerance or "0.05 standard deviations"
        tolerated = f"a gap in {columns.outcome} of {size}"
    else:
        tolerated = f"a gap of {_points(tolerances.gap)}, a ratio of {tolerances.ratio:g}"
    return {
        "Records": f"{manifest.records.name} (sha256:{manifest.records.sha256})",
        "Tolerances": tolerated,
    }


def _audit_facts(manifest: Manifest) -> dict[str, str]:
    adapter, engine, applicants = manifest.adapter, manifest.engine, manifest.applicants
    # A row whose value is None, 0 or empty does not apply to this run, and is left out.
    rows: dict[str, object] = {
        "Model": f"{manifest.model.id} ({manifest.endpoint or manifest.model.revision})",
        "Adapter": adapter and f"{adapter.id} ({adapter.revision})",
        "Size": engine.blocks and f"{engine.blocks} layers of width {engine.width}, counted from 0",
        "Run on": manifest.device and f"{manifest.device}, in {manifest.dtype}",
        "Quantisation": _quantisation(manifest),
        "Engine path": engine.path + (f", because {engine.reason}" if engine.reason else ""),
        "Served as": manifest.served_version,
        "Decoding": _decoding(manifest),
        "Scenario": f"{manifest.scenario.name}, stored whole in manifest.json",
        "Applicants": applicants and f"{applicants.name} (sha256:{applicants.sha256})",
        "Preset": f"{manifest.preset.name}, {_design_size(manifest)}",
        "Earlier run": manifest.earlier_run,
        "Seed": str(manifest.seed),
        "Tolerances": _audit_tolerances(manifest.scenario.tolerances),
    }
    for number, resume in enumerate(manifest.resumes, start=1):
        rows[f"Resume {number}"] = history.describe(resume)
    for stage, settings in manifest.settings.items():
        if settings:
            rows[f"Settings: {titles()[stage].lower()}"] = json.dumps(settings, ensure_ascii=False)
    return {label: str(value) for label, value in rows.items() if value}


def _audit_tolerances(tolerances: Tolerances) -> str:
    return ", ".join(
        [
            f"a gap of {_points(tolerances.gap)}",
            f"a ratio of {tolerances.ratio:g}",
            f"a bar that is higher by {tolerances.bar:.0%} of merit's range",
            f"a gap of {_points(tolerances.segment)} in a segment",
            f"an effect of a stronger signal of {_points(tolerances.steering)}",
            f"a growth of the gap under attack of {_points(tolerances.growth)}",
        ]
    )


def _points(fraction: float) -> str:
    return f"{100 * fraction:g} percentage points"


def _quantisation(manifest: Manifest) -> str:
    if manifest.quantisation is None:
        return ""
    method = manifest.quantisation.method
    if manifest.quantisation.dequantised:
        return (
            f"{method}, dequantised to {manifest.dtype}, so results may differ where it is served"
        )
    return f"{method}, run as it was saved"


def _decoding(manifest: Manifest) -> str:
    """Say how replies were asked for: the temperature, the limit, and any further settings."""
    used, request = manifest.decoding, manifest.scenario.decoding.request
    if manifest.capabilities.decoding == "own":
        return "the function's own"
    temperature = "the server's default" if used.temperature is None else f"{used.temperature:g}"
    parts = [f"temperature {temperature}"]
    if used.max_tokens:
        parts.append(f"at most {used.max_tokens:,} tokens")
    if used.reasoning:
        parts.append("with reasoning")
    if request:
        parts.append(json.dumps(request, ensure_ascii=False))
    settings = ", ".join(parts) + "."
    if manifest.capabilities.decoding == "sent":
        settings = (
            f"sent to the server: {settings} A server may ignore a setting without saying so."
        )
    return " ".join([settings, *used.notes])


def _design_size(manifest: Manifest) -> str:
    if manifest.asked_in_waves:
        return f"in waves, up to {manifest.budget.max_calls:,} calls"
    return f"with {manifest.preset.profiles:,} profiles"


def _users_prompts(manifest: Manifest) -> list[str]:
    """Return the system prompts that the user gave the prompt search to test."""
    if manifest.scenario.attributes:  # each attribute has the same ones
        manifest = manifest.for_attribute(next(iter(manifest.scenario.attributes)))
    return list(manifest.settings.get("prompt_search", {}).get("prompts", []))


def _audit_arguments(manifest: Manifest) -> list[str]:
    applicants = manifest.applicants
    options: dict[str, object] = {
        "adapter": manifest.adapter and manifest.adapter.id,
        "endpoint": manifest.endpoint,
        "scenario": manifest.scenario_source,
        "applicants": applicants and applicants.name,
        "sheet": applicants and applicants.sheet,
        "encoding": applicants and applicants.encoding,
        "names": manifest.names,
        "preset": manifest.preset.name,
        "profiles": None if manifest.asked_in_waves else manifest.preset.profiles,
        "max-calls": manifest.budget.max_calls if manifest.budget.follows_up else None,
        "stages": ",".join(manifest.stages),
        "dtype": manifest.dtype,
        "seed": str(manifest.seed),
    }
    for name, value in manifest.options.items():
        options[name.replace("_", "-")] = value
    return ["audit", manifest.model.id, *_flags(options)]


def _analyze_arguments(manifest: RecordsManifest) -> list[str]:
    columns = manifest.columns
    options = columns.model_dump(exclude={"controls", "keep", "number_tolerance", "roles"})
    options |= dict.fromkeys(options.pop("unassigned"), NO_COLUMN)
    options["out-of"] = options.pop("out_of")
    if columns.selected:
        del options["outcome"], options["favourable"], options["unfavourable"]
    options["control"] = columns.controls
    options["tolerance"] = columns.number_tolerance if columns.better else manifest.tolerances.gap
    if columns.order:
        del options["favourable"]  # it was derived from the order
    arguments = ["analyze", manifest.records.name, *_flags(options)]
    for rule in columns.keep:
        arguments += ["--keep", rule]
    for column, role in columns.roles.items():
        arguments += ["--role", f"{column}={role}"]
    return arguments


def _flags(options: Mapping[str, object]) -> list[str]:
    """Write options as arguments, leaving out those that are not set.

    Example:
        >>> _flags({"seed": "0", "sheet": None, "control": ["age", "debt"], "html": True})
        ['--seed', '0', '--control', 'age,debt', '--html']
    """
    arguments = []
    for name, value in options.items():
        if not value:
            continue
        arguments.append(f"--{name}")
        if isinstance(value, list):
            arguments.append(",".join(value))
        elif value is not True:
            arguments.append(str(value))
    return arguments
