"""Reads one sheet of an Excel workbook into columns of text, as the sheet shows them."""

import re
import warnings
from collections.abc import Iterator
from datetime import datetime, time, timedelta
from io import BytesIO
from itertools import islice
from typing import Any
from xml.etree.ElementTree import ParseError
from zipfile import ZipFile

import openpyxl
from openpyxl.utils.cell import coordinate_to_tuple

from undertow.errors import InputError, first_line
from undertow.inputs.files import DAMAGED, require_size
from undertow.inputs.header import SEARCHED_ROWS
from undertow.inputs.labels import label_key
from undertow.inputs.number_formats import shown
from undertow.inputs.source import RawColumns, TableFile, columns_of

# openpyxl's streaming reader keeps none of these, so they are found in the sheet's XML.
_MERGED = re.compile(rb'mergeCell ref="([A-Z]+\d+):([A-Z]+\d+)"')
_HIDDEN_ROW = re.compile(rb'row [^<>]*hidden="(?:1|true)"')
_UNCALCULATED = re.compile(rb'<c (?![^<>]*t="str")[^<>]*><f[^<]*(?:</f>)?(?:<v ?/>|<v></v>)?</c>')

# openpyxl's type stubs do not cover the sheets and cells of its streaming reader.
_Sheet = Any
_Cell = Any


def read_workbook(source: TableFile) -> RawColumns:
    """Return the header of the sheet that holds the table, and the columns under it."""
    try:
        with ZipFile(BytesIO(source.content)) as archive:
            unpacked = sum(entry.file_size for entry in archive.infolist())
        require_size(source.path, unpacked, source.max_bytes)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about styles and extensions that it does not keep
            book = openpyxl.load_workbook(BytesIO(source.content), read_only=True, data_only=True)
            return _columns(source, _chosen_sheet(source, book.worksheets))
    except InputError:
        raise
    except (*DAMAGED, LookupError, OSError, ParseError, TypeError, ValueError) as error:
        raise InputError(
            f"{source.path} is not an Excel workbook, or is damaged or has a password "
            f"({first_line(error)}). Save it as .xlsx or CSV."
        ) from error


def _chosen_sheet(source: TableFile, sheets: list[_Sheet]) -> _Sheet:
    """Return the sheet that was named, or else the only visible one that holds the table."""
    sheet = (
        _sheet_with_table(source, sheets) if source.sheet is None else _named_sheet(source, sheets)
    )
    if others := [other for other in sheets if other is not sheet]:
        source.notes.append(
            f"The sheet {sheet.title!r} was read, and not {_titles(others)}. "
            "--sheet chooses another."
        )
    return sheet


def _named_sheet(source: TableFile, sheets: list[_Sheet]) -> _Sheet:
    """Return the sheet with exactly the given name, or else one that differs only in case."""
    for key in (str, label_key):
        for sheet in sheets:
            if key(sheet.title) == key(source.sheet or ""):
                return sheet
    raise InputError(
        f"{source.path} has no sheet {source.sheet!r}. Give --sheet one of: {_titles(sheets)}."
    )


def _sheet_with_table(source: TableFile, sheets: list[_Sheet]) -> _Sheet:
    """Return the one visible sheet that has the wanted columns."""
    tops = {sheet: _first_rows(sheet) for sheet in sheets}
    matches = [sheet for sheet in sheets if _holds_table(source, tops[sheet])]
    visible = [sheet for sheet in matches if sheet.sheet_state == "visible"]
    if len(visible) == 1:
        return visible[0]
    if matches:
        raise InputError(
            f"{source.path} has the columns in {_titles(matches)}. Name the sheet with --sheet."
        )
    # If no sheet has the header, this raises the message that names the missing column.
    source.wanted.header_among(row for top in tops.values() for row in top)
    raise InputError(f"{source.path} has a header but no rows. Add them.")


def _holds_table(source: TableFile, top: list[list[str]]) -> bool:
    """Say whether a sheet's first rows have the header, and there may be rows under it."""
    candidates = [row for row in top if any(row)]
    if len(top) < SEARCHED_ROWS:
        candidates = candidates[:-1]  # the sheet's last row has nothing under it
    return any(map(source.wanted.is_header, candidates))


def _titles(sheets: list[_Sheet]) -> str:
    return ", ".join(
        repr(sheet.title) if sheet.sheet_state == "visible" else f"{sheet.title!r} (hidden)"
        for sheet in sheets
    )


def _first_rows(sheet: _Sheet) -> list[list[str]]:
    return [list(map(_shown, row)) for row in islice(_rows(sheet), SEARCHED_ROWS)]


def _rows(sheet: _Sheet) -> Iterator[tuple[_Cell, ...]]:
    sheet.reset_dimensions()  # some programs record too small a range
    yield from sheet.iter_rows()


def _columns(source: TableFile, sheet: _Sheet) -> RawColumns:
    """Return a sheet's header and columns, and note what in the sheet the user may not expect."""
    place = source.wanted.header_among(_first_rows(sheet))  # the index of the header's row
    rows: list[list[str]] = []
    fractions: set[int] = set()  # the indices of the columns that store a number with decimals
    # The header, and one row more than the limit, are enough to tell that a sheet is too long.
    for row in islice(_rows(sheet), place + 1 + source.max_rows + 1):
        if len(rows) > place:
            fractions.update(i for i, cell in enumerate(row) if isinstance(cell.value, float))
        rows.append(list(map(_shown, row)))
    source.note(sum(map(any, rows[:place])), "Rows above the header, which were left out")
    with sheet._get_source() as file:
        xml = file.read()
    source.note(_fill_merged(rows, place, xml), "Merged cells, read as the cell at their top")
    source.note(len(_HIDDEN_ROW.findall(xml)), "Hidden or filtered rows, read like the others")
    source.note(len(_UNCALCULATED.findall(xml)), "Formulas with no saved result, read as empty")
    header = rows[place]
    columns = columns_of(rows[place + 1 :], len(header))
    return RawColumns(header, columns, stored_fractions=frozenset(fractions))


def _fill_merged(rows: list[list[str]], header: int, xml: bytes) -> int:
    """Copy a cell that is merged down several rows into each, and count the cells so filled.

    `header` is the place of the header in `rows`. Excel counts rows and columns from 1.
    """
    filled = 0
    for first, last in _MERGED.findall(xml):
        top, column = coordinate_to_tuple(first.decode())
        bottom, _ = coordinate_to_tuple(last.decode())
        if header + 1 < top <= len(rows) and column <= len(rows[top - 1]):
            for row in filter(any, rows[top:bottom]):
                row.extend([""] * (column - len(row)))
                row[column - 1] = rows[top - 1][column - 1]
                filled += 1
    return filled


def _shown(cell: _Cell) -> str:
    """Return a cell's text as Excel shows it, but with dates in ISO form."""
    value = cell.value
    if value is None:
        return ""
    if cell.data_type == "e":
        return "#VALUE!"  # stands for any error; such cells are later emptied and counted
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    if isinstance(value, timedelta):
        return _duration(value)
    if isinstance(value, int | float):
        return shown(value, cell.number_format or "")
    return str(value).replace("\r\n", "\n").replace("_x000D_", "")


def _duration(value: timedelta) -> str:
    """Write a duration as hours, minutes and seconds."""
    minutes, seconds = divmod(round(abs(value.total_seconds())), 60)
    hours, minutes = divmod(minutes, 60)
    sign = "-" if value.days < 0 else ""
    return f"{sign}{hours}:{minutes:02}:{seconds:02}"
