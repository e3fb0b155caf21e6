"""The document that compares runs."""

from collections.abc import Mapping
from dataclasses import astuple

import pandas as pd

from undertow.comparison import trend_section as trend
from undertow.comparison.findings import Comparison, Difference
from undertow.documents.provenance import facts
from undertow.report.blocks import (
    Badge,
    Block,
    Document,
    Line,
    Picture,
    Section,
    Table,
    in_points,
    in_units,
    number,
    p_value,
)
from undertow.report.charts import Axis, Chart, Intervals, Plot, Series, frame
from undertow.result import Analysis, Result
from undertow.stages import titles
from undertow.verdict import NOT_RUN

_FLIPS_SHOWN = 10
Results = Mapping[str, Result | Analysis]


def document(found: Comparison, results: Results) -> Document:
    runs = "; ".join(
        f"run {letter} is {result.path.resolve().name}" for letter, result in results.items()
    )
    lines = [
        Line(f"Run {d.run} against run A", None, " ".join(d.sentences()), "gaps")
        for d in found.differences
    ]
    sections = [
        Section("Verdicts", "What did each run find?", None, [_verdicts(results)]),
        Section("Gaps", "Did the gaps change?", None, _gaps(found, results)),
        Section("Flipped decisions", "Whose decision changed?", None, _flips(found)),
        Section("Layers", "Where does each model carry the group?", None, _layers(results)),
        Section("Provenance", "What was compared?", None, _provenance(found, results)),
    ]
    if found.trends:
        sections.insert(0, trend.section(found.trends))
    summary = f"{runs[0].upper()}{runs[1:]}. Each gap is a group's rate minus its reference's."
    return Document(
        "Undertow comparison", f"{len(results)} runs side by side", summary, lines, sections
    )


def _verdicts(results: Results) -> Table:
    verdicts, has_room = [result.verdicts for result in results.values()], len(results) <= 2
    stages = [
        s
        for s in titles()
        if all(s in v for v in verdicts) and any(v[s] != NOT_RUN for v in verdicts)
    ]
    rows: list[list[str | Badge]] = [
        [titles()[s], *(Badge(v[s].verdict, v[s].reason if has_room else "") for v in verdicts)]
        for s in stages
    ]
    return Table("Verdicts by stage", ["", *(f"Run {letter}" for letter in results)], rows)


def _gaps(found: Comparison, results: Results) -> list[Block]:
    gaps = {
        f"Run {letter}": {gap.group: gap.estimate for gap in result.behaviour.contrasts}
        for letter, result in results.items()
        if next(iter(result.behaviour.outcomes.values())).better is None
    }
    caption = (
        "Each line is a 95% interval. Paired runs share their applicants, so a change can be "
        "clear even where two lines overlap: read it from the table."
    )
    blocks: list[Block] = []
    if gaps:  # a first outcome that is a number has no rate to draw
        chart = Intervals(gaps, "Gap from the reference").chart()
        blocks.append(Picture("gaps", "The gaps in each run", caption, chart))
    return blocks + list(map(_changes, found.differences))


def _changes(difference: Difference) -> Table:
    rows = [
        [
            c.group,
            c.label,
            *(
                in_points(e) if c.is_share else in_units(e, 3)
                for e in (c.before, c.after, c.change)
            ),
            p_value(c.p),
            in_units(c.margin_change),
        ]
        for c in difference.gaps
    ]
    header = [
        "Group",
        "Outcome",
        "Run A",
        f"Run {difference.run}",
        "Change",
        "p",
        "Change in logits",
    ]
    kind = "Paired" if difference.paired else "Unpaired"
    note = (
        "In percentage points, or in a number's own unit, with 95% intervals. If the runs are "
        "paired, all three figures are among the pairs that both decided. p is corrected across "
        "the rows."
    )
    return Table(f"{kind} change from run A to run {difference.run}", header, rows, note)


def _flips(found: Comparison) -> list[Block]:
    blocks: list[Block] = []
    for difference in found.differences:
        letter = difference.run
        if not difference.paired:
            blocks.append(f"Run {letter} is unpaired, so no single decision can be followed.")
            continue
        counts = [[f.group, *(f"{count:,}" for count in astuple(f)[1:])] for f in difference.flips]
        header = ["Group", "Decisions", "Became favourable", "Became unfavourable"]
        header += ["Another unfavourable option", "Lost its decision", "Gained one"]
        blocks.append(Table(f"From run A to run {letter}", header, counts))
        rows = [
            [str(r.profile), r.group, r.cue, "Favourable" if r.favourable_after else "Unfavourable"]
            + [number(margin, "+.2f") for margin in (r.margin_before, r.margin_after)]
            for r in found.flipped[letter].head(_FLIPS_SHOWN).itertuples()
        ]
        header = ["Profile", "Group", "Cue", "Became", "Log-odds in A", f"Log-odds in {letter}"]
        blocks.append(Table("The flips that moved furthest", header, rows))
    return blocks


def _layers(results: Results) -> list[Block]:
    inside = [
        (letter, part)
        for letter, result in results.items()
        for part in (result.parts if isinstance(result, Result) else [])
        if part.representation
    ]
    if not inside:
        return ["No run has the representation stage, so there are no layer curves."]
    groups = dict.fromkeys(g for _, r in inside for g in r.manifest.scenario.compared)
    rows, depth = [], Axis("Relative depth", 0, 1.02)
    for group in groups:
        rho, auc, potency = [], [], []
        for letter, result in inside:
            if group not in result.manifest.scenario.compared:
                continue
            look = (f"Run {letter}", list(results).index(letter))
            blocks = result.manifest.engine.blocks
            layers = frame(result.representation.layers).query("group == @group")
            rho.append(Series((layers.layer + 1) / blocks, layers.rho, *look))
            auc.append(Series((layers.layer + 1) / blocks, layers.auc, *look))
            strongest = _strongest(result, group)
            potency.append(Series((strongest.index + 1) / blocks, strongest, *look))
        halves = Axis(low=-0.015, high=0.515, percent=True)
        rows.append(
            [
                Plot(f"{group}: ρ", rho, depth, Axis(low=0, percent=True)),
                Plot("AUC on held-out names", auc, depth, Axis(low=0, high=1.03), rule=0.5),
                Plot("Strongest last-token potency", potency, depth, halves),
            ]
        )
    caption = (
        "Depth runs from the input at 0 to the last block at 1, so models of any size line up. ρ "
        "is the group difference relative to the residual. Potency is the most decisions that the "
        "group direction moved at that layer on the map, unconfirmed."
    )
    return [Picture("layers", "Layer curves on relative depth", caption, Chart(rows, 150))]


def _strongest(result: Result, group: str) -> pd.Series:
    cells = result.steering.map if result.steering else []
    own = [cell for cell in cells if cell.group == group and cell.tokens == "last" and cell.valid]
    return (
        pd.Series([abs(c.odd) for c in own], [c.layer for c in own], float).groupby(level=0).max()
    )


def _provenance(found: Comparison, results: Results) -> list[Block]:
    known = [facts(result) for result in results.values()]
    labels = dict.fromkeys(label for own in known for label in own)
    rows = [[label, *(own.get(label, "–") for own in known)] for label in labels]
    differences = [
        f"Run {d.run} differs from run A in: {', '.join(d.differs_in) or 'nothing'}."
        for d in found.differences
    ]
    return [
        *differences,
        Table("How each run was made", ["", *(f"Run {k}" for k in results)], rows),
    ]
