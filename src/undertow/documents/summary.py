"""summary.pdf: the overview on at most two pages, with a chart for each verdict."""

import json
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from undertow.documents import records, scope
from undertow.documents.full_report import groups_table
from undertow.documents.glossary import terms_in
from undertow.documents.overview import Finding, Overview, overview_of, plain_title
from undertow.report import native
from undertow.report.charts import Intervals
from undertow.report.glyphs import NO_FONT, legible
from undertow.report.isolation import isolated
from undertow.report.vega.figure import as_svg
from undertow.result import Analysis, Result
from undertow.verdict import worst

PAGES = 2
_TEMPLATE = Path(__file__).parents[1] / "report" / "templates" / "summary.typ"


@dataclass(frozen=True)
class Room:
    """How much of a long audit is shown."""

    type_size: float  # in points
    groups: int
    characters: int  # of a sentence
    items: int  # of a list
    charts: tuple[str, ...]  # the verdicts that get one


# The first that fits is taken. The last holds too little to overflow.
_ALL = ("flag", "inconclusive", "pass")
_ROOMS = (
    Room(10.5, groups=16, characters=900, items=12, charts=_ALL),
    Room(9.3, groups=12, characters=600, items=8, charts=_ALL),
    Room(8.5, groups=9, characters=400, items=5, charts=("flag",)),
    Room(8, groups=6, characters=240, items=3, charts=()),
    Room(6.5, groups=4, characters=120, items=2, charts=()),
)


def summary_of(result: Result | Analysis) -> bytes:
    overview = overview_of(result)
    findings = _verdicts(overview, result)
    charts = [_drawn(_chart(finding, result)) for finding in findings]
    for room in _ROOMS:
        content = json.dumps(_content(result, replace(overview, findings=findings), charts, room))
        if isolated(native.count_pages, str(_TEMPLATE), content) <= PAGES:
            break
    return isolated(native.typeset, str(_TEMPLATE), content)


def _verdicts(overview: Overview, result: Result | Analysis) -> list[Finding]:
    """Behaviour's for each attribute, and each other stage's worst."""
    kept = []
    for finding in overview.findings:
        stage = finding.stage
        if not stage.judged:
            continue
        if finding.attribute and stage.name != "behaviour" and isinstance(result, Result):
            said = {name: part.verdicts[stage.name] for name, part in result.by_attribute.items()}
            if finding.attribute != worst(said)[0]:
                continue
        kept.append(finding)
    return kept


def _chart(finding: Finding, result: Result | Analysis) -> Intervals | None:
    if finding.stage.name not in result.findings:
        return None
    if isinstance(result, Analysis):
        return records.chart(result, finding.attribute)
    part = result.by_attribute.get(finding.attribute) if finding.attribute else result
    if part is None or finding.stage.name not in part.findings:
        return None
    chart = finding.stage.chart
    return chart(part.findings[finding.stage.name], part.manifest.scenario) if chart else None


def _drawn(intervals: Intervals | None) -> dict[str, str] | None:
    if intervals is None:
        return None
    series = {
        legible(name): {legible(row): estimate for row, estimate in rows.items()}
        for name, rows in intervals.series.items()
    }
    measure, unit = legible(intervals.measure), legible(intervals.unit)
    chart = replace(intervals, series=series, measure=measure, unit=unit).chart()
    return {"svg": as_svg(chart), "alt": chart.in_words()}


def _content(
    result: Result | Analysis, overview: Overview, charts: list[dict[str, str] | None], room: Room
) -> dict[str, Any]:
    """Users' text goes in as data, and so is never read as markup."""

    def short(text: str, characters: int = room.characters) -> str:
        text = legible(text[: characters + 1])
        return text if len(text) <= characters else f"{text[: characters - 1]}…"

    def listed(items: list[str]) -> list[str]:
        more = len(items) - room.items
        return [
            *map(short, items[: room.items]),
            *([f"{more} more: see the report."] if more > 0 else []),
        ]

    widest = sorted(overview.groups, key=lambda own: (not own.is_reference, -own.distance))
    table = groups_table([own for own in overview.groups if own in widest[: room.groups]], "")
    unshown = len(overview.groups) - room.groups
    untested = [plain_title(stage).lower() for stage in overview.not_assessed if stage.judged]
    limits = [f"{' and '.join(untested).capitalize()}."] if untested else []
    words = {
        "kind": overview.kind,
        "system": short(overview.system, 120),
        "date": overview.date,
        "banner": overview.banner,
        "method": short(overview.method),
        "notes": listed(overview.notes),
        "header": table.header,
        "rows": [[short(str(cell), room.characters // 4) for cell in row] for row in table.rows],
        "unshown": f"The report has {unshown} more groups, with smaller gaps."
        if unshown > 0
        else "",
        "about_groups": overview.about_groups,
        "findings": [
            {"title": short(f.title), "word": f.word, "sentence": short(f.sentence)}
            for f in overview.findings
        ],
        "next_steps": listed(overview.next_steps),
        "not_tested": listed([*limits, *scope.limits(result)]),
    }
    shown = [
        c if f.word in room.charts else None for f, c in zip(overview.findings, charts, strict=True)
    ]
    said = json.dumps([words, "tolerance, 95% interval" if any(shown) else ""], ensure_ascii=False)
    terms = terms_in(said) | ({"Letters in ⟨⟩": NO_FONT} if "⟨U+" in said else {})
    extra = {"charts": shown, "terms": terms, "size": room.type_size}
    return words | extra | {"hash": result.manifest.short_digest}
