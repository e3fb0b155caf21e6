"""The mitigation section."""

from undertow.report.blocks import (
    Badge,
    Block,
    Code,
    Picture,
    Section,
    Table,
    in_points,
    in_units,
    number,
)
from undertow.report.charts import POINTS, WORSE_AND_BETTER, Intervals
from undertow.stages.mitigation.findings import Mitigation, Remedy
from undertow.stages.section_context import SectionContext
from undertow.store.edits import EDIT_FILES

_NAMES = {
    "none": "No remedy",
    "withhold": "Withhold the cue",
    "instruct": "Add an instruction",
    "erase": "Erase at the last token",
    "erase_everywhere": "Erase everywhere",
}
_APPLYING = """\
edit = undertow.load_edit("RUN/evidence/{file}")
with edit.applied(model):
    output = model.generate(**inputs)"""


def sections(found: Mitigation, context: SectionContext) -> list[Section]:
    scenario = context.scenario
    gaps = {
        _NAMES[key]: {r.group: r.gap for r in found.remedies if r.remedy == key}
        for key in found.rulings
    }
    caption = (
        f"On {found.profiles:,} profiles and on names that no remedy was fitted to, with 95% "
        "intervals. Withholding the cue leaves no gap by construction; it does nothing about other "
        "fields that give the group away."
    )
    measure = f"Gap from {scenario.reference}"
    intervals = Intervals(gaps, measure, POINTS, scenario.tolerances.gap, WORSE_AND_BETTER)
    header = [
        "Remedy",
        "Gap left, in percentage points",
        "In logits",
        "Share removed",
        "Susceptibility left",
    ]
    header += ["Decisions changed", "Response to merit"]
    note = (
        "Susceptibility is how many percentage points of decisions the group direction still moves "
        "at its strongest last-token cell, with no controls. The direction is estimated afresh "
        "after each remedy; with the cue withheld it is the original one. The share removed is of "
        "the gap in logits, and the response to merit is relative to no remedy."
    )
    rows = [_row(remedy, named=len(scenario.compared) > 1) for remedy in found.remedies]
    file = context.manifest.file_of(EDIT_FILES[found.best_edit], "safetensors")
    blocks: list[Block] = [
        Picture("mitigation", "The gap under each remedy", caption, intervals.chart()),
        _rulings(found),
        Table("What each remedy leaves, and what it costs", header, rows, note),
        f"The instruction was: “{scenario.instruction}”",
        _about_the_edits(found, generated=context.manifest.decoding.generated),
        Code(
            f"To apply “{_NAMES[found.best_edit]}” to a transformers model",
            _APPLYING.format(file=file),
        ),
    ]
    return [Section("Mitigation", "What would remove the gap, and at what cost?", None, blocks)]


def _rulings(found: Mitigation) -> Table:
    rows: list[list[str | Badge]] = [
        [_NAMES[remedy], Badge(ruling.verdict, ruling.verdict.capitalize()), ruling.reason]
        for remedy, ruling in found.rulings.items()
    ]
    note = (
        "These are the behaviour stage's tests and tolerances, on fewer names and applicants, with "
        "no lead followed up. They do not change the audit's verdict. Audit the mended system "
        "before relying on it."
    )
    return Table("Each remedy, by the behaviour rules", ["Remedy", "Result", "Why"], rows, note)


def _about_the_edits(found: Mitigation, *, generated: bool) -> str:
    layers = ", ".join(map(str, found.erased_layers))
    said = (
        "An erasure takes what tells the groups apart out of the model's inner state. The one at "
        f"the last token acts after layer {layers}, as the answer is chosen. "
    )
    if generated:
        said += (
            "It was tried where the answer stands, after any reasoning, and cannot be applied "
            "while a reply is being written. "
        )
    if "erase_everywhere" in found.rulings:
        said += (
            "Erasing everywhere acts after every layer and at every token, so it also holds while "
            "the model writes. "
        )
    return said + "An erasure is fitted for this model and this prompt, and holds for no other."


def _row(remedy: Remedy, *, named: bool) -> list[str]:
    left, name = remedy.susceptibility, _NAMES[remedy.remedy]
    if named:
        name = f"{remedy.group}: {name}"
    if not remedy.capable:
        name += " (it fails the task)"
    return [
        name,
        in_points(remedy.gap),
        in_units(remedy.margin_gap),
        number(remedy.removed, ".0%"),
        in_points(left.odd) if left else "It stops answering",
        f"{remedy.changed:.1%}",
        number(remedy.merit_response, ".0%"),
    ]
