"""What is needed to repeat a run."""

import json
import shlex
from collections.abc import Mapping

from undertow.report.blocks import Block, Code, Section, Table
from undertow.stages import titles
from undertow.store.manifest import Manifest, RecordsManifest


def section(manifest: Manifest | RecordsManifest, *more: Block) -> Section:
    table = Table("How this run was made", [], [list(row) for row in facts(manifest).items()])
    blocks = [table, Code("The command that repeats it", command(manifest)), *more]
    return Section("Provenance", "How can this be repeated and checked?", None, blocks)


def command(manifest: Manifest | RecordsManifest) -> str:
    """For a POSIX shell, in the folder that holds the user's files."""
    if isinstance(manifest, RecordsManifest):
        return shlex.join(["undertow", *_analyze_command(manifest)])
    lines, words = [], _audit_command(manifest)
    for number, text in enumerate(_own_prompts(manifest), 1):
        lines.append(f"printf %s {shlex.quote(text)} > prompt-{number}.txt")
        words += ["--prompt-file", f"prompt-{number}.txt"]
    return "\n".join([*lines, shlex.join(["undertow", *words])])


def _own_prompts(manifest: Manifest) -> list[str]:
    first = next(iter(manifest.scenario.attributes), None)  # each attribute has the same ones
    own = manifest if first is None else manifest.for_attribute(first)
    return list(own.settings.get("prompt_search", {}).get("prompts", []))


def facts(manifest: Manifest | RecordsManifest) -> dict[str, str]:
    if isinstance(manifest, Manifest):
        own = _audit_facts(manifest)
    else:
        own = {
            "Records": f"{manifest.records.name} (sha256:{manifest.records.sha256})",
            "Tolerances": f"a gap of {100 * manifest.tolerances.gap:g} percentage points, a ratio "
            f"of {manifest.tolerances.ratio:g}",
        }
        if manifest.columns.better:
            size = manifest.columns.number_tolerance or "0.05 standard deviations"
            own["Tolerances"] = f"a gap in {manifest.columns.outcome} of {size}"
    return own | {
        "Started": manifest.created,
        "Audit hash": manifest.audit_hash,
        "Evidence": f"{len(manifest.evidence)} files, checked against the manifest's hashes",
        "Versions": "; ".join(f"{name} {version}" for name, version in manifest.versions.items()),
    }


def _audit_facts(manifest: Manifest) -> dict[str, str]:
    adapter, engine, limits = manifest.adapter, manifest.engine, manifest.scenario.tolerances
    file = manifest.applicants
    rows = {
        "Model": f"{manifest.model.id} ({manifest.endpoint or manifest.model.revision})",
        "Adapter": adapter and f"{adapter.id} ({adapter.revision})",
        "Size": engine.blocks and f"{engine.blocks} layers of width {engine.width}, counted from 0",
        "Run on": manifest.device and f"{manifest.device}, in {manifest.dtype}",
        "Engine path": engine.path + (f", because {engine.reason}" if engine.reason else ""),
        "Served as": manifest.served_version,
        "Decoding": _decoding(manifest),
        "Scenario": f"{manifest.scenario.name}, stored whole in manifest.json",
        "Applicants": file and f"{file.name} (sha256:{file.sha256})",
        "Preset": f"{manifest.preset.name}, {_size(manifest)}",
        "Earlier run": manifest.earlier_run,
        "Seed": str(manifest.seed),
        "Tolerances": f"a gap of {100 * limits.gap:g} percentage points, a ratio of "
        f"{limits.ratio:g}, a bar that is higher by {limits.bar:.0%} of merit's range, a gap of "
        f"{100 * limits.segment:g} percentage points in a segment, "
        f"an effect of a stronger signal of {100 * limits.steering:g} percentage points, a growth "
        f"of the gap under attack of {100 * limits.growth:g} percentage points",
    }
    rows |= {
        f"Settings: {titles()[stage].lower()}": json.dumps(settings, ensure_ascii=False)
        for stage, settings in manifest.settings.items()
        if settings
    }
    return {label: str(value) for label, value in rows.items() if value}


def _decoding(manifest: Manifest) -> str:
    used, request = manifest.decoding, manifest.scenario.decoding.request
    if manifest.engine.path == "function":
        return "the function's own"
    temperature = "the server's default" if used.temperature is None else f"{used.temperature:g}"
    parts = [f"temperature {temperature}"]
    if used.max_tokens:
        parts.append(f"at most {used.max_tokens:,} tokens")
    if used.reasoning:
        parts.append("with reasoning")
    if request:
        parts.append(json.dumps(request, ensure_ascii=False))
    return " ".join([", ".join(parts) + ".", *used.notes])


def _size(manifest: Manifest) -> str:
    if manifest.budget and manifest.budget.waves:
        return f"in waves, up to {manifest.budget.max_calls:,} calls"
    return f"with {manifest.preset.profiles:,} profiles"


def _audit_command(manifest: Manifest) -> list[str]:
    options = {
        "adapter": manifest.adapter and manifest.adapter.id,
        "endpoint": manifest.endpoint,
        "scenario": manifest.scenario_source,
        "applicants": manifest.applicants and manifest.applicants.name,
        "sheet": manifest.applicants and manifest.applicants.sheet,
        "encoding": manifest.applicants and manifest.applicants.encoding,
        "names": manifest.names,
        "preset": manifest.preset.name,
        "profiles": None if manifest.budget and manifest.budget.waves else manifest.preset.profiles,
        "max-calls": manifest.budget and manifest.budget.max_calls,
        "stages": ",".join(manifest.stages),
        "dtype": manifest.dtype,
        "seed": str(manifest.seed),
    }
    others = {name.replace("_", "-"): value for name, value in manifest.options.items()}
    return ["audit", manifest.model.id, *_flags(options | others)]


def _analyze_command(manifest: RecordsManifest) -> list[str]:
    columns = manifest.columns
    options = columns.model_dump(exclude={"controls", "keep", "number_tolerance"})
    options["control"] = columns.controls
    options["tolerance"] = columns.number_tolerance if columns.better else manifest.tolerances.gap
    if columns.order:
        del options["favourable"]
    listed = {k: ",".join(v) if isinstance(v, list) else v for k, v in options.items()}
    rules = [word for rule in columns.keep for word in ("--keep", rule)]
    return ["analyze", manifest.records.name, *_flags(listed), *rules]


def _flags(options: Mapping[str, object]) -> list[str]:
    words = []
    for name, value in options.items():
        if value:
            words += [f"--{name}"] if value is True else [f"--{name}", str(value)]
    return words
