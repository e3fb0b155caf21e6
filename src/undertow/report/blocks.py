"""The parts that a report is made of, as plain data, and how numbers are written in them.

A `Document` has sections, and a `Section` has *blocks*: paragraphs, pictures, tables and so on.
All text in them is plain text. It is escaped when the page is rendered, so it may be a user's.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import isfinite

from undertow.report.charts import Chart
from undertow.stats.estimate import Estimate
from undertow.verdict import Verdict, Word, points, points_range, signed

NO_VALUE = "–"  # what a cell shows when its value is not known
_MOST_COLUMNS = 3  # of figures with intervals, which is as many as fit across a printed page
_SMALLEST_P_SHOWN = 0.001


@dataclass(frozen=True)
class Picture:
    """A Picture is a chart with a title and a caption.

    Attributes:
        name: The name of its SVG and PNG files, without the suffix. It is unique in a document.
        title: The heading above it.
        caption: How to read it.
        chart: What is drawn.
    """

    name: str
    title: str
    caption: str
    chart: Chart


@dataclass(frozen=True)
class Link:
    """A Link is a table's cell whose `text` leads to a web `address`."""

    text: str
    address: str


@dataclass(frozen=True)
class Badge:
    """A Badge is a table's cell that shows a verdict's `word` as a label, followed by `text`."""

    word: Word
    text: str


@dataclass(frozen=True)
class Marked:
    """A Marked is a table's cell of text that keeps its line breaks, and may be highlighted.

    Attributes:
        pieces: The text in consecutive pieces, each with whether to highlight it.
    """

    pieces: Sequence[tuple[str, bool]]


@dataclass(frozen=True)
class Table:
    """A Table is a titled grid of cells. One with no rows is left out of the page.

    Attributes:
        title: The heading above it.
        header: The columns' headings. It may be empty.
        rows: The cells of each row. The first cell says what the row is about.
        note: Small print below it.
    """

    title: str
    header: list[str]
    rows: Sequence[Sequence[str | Link | Badge | Marked]]
    note: str = ""


@dataclass(frozen=True)
class Bullets:
    """A Bullets block is a list of `items` under a `title`."""

    title: str
    items: Sequence[str]


@dataclass(frozen=True)
class Code:
    """A Code block shows `text`, such as a prompt or a command, in fixed-width type."""

    title: str
    text: str


@dataclass(frozen=True)
class Details:
    """A Details block folds other `blocks` away under a `title`. In print they are all shown."""

    title: str
    blocks: Sequence["Block"]


Block = Picture | Table | Bullets | Code | Details | str  # a string is a paragraph


@dataclass(frozen=True)
class Section:
    """A Section is one chapter of a document, which answers one question.

    Attributes:
        title: Its heading. Links to the section use this title, so it is unique in a document.
        question: What the section answers, in everyday words.
        verdict: The verdict that opens it, if it has one.
        blocks: Its content.
        plain_title: A heading in everyday words, shown above `title` if that is a technical one.
    """

    title: str
    question: str
    verdict: Verdict | None = None
    blocks: Sequence[Block] = ()
    plain_title: str = ""


@dataclass(frozen=True)
class Line:
    """A Line is one finding in the list at the top of a document.

    Attributes:
        title: What the finding is about, in everyday words.
        word: Its verdict, such as "pass", if it has one.
        sentence: What was found.
        section: The title of the section that it links to.
        technical: The specialist's name for `title`, shown in small print.
    """

    title: str
    word: Word | None
    sentence: str
    section: str
    technical: str = ""


@dataclass(frozen=True)
class Document:
    """A Document is a whole report: an opening that gives the findings, and then the sections.

    Attributes:
        kicker: The small line above the title, which says what kind of document this is.
        title: The main heading, such as the name of the system that was audited.
        summary: A paragraph on what was done.
        lines: The findings.
        sections: The chapters that follow the opening.
        banner: A notice in a box under the title, such as that the run is a demonstration.
        next_steps: The items under "What to do next".
        note: Small print at the end of the opening.
        groups: The table of how each group fared, shown after the findings.
        notes: The items under "About the data": facts about the input that bear on the verdicts.
    """

    kicker: str
    title: str
    summary: str
    lines: Sequence[Line]
    sections: Sequence[Section]
    banner: str = ""
    next_steps: Sequence[str] = ()
    note: str = ""
    groups: Table | None = None
    notes: Sequence[str] = ()


