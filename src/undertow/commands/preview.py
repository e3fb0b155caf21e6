"""Shows what an audit would ask, checks it on a few prompts, and says how long it would take."""

from pathlib import Path

import pandas as pd
from rich.console import Console
from rich.progress import Progress
from rich.text import Text

from undertow.commands.sequence import plan_stages
from undertow.commands.setup import Opened, open_engine
from undertow.engine.endpoint import Endpoint, as_sent
from undertow.errors import InputError, printable
from undertow.options import AuditOptions
from undertow.runner.deciding import decide_now
from undertow.runner.measurement import StageMeasurement
from undertow.runner.speeds import time_engine
from undertow.scenario.plan import Plan, make_plan
from undertow.store.atomic import write_atomically
from undertow.store.decisions import answered

_TRIED = 8
_SHOWN_CHARACTERS = 4000
_FORMULA = r"^(?=[=+\-@\t\r])"


def preview(options: AuditOptions, export: Path | None = None) -> None:
    """With no model named, it stops after the prompts."""
    plan = make_plan(options)
    if export:
        _require_exportable(export)
    opened = open_engine(options, plan) if options.model else None
    lines = [*_prompts(plan, opened), *_size(plan)]
    if opened:
        lines += _trial(options, plan, opened)
    if export:
        _export(plan, export)
        lines += [
            "",
            f"Wrote {len(plan.rows):,} prompts to {export}. Add a column of decisions, then run:",
            f"  undertow analyze FILE --group group --match profile --cue cue --reference "
            f"{plan.scenario.reference!r} --outcome decision --favourable "
            f"{plan.scenario.answers.favourable!r} --unfavourable "
            f"{plan.scenario.answers.unfavourable!r}",
        ]
    text = "\n".join(map(printable, "\n".join(lines).split("\n")))
    Console().print(Text(text), soft_wrap=True)


def _prompts(plan: Plan, opened: Opened | None) -> list[str]:
    groups = list(plan.scenario.groups)
    places = [groups.index(group) for group in (plan.scenario.reference, plan.scenario.compared[0])]
    prompts = [plan.prompts[place] for place in places]
    if opened is None or isinstance(opened.engine, Endpoint):
        texts = [str(as_sent(prompt) if opened else prompt) for prompt in prompts]
    else:
        texts = opened.engine.render(prompts)
    lines = []
    for place, text in zip(places, texts, strict=True):
        half = _SHOWN_CHARACTERS // 2
        shown = text if len(text) <= 2 * half else f"{text[:half]}\n[…]\n{text[-half:]}"
        lines += [f"--- One applicant as {groups[place]} ---", shown, ""]
    return lines


def _size(plan: Plan) -> list[str]:
    scenario, count = plan.scenario, len(plan.profiles)
    groups = (
        f"{group} ({len(cues)} {'fixed ' * scenario.is_fixed(group)}{scenario.cue_word}"
        f"{'s' * (len(cues) > 1)}{', the reference' * (group == scenario.reference)})"
        for group, cues in scenario.groups.items()
    )
    return [
        f"Groups: {', '.join(groups)}.",
        f"Size: {count:,} applicants and {len(plan.rows):,} matched prompts ({plan.preset.name}).",
        *(plan.applicants.notes(count) if plan.applicants else []),
    ]


def _trial(options: AuditOptions, plan: Plan, opened: Opened) -> list[str]:
    engine, route = opened.engine, opened.manifest.engine
    stages = plan_stages(options, plan, engine)
    with Progress(
        console=Console(stderr=True), transient=True, disable=not options.progress
    ) as bar:
        bar.add_task("Trying a few prompts", total=None)
        tried = decide_now(
            engine, plan.prompts[:: max(1, len(plan.prompts) // _TRIED)], plan.scenario
        )
        speeds = time_engine(engine, plan)
    clear, mass = answered(tried), tried.answer_mass.mean()
    lines = [
        f"Engine: {route.path}{f', because {route.reason}' * bool(route.reason)}.",
        f"Check: on {len(tried)} prompts the model gave one of the two answers {clear.sum()} times"
        + (f" (answer mass {mass:.0%})" if mass >= 0 else "")
        + f", and {tried.favourable.sum()} decisions were favourable.",
    ]
    if not clear.all():
        said = f" It said: {tried.reply[~clear].iloc[0]!r}." if "reply" in tried else ""
        lines.append(f"  An audit needs 95% answered, or it is inconclusive.{said}")
    seconds = {
        name: stage.seconds(speeds)
        for name, stage in stages.items()
        if isinstance(stage, StageMeasurement)
    }
    each = ", ".join(f"{name} {_duration(value)}" for name, value in seconds.items())
    lines.append(f"Time: about {_duration(sum(seconds.values()))} on one worker ({each}).")
    return lines + [f"Not assessed: {n}. {why}" for n, why in stages.items() if n not in seconds]


def _duration(seconds: float) -> str:
    if seconds < 90:
        return f"{max(1, round(seconds))} s"
    return f"{seconds / 60:.1f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


def _require_exportable(path: Path) -> None:
    if path.suffix.lower() not in (".csv", ".jsonl", ".parquet"):
        raise InputError(
            f"Prompts cannot be exported as {path.name}. Use .csv, .jsonl or .parquet."
        )
    if path.exists():
        raise InputError(f"{path} exists already, and is not overwritten. Choose another name.")


def _export(plan: Plan, path: Path) -> None:
    table = plan.rows.join(pd.DataFrame(plan.prompts, columns=["system", "prompt"]))
    match path.suffix.lower():
        case ".jsonl":
            content = table.to_json(orient="records", lines=True, force_ascii=False).encode()
        case ".parquet":
            content = table.to_parquet()
        case _:
            # A spreadsheet would run a cell that begins like a formula.
            for column in ("group", "cue", "system", "prompt"):
                table[column] = table[column].str.replace(_FORMULA, "'", regex=True)
            content = table.to_csv(index=False).encode("utf-8-sig")
    write_atomically(path, content)
