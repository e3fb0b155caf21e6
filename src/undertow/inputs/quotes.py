"""Quotes in delimited text: which of them enclose a cell, and which were only typed in one."""

import csv
import re
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

_QUOTED = '"(?:[^"]|"")*"'
_SAMPLED = 1000


class Record(NamedTuple):
    line: int  # where it starts, counted from 0
    cells: list[str]
    stray_quote: bool


def well_quoted(body: bytes, delimiter: str) -> bool:
    """Whether each cell that opens with a quote is enclosed by it, with no spaces outside."""
    if b'"' not in body:
        return True
    cell = f'(?:{_QUOTED}| *(?:[^" {delimiter}\n][^{delimiter}\n]*)?)'
    whole = f"^(?:{cell}[{delimiter}\n])*{cell}$"
    return bool(pc.match_substring_regex(pa.scalar(body, pa.large_binary()), whole).as_py())


def records(lines: Sequence[str], delimiter: str, start: int = 0) -> Iterator[Record]:
    """The rows in lines that keep their ends. A line whose quotes do not pair is one row."""
    while start < len(lines):
        offset = start
        rest = map(lines.__getitem__, range(offset, len(lines)))
        reader = csv.reader(rest, delimiter=delimiter, skipinitialspace=True, strict=True)
        try:
            for cells in reader:
                yield Record(start, cells, stray_quote=False)
                start = offset + reader.line_num
        except csv.Error:
            yield _as_typed(start, lines[start].rstrip("\n"), delimiter)
            start += 1


def _as_typed(number: int, line: str, delimiter: str) -> Record:
    cell = f"(?: *({_QUOTED}) *|([^{delimiter}]*))[{delimiter}]"
    found = re.findall(cell, line + delimiter)
    cells = [quoted[1:-1].replace('""', '"') if quoted else bare for quoted, bare in found]
    return Record(number, cells, any(bare.lstrip().startswith('"') for _, bare in found))


def swallowing_cell(columns: Sequence[pa.Array | pa.ChunkedArray], delimiter: str) -> str | None:
    """A cell that holds other rows, as when one note opens with a quote and a later ends in one.

    That is valid CSV. It differs from an essay in that two or more of its row's lines each split
    into a full row, most of whose cells are shaped like the others in their columns.
    """
    width = len(columns)

    @cache
    def shapes(place: int) -> set[str]:
        sample = pc.unique(columns[place][1:])[:_SAMPLED]
        return set(map(_shape, sample.to_pylist()))

    def is_row(cells: list[str], quoted: int) -> bool:
        filled = [place for place in range(width) if place != quoted and cells[place]]
        return 2 * sum(_shape(cells[place]) in shapes(place) for place in filled) > len(filled)

    for place, column in enumerate(columns):
        wrapped = pc.match_substring(column, "\n")
        if not pc.any(wrapped).as_py():
            continue
        suspect = pc.and_(
            wrapped, pc.greater_equal(pc.count_substring(column, delimiter), width - 1)
        )
        for row in zip(*(other.filter(suspect).to_pylist() for other in columns), strict=True):
            lines = (line.split(delimiter) for line in delimiter.join(row).split("\n"))
            full = [cells for cells in lines if len(cells) >= width and not any(cells[width:])]
            if len(full) > 1 and sum(is_row(cells, place) for cells in full) > 1:
                return str(row[place])
    return None


def _shape(cell: str) -> str:
    """`Black` and `White` have one shape, and so have `40100` and `7`."""
    return re.sub(r"\d+", "0", re.sub(r"[^\W\d]+", "a", cell))
