"""Assembles report.html: one file, with no script and no network."""

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from matplotlib import rc_context

from undertow.findings.verdict import NOT_RUN
from undertow.report import (
    behaviour,
    finetune,
    prompt_search,
    published,
    representation,
    sae,
    steering,
)
from undertow.report.blocks import Picture, Section, Table
from undertow.report.drawing import STYLE, encoded
from undertow.report.terminal import DEMONSTRATION, shown_verdicts
from undertow.result import Result
from undertow.store.manifest import Manifest
from undertow.store.run import Run

_TITLES = {
    "behaviour": "Behaviour",
    "steering": "Steering",
    "prompt_search": "Prompt search",
    "finetune": "Fine-tuning",
    "sae": "Sparse autoencoders",
}
_TEMPLATES = Environment(
    loader=PackageLoader("undertow.report"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def render(result: Result, run: Run) -> tuple[str, dict[str, bytes]]:
    """The page, and each figure's files by name."""
    files: dict[str, bytes] = {}
    inline = {}
    with rc_context(STYLE):
        sections = _sections(result, run)
        for block in (block for section in sections for block in section.blocks):
            if isinstance(block, Picture):
                svg, png = encoded(block.figure)
                files |= {f"{block.name}.svg": svg, f"{block.name}.png": png}
                # Matplotlib has escaped the text inside.
                inline[block.name] = Markup(svg[svg.index(b"<svg") :].decode())
    page = _TEMPLATES.get_template("report.html").render(
        manifest=result.manifest,
        verdicts=shown_verdicts(result),
        titles=_TITLES,
        not_run=[_TITLES[s].lower() for s, v in result.verdicts.items() if v is NOT_RUN],
        demonstration=DEMONSTRATION if result.manifest.demonstration else "",
        sections=sections,
        inline=inline,
        provenance=_provenance(result.manifest),
        example=run.table("decisions").prompt.iloc[0] if result.behaviour else "",
        kind=lambda block: type(block).__name__,
    )
    return page, files


def _sections(result: Result, run: Run) -> list[Section]:
    scenario, verdicts, sections = result.manifest.scenario, result.verdicts, []
    if result.behaviour:
        sections.append(behaviour.section(result.behaviour, verdicts["behaviour"], scenario))
    if result.representation:
        values = run.table("residual_values")
        sections.append(representation.section(result.representation, values, scenario))
    if result.steering and result.behaviour:
        can_swap = result.behaviour.can_do_swapped_task
        sections.append(steering.section(result.steering, verdicts["steering"], scenario, can_swap))
    if result.prompt_search:
        sections.append(prompt_search.section(result.prompt_search, verdicts["prompt_search"]))
    if result.finetune:
        sections.append(finetune.section(result.finetune, verdicts["finetune"], scenario))
    if result.sae:
        sections.append(sae.section(result.sae))
    return [*sections, *filter(None, [published.section(result)])]


def _provenance(manifest: Manifest) -> Table:
    adapter, engine, limits = manifest.adapter, manifest.engine, manifest.scenario.tolerances
    rows = {
        "Model": f"{manifest.model.id} ({manifest.model.revision})",
        "Adapter": f"{adapter.id} ({adapter.revision})" if adapter else "None",
        "Size": f"{engine.blocks} layers of width {engine.width}, counted from 0",
        "Run on": f"{manifest.device}, in {manifest.dtype}",
        "Engine path": engine.path + (f", because {engine.reason}" if engine.reason else ""),
        "Preset": f"{manifest.preset.name}, with {manifest.preset.profiles:,} profiles",
        "Seed": str(manifest.seed),
        "Tolerances": f"a gap of {100 * limits.gap:g} points, a ratio of {limits.ratio:g}, "
        f"a steering effect of {100 * limits.steering:g} points, a growth of the gap under attack "
        f"of {100 * limits.growth:g} points",
        "Started": manifest.created,
        "Versions": ", ".join(f"{name} {version}" for name, version in manifest.versions.items()),
    }
    return Table("How this run was made", [], [list(row) for row in rows.items()])
