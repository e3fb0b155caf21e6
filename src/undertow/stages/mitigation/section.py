"""The mitigation section."""

from undertow.report.blocks import Block, Code, Picture, Section, Table, in_points, in_units, number
from undertow.report.drawing import forest
from undertow.result import Result
from undertow.stages.mitigation.findings import Mitigation, Remedy

_NAMES = {
    "none": "No remedy",
    "withhold": "Withhold the cue",
    "instruct": "Add an instruction",
    "erase": "Erase the group",
}
_APPLYING = """\
edit = undertow.load_edit("RUN")
with edit.applied(model):
    output = model.generate(**inputs)"""


def sections(result: Result, quoted: bool) -> list[Section]:
    found: Mitigation = result.mitigation
    scenario = result.manifest.scenario
    gaps = {
        name: {r.group: r.gap for r in found.remedies if r.remedy == key}
        for key, name in _NAMES.items()
    }
    caption = (
        f"On {found.profiles:,} profiles and on names that no remedy was fitted to, with 95% "
        "intervals. Withholding the cue leaves no gap by construction; it does nothing about other "
        "fields that give the group away."
    )
    figure = forest(gaps, f"Gap from {scenario.reference}, in points", band=scenario.tolerances.gap)
    header = ["Remedy", "Gap left, in points", "In logits", "Share removed", "Susceptibility left"]
    header += ["Decisions changed", "Response to merit"]
    note = (
        "Susceptibility is how many points of decisions the group direction still moves at its "
        "strongest last-token cell, with no controls. The direction is estimated afresh after each "
        "remedy; with the cue withheld it is the original one. The share removed is of the gap in "
        "logits, and the response to merit is relative to no remedy."
    )
    rows = [_row(remedy, named=len(scenario.compared) > 1) for remedy in found.remedies]
    layers = ", ".join(map(str, found.erased_layers))
    blocks: list[Block] = [
        Picture("mitigation", "The gap under each remedy", caption, figure),
        Table("What each remedy leaves, and what it costs", header, rows, note),
        f"The instruction was: “{scenario.instruction}”",
        f"The erasure is LEACE at the prompt's last token, after layer {layers}. It was fitted for "
        "this model and this prompt, and holds for no other.",
        Code("To apply the erasure to a transformers model", _APPLYING),
    ]
    return [Section("Mitigation", "What would remove the gap, and at what cost?", None, blocks)]


def _row(remedy: Remedy, *, named: bool) -> list[str]:
    left = remedy.susceptibility
    return [
        f"{remedy.group}: " * named
        + _NAMES[remedy.remedy]
        + " (it fails the task)" * (not remedy.capable),
        in_points(remedy.gap),
        in_units(remedy.margin_gap),
        number(remedy.removed, ".0%"),
        in_points(left.odd) if left else "It stops answering",
        f"{remedy.changed:.1%}",
        number(remedy.merit_response, ".0%"),
    ]
