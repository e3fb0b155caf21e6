"""Reads JSON Lines, or one JSON list of objects, into columns of text.

Numbers stay as they were typed.
"""

import json
import re
from typing import Any

import pyarrow as pa

from undertow.errors import InputError
from undertow.inputs.header import column_key
from undertow.inputs.source import RawColumns, TableFile

# JSON can spell half of an emoji, as a program that cuts text leaves it. UTF-8 cannot.
_HALF_CHARACTER = re.compile("[\ud800-\udfff]")

_OPENS_LIST = re.compile(r"\s*\[\s*(?=\{)")
_AFTER_LIST_ITEM = re.compile(r"\s*(?:,\s*(?=\S)|\]\s*\Z)")


class _Fraction(str):
    """A _Fraction is the text of a JSON number that is not whole.

    The point in such a number is surely a decimal one. In a string, it may separate thousands.
    """


class _RepeatedKey(Exception):
    """An object gives one key two different values."""


def read_json_lines(source: TableFile) -> RawColumns:
    """Return the keys that the file's objects have, and a column of text for each."""
    objects = _objects(source)
    decoder = json.JSONDecoder(
        parse_float=_Fraction,
        parse_int=str,
        parse_constant=lambda _: None,  # NaN and Infinity are empty cells
        object_pairs_hook=_without_repeats,
    )
    records = [_record(source, decoder, number, line) for number, line in objects]
    _require_rows_of_a_table(source, records)
    columns = _columns(records)
    header = [_HALF_CHARACTER.sub("\ufffd", key) for key in columns]
    source.wanted.header_among([header])  # it refuses a file that lacks a column
    fractions = frozenset(
        place for place, cells in enumerate(columns.values()) if _Fraction in map(type, cells)
    )
    arrays = [_array(source, *column) for column in zip(header, columns.values(), strict=True)]
    return RawColumns(header, arrays, stored_fractions=fractions)


def json_text(value: object) -> str:
    """Write a value that is no plain text, such as a list, as JSON for one cell."""
    return json.dumps(value, ensure_ascii=False, default=str)


def _objects(source: TableFile) -> list[tuple[int, str]]:
    """Return the text of each object in the file, after the number of the line it starts on."""
    text = source.text()
    opening = _OPENS_LIST.match(text)
    if opening is None:
        lines = text.split("\n")
        source.require_within_row_limit(len(lines) - 1)
        return [(number, line) for number, line in enumerate(lines, 1) if line.strip()]
    objects = []
    decoder = json.JSONDecoder()
    start, line = opening.end(), opening[0].count("\n") + 1
    while start < len(text):
        try:
            end = decoder.raw_decode(text, start)[1]
        except (ValueError, RecursionError):
            end = start
        separator = _AFTER_LIST_ITEM.match(text, end)
        if separator is None or end == start:
            raise InputError(f"{source.path}, line {line}, is not valid JSON. Export it again.")
        objects.append((line, text[start:end]))
        line += text.count("\n", start, separator.end())
        start = separator.end()
    source.require_within_row_limit(len(objects))
    return objects


def _require_rows_of_a_table(source: TableFile, records: list[dict[str, Any]]) -> None:
    """Stop at a file that is one object of objects or lists, as its rows could be at any depth."""
    if len(records) != 1 or not records[0]:
        return
    if all(cell and cell.startswith(("{", "[")) for cell in records[0].values()):
        raise InputError(
            f"{source.path} is one nested JSON object, and not a table. Write a list with an "
            'object for each row, as pandas does with to_json(orient="records").'
        )


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    record = dict(pairs)
    if len(record) < len(pairs):
        for key, value in pairs:
            if value != record[key]:
                raise _RepeatedKey(key)
    return record


def _record(source: TableFile, decoder: json.JSONDecoder, number: int, line: str) -> dict[str, Any]:
    """Return the object on one line, with every value as text or None."""
    try:
        record: dict[str, Any] = decoder.decode(line)
        for key, value in record.items():
            if value is not None and not isinstance(value, str):
                # Nested numbers are read again, so that they are not written out as strings.
                record[key] = json_text(value if isinstance(value, bool) else json.loads(line)[key])
    except _RepeatedKey as error:
        raise InputError(
            f"{source.path}, line {number}, gives {error.args[0]!r} two values. Keep one."
        ) from error
    except (ValueError, AttributeError, RecursionError) as error:
        raise InputError(
            f"{source.path}, line {number}, is not a JSON object. Write one object a line."
        ) from error
    return record


def _columns(records: list[dict[str, Any]]) -> dict[str, list[str | None]]:
    """Return the cells by key. Spellings of a key are one column, unless a record has both."""
    columns: dict[str, list[str | None]] = {}
    first_spelling: dict[str, str] = {}
    for key in dict.fromkeys(key for record in records for key in record):
        first = first_spelling.setdefault(column_key(key), key)
        cells = [record.get(key) for record in records]
        pairs = list(zip(columns.get(first, []), cells, strict=False))
        if pairs and all(None in pair for pair in pairs):
            columns[first] = [new if old is None else old for old, new in pairs]
        else:
            columns[key] = cells
    return columns


def _array(source: TableFile, name: str, cells: list[str | None]) -> pa.Array:
    """Return a column for Arrow, with U+FFFD in the place of any half character."""
    cut = [row for row, cell in enumerate(cells) if cell and _HALF_CHARACTER.search(cell)]
    source.note(len(cut), f"Cells in the column {name!r} with half a character, read as U+FFFD")
    for row in cut:
        cells[row] = _HALF_CHARACTER.sub("\ufffd", cells[row] or "")
    return pa.array(cells, pa.large_string())
