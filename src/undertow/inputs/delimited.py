"""The columns of text with commas, semicolons, tabs or bars between its cells."""

from collections import Counter
from io import StringIO

import numpy as np
import pyarrow as pa
from pyarrow import csv as arrow_csv

from undertow.errors import InputError
from undertow.inputs.header import SEARCHED_ROWS
from undertow.inputs.quotes import Record, records, swallowing_cell, well_quoted
from undertow.inputs.source import RawColumns, TableFile, columns_of

# A tab comes first, so that the cells of a single column may hold commas.
_DELIMITERS = "\t,;|"
_SEARCHED_CHARACTERS = 1_000_000
_FEW_ROWS = 10_000
_SHORT_ROWS = "Rows shorter than the header, whose last cells were read as empty"


def read_delimited(source: TableFile) -> RawColumns:
    # Old Windows programs end a file with Ctrl-Z, and a table pasted from Markdown has a fence.
    text = source.text().rstrip("\x1a\n").removesuffix("\n```") + "\n"
    top = StringIO(text[:_SEARCHED_CHARACTERS]).readlines()
    splits = [_split(source, top, line) for line in range(min(len(top), SEARCHED_ROWS))]
    place = source.wanted.header_among(cells for cells, _ in splits)
    header, delimiter = splits[place]
    above = sum(bool(line.strip(_DELIMITERS + ' "\n')) for line in top[:place])
    source.note(above, "Lines above the header, which were left out")

    body = text[sum(map(len, top[:place])) :].encode()
    quoted = b'"' in body
    if not quoted:
        source.require_rows(body.count(b"\n") - 1)
    columns = _regular(source, body, delimiter, header)
    if columns is None:
        columns = _irregular(source, StringIO(text).readlines(), place, delimiter)
    if quoted and (cell := swallowing_cell(columns, delimiter)):
        start = text.find('"' + cell.replace('"', '""'))
        line = text.count("\n", 0, start) + 1
        raise InputError(
            f"{source.path}, line {line}: a quote opens a cell that seems to take in the rows "
            "below it. Remove the quote. If those lines are one cell, save the file as .xlsx."
        )
    return RawColumns(header, [column[1:] for column in columns], semicolons=delimiter == ";")


def _split(source: TableFile, lines: list[str], start: int) -> tuple[list[str], str]:
    """The row that starts on a line, and the delimiter that makes it most like the header."""
    splits = [(next(records(lines, mark, start)).cells, mark) for mark in _DELIMITERS]
    return max(splits, key=lambda split: (source.wanted.merit(split[0]), len(split[0])))


def _regular(
    source: TableFile, body: bytes, delimiter: str, header: list[str]
) -> list[pa.ChunkedArray] | None:
    """The columns, header included, read fast. None if a row is too long or a quote is stray."""
    if not well_quoted(body, delimiter):
        return None
    short: dict[int, list[str]] = {}

    def set_aside(row: arrow_csv.InvalidRow) -> str:
        if row.actual_columns > row.expected_columns or len(short) == _FEW_ROWS:
            return "error"
        short[row.number - 1] = next(records([row.text], delimiter)).cells
        return "skip"

    names = list(map(str, range(len(header))))
    try:
        table = arrow_csv.read_csv(
            pa.BufferReader(body),
            # Rows have numbers only on one thread, and only empty lines that are kept count.
            arrow_csv.ReadOptions(column_names=names, use_threads=False),
            arrow_csv.ParseOptions(
                delimiter=delimiter,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=set_aside,
            ),
            arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
        )
    except pa.ArrowInvalid:
        return None
    if short:
        source.note(sum(_is_short(cells, header) for cells in short.values()), _SHORT_ROWS)
        padded = pa.table(columns_of(list(short.values()), len(header)), names=names)
        full = np.delete(np.arange(len(table) + len(short)), list(short))
        table = pa.concat_tables([table, padded]).take(np.append(full, list(short)).argsort())
    return list(table.columns)


def _is_short(cells: list[str], header: list[str]) -> bool:
    return any(header[len(cells) :]) and any(cells)


def _irregular(source: TableFile, lines: list[str], start: int, delimiter: str) -> list[pa.Array]:
    """The columns, header included, of a file with ragged rows or stray quotes."""
    header, *rows = (row for row in records(lines, delimiter, start) if any(row.cells))
    width = len(header.cells)
    short = [row for row in rows if _is_short(row.cells, header.cells)]
    stray = [row for row in rows if row.stray_quote]
    misfit = _shifted(rows, width)
    # A quoted cell that was broken across lines leaves a stray quote, and short rows.
    if misfit is None and stray and short:
        misfit = min(stray[0], short[0])
    if misfit is not None:
        raise InputError(
            f"{source.path}, line {misfit.line + 1}, does not fit its header, which has {width} "
            f"cells. Put quotes around any cell that holds {delimiter!r}, a quote or a line break, "
            "and double the quotes inside it."
        )
    source.note(len(stray), "Rows with a quote that encloses no cell, which was kept as text")
    source.note(len(short), _SHORT_ROWS)
    return columns_of([row.cells for row in (header, *rows)], width)


def _shifted(rows: list[Record], width: int) -> Record | None:
    """The first row that is too long for spare delimiters at its end to be the sure cause."""
    long = [row for row in rows if len(row.cells) > width]
    for row in long:
        if "".join(row.cells[width:]).strip():
            return row
    if not long:
        return None
    # Where the last cell may be empty, an unquoted 60,000 also leaves a spare empty cell.
    usual, _ = Counter(len(row.cells) for row in rows).most_common(1)[0]
    if any(len(row.cells) >= width and not row.cells[width - 1].strip() for row in rows):
        return next((r for r in long if len(r.cells) > usual and r.cells[width - 1].strip()), None)
    return None