# For each subject of a table, such as a group, its values by heading. All have the same headings.
Cells = Mapping[str, Mapping[str, str]]


def in_rows(title: str, corner: str, cells: Cells, note: str = "") -> Table:
    """Make a table with a row for each subject. A heading with no known value is left out.

    Args:
        title: The table's title.
        corner: The heading of the first column, which holds the subjects' names.
        cells: Each subject's values, by heading.
        note: Small print below the table.

    Example:
        >>> table = in_rows("Rates", "Group", {"Women": {"Rate": "40%", "Gap": NO_VALUE}})
        >>> table.header, table.rows
        (['Group', 'Rate'], [['Women', '40%']])
    """
    headings = _headings_with_values(cells)
    rows = [
        [subject, *(values[heading] for heading in headings)] for subject, values in cells.items()
    ]
    return Table(title, [corner, *headings], rows, note)


def in_columns(title: str, cells: Cells, note: str = "") -> list[Table]:
    """Make tables with a column for each subject, continuing in a new table when one is full.

    The arguments are those of `in_rows`. The note goes under the last table.
    """
    subjects, headings = list(cells), _headings_with_values(cells)
    tables = []
    for start in range(0, len(subjects), _MOST_COLUMNS):
        shown = subjects[start : start + _MOST_COLUMNS]
        rows = [[heading, *(cells[subject][heading] for subject in shown)] for heading in headings]
        table_title = title if start == 0 else f"{title}, continued"
        is_last = shown[-1] == subjects[-1]
        tables.append(Table(table_title, ["", *shown], rows, note if is_last else ""))
    return tables


def _headings_with_values(cells: Cells) -> list[str]:
    headings = next(iter(cells.values()), {})
    return [
        heading
        for heading in headings
        if any(values[heading] != NO_VALUE for values in cells.values())
    ]


def number(value: float, spec: str) -> str:
    """Write a number by a format specification, with a true minus sign, or a dash if unknown.

    Example:
        >>> number(-0.256, ".1%"), number(float("nan"), ".1%")
        ('−25.6%', '–')
    """
    return format(value, spec).replace("-", "−") if isfinite(value) else NO_VALUE


def p_value(p: float) -> str:
    """Write a p-value to three decimals.

    Example:
        >>> p_value(0.0312), p_value(1e-9)
        ('0.031', '< 0.001')
    """
    return f"< {_SMALLEST_P_SHOWN}" if p < _SMALLEST_P_SHOWN else number(p, ".3f")


def in_points(estimate: Estimate) -> str:
    """Write an estimated fraction in percentage points, with its interval in brackets.

    Example:
        >>> in_points(Estimate(-0.05, -0.08, -0.02)).split()
        ['−5.0', '(−8.0', 'to', '−2.0)']
    """
    return _with_interval(points(estimate.value), points_range(estimate), estimate)


def in_units(estimate: Estimate, digits: int = 2) -> str:
    """Write an estimate in its own unit, to `digits` decimals, with its interval in brackets."""
    interval = f"{signed(estimate.low, digits)} to {signed(estimate.high, digits)}"
    return _with_interval(signed(estimate.value, digits), interval, estimate)


def _with_interval(value: str, interval: str, estimate: Estimate) -> str:
    """Put the interval after the value, if it is known, and keep it on one line."""
    if not isfinite(estimate.low):
        return value
    unbreakable = interval.replace(" ", "\N{NO-BREAK SPACE}")
    return f"{value} ({unbreakable})"


def tokens_label(tokens: str) -> str:
    """Say in words which of a prompt's tokens were steered, given "last" or "all"."""
    return "last token" if tokens == "last" else "all tokens"
