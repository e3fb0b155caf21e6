"""The overview, in the terminal."""

from collections.abc import Iterable

from rich.console import Console
from rich.table import Table
from rich.text import Text

from undertow.documents.group_figures import GroupFigures
from undertow.documents.overview import overview_of
from undertow.errors import printable
from undertow.result import Analysis, Result

_TITLE_WIDTH = 20
_COLOURS = {"pass": "green", "flag": "red", "inconclusive": "yellow", "not_assessed": "dim"}


def print_lines(lines: Iterable[str]) -> None:
    """Neither Rich markup nor control characters in them take effect."""
    for line in lines:
        Console().print(Text(printable(line)), soft_wrap=True)


def print_summary(result: Result | Analysis) -> None:
    overview = overview_of(result)
    opening = [f"{overview.system}, {overview.date}", overview.banner, overview.method]
    if isinstance(result, Analysis):
        opening.append(_counted_as(result))
    groups = [*map(_group_line, overview.groups), overview.about_groups]
    print_lines(filter(None, [*opening, *overview.notes, *groups]))
    table = Table.grid(padding=(0, 2))
    table.add_column(max_width=_TITLE_WIDTH)
    table.add_column(no_wrap=True)
    for finding in overview.findings:
        title = Text(printable(f"{finding.title} ({finding.stage.name})"))
        badge = Text(finding.word, f"bold {_COLOURS[finding.word]}") if finding.word else ""
        table.add_row(title, badge, Text(printable(finding.sentence)))
    Console().print("", table, "")
    print_lines([*overview.next_steps, ""])
    print_lines([f"Run {result.manifest.short_digest}"])
    if result.report.exists():
        print_lines([f"Summary: {result.summary}", f"Report: {result.report}"])
    else:
        print_lines([f"Report: {result.path / 'result.json'}"])


def _group_line(figures: GroupFigures) -> str:
    said = [figures.fared]
    if figures.impact_ratio:
        said.append(f"impact ratio {figures.impact_ratio}")
    if figures.gap:
        said.append(f"gap {figures.gap}")
    return f"  {figures.group}: {'; '.join(said)}"


def _counted_as(result: Analysis) -> str:
    """Every value of the outcome, so that a misspelt one is noticed."""
    counted = [
        f"{kind}: {', '.join(value[:40] for value in own)}"
        for kind, own in result.manifest.records.counted_as.items()
        if own
    ]
    return f"Counted as {'; '.join(counted)}." if counted else ""
