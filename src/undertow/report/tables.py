"""Lays out a table of several subjects, such as groups, with a row or a column for each."""

from collections.abc import Mapping

from undertow.report.blocks import Table
from undertow.report.numbers import NO_VALUE

_MOST_COLUMNS = 3  # of figures with intervals, which is as many as fit across a printed page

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
