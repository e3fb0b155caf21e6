"""The parts that a report is made of, and how numbers are written in them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import isfinite

from undertow.report.charts import Chart
from undertow.stats.estimate import Estimate
from undertow.verdict import Verdict, Word, points, points_range, signed

_COLUMNS = 3


@dataclass(frozen=True)
class Picture:
    name: str  # of its files
    title: str
    caption: str
    chart: Chart


@dataclass(frozen=True)
class Link:
    text: str
    address: str


@dataclass(frozen=True)
class Badge:
    word: Word
    text: str


@dataclass(frozen=True)
class Marked:
    """A text in pieces, each with whether it is marked."""

    pieces: Sequence[tuple[str, bool]]


@dataclass(frozen=True)
class Table:
    title: str
    header: list[str]
    rows: Sequence[Sequence[str | Link | Badge | Marked]]
    note: str = ""


@dataclass(frozen=True)
class Bullets:
    title: str
    items: Sequence[str]


@dataclass(frozen=True)
class Code:
    title: str
    text: str


@dataclass(frozen=True)
class Details:
    """Detail that a reader opens on screen. It is always printed."""

    title: str
    blocks: Sequence["Block"]


Block = Picture | Table | Bullets | Code | Details | str


@dataclass(frozen=True)
class Section:
    title: str
    question: str
    verdict: Verdict | None = None
    blocks: Sequence[Block] = ()
    plain_title: str = ""  # shown first, where the title is a technical one


@dataclass(frozen=True)
class Line:
    """One finding on the first screen."""

    title: str
    word: Word | None
    sentence: str
    section: str  # the title of the section that it links to
    technical: str = ""  # its other name


@dataclass(frozen=True)
class Document:
    kicker: str
    title: str
    summary: str
    lines: Sequence[Line]
    sections: Sequence[Section]
    banner: str = ""
    next_steps: Sequence[str] = ()
    note: str = ""
    groups: Table | None = None
    notes: Sequence[str] = ()  # that bear on the verdicts


Cells = Mapping[str, Mapping[str, str]]  # for each thing, its values by heading


def in_rows(title: str, corner: str, cells: Cells, note: str = "") -> Table:
    """A row for each thing. A heading under which nothing is known is left out."""
    headings = _known(cells)
    rows = [[name, *(own[heading] for heading in headings)] for name, own in cells.items()]
    return Table(title, [corner, *headings], rows, note)


def in_columns(title: str, cells: Cells, note: str = "") -> list[Table]:
    """A column for each thing, in as many tables as keep them readable."""
    names, tables = list(cells), []
    for start in range(0, len(names), _COLUMNS):
        part, last = names[start : start + _COLUMNS], start + _COLUMNS >= len(names)
        rows = [[heading, *(cells[name][heading] for name in part)] for heading in _known(cells)]
        heading = f"{title}, continued" if start else title
        tables.append(Table(heading, ["", *part], rows, note if last else ""))
    return tables


def _known(cells: Cells) -> list[str]:
    return [h for h in next(iter(cells.values())) if any(own[h] != "–" for own in cells.values())]


def number(value: float, spec: str) -> str:
    return format(value, spec).replace("-", "−") if isfinite(value) else "–"


def p_value(p: float) -> str:
    return "< 0.001" if p < 0.001 else number(p, ".3f")


def in_points(estimate: Estimate) -> str:
    return _with_interval(points(estimate.value), points_range(estimate), estimate)


def in_units(estimate: Estimate, digits: int = 2) -> str:
    value, low, high = (signed(x, digits) for x in (estimate.value, estimate.low, estimate.high))
    return _with_interval(value, f"{low} to {high}", estimate)


def _with_interval(value: str, interval: str, estimate: Estimate) -> str:
    return f"{value} ({interval.replace(' ', chr(0xA0))})" if isfinite(estimate.low) else value


def tokens_label(tokens: str) -> str:
    return "last token" if tokens == "last" else "all tokens"
