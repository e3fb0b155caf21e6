"""Reads a Parquet file's columns as text."""

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from undertow.errors import InputError, first_line
from undertow.inputs.files import require_size
from undertow.inputs.json_lines import json_text
from undertow.inputs.source import RawColumns, TableFile


def read_parquet(source: TableFile) -> RawColumns:
    """Return the names of a Parquet file's columns, and each column as text."""
    try:
        file = pq.ParquetFile(pa.BufferReader(source.content))
        source.require_within_row_limit(file.metadata.num_rows)
        row_groups = map(file.metadata.row_group, range(file.num_row_groups))
        unpacked_bytes = sum(group.total_byte_size for group in row_groups)
        require_size(source.path, unpacked_bytes, source.max_bytes)
        header = file.schema_arrow.names
        source.wanted.header_among([header])  # it refuses a file that lacks a column
        fractions = frozenset(
            place
            for place, kind in enumerate(file.schema_arrow.types)
            if pa.types.is_floating(kind) or pa.types.is_decimal(kind)
        )
        return RawColumns(
            header, list(map(_as_text, file.read().columns)), stored_fractions=fractions
        )
    except (pa.ArrowException, OSError) as error:
        raise InputError(
            f"{source.path} cannot be read as Parquet ({first_line(error)}). Export it again."
        ) from error


def _as_text(column: pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    """Write lists and records as JSON, and NaN as an empty cell."""
    if pa.types.is_nested(column.type) or pa.types.is_binary(column.type):
        cells = [None if value is None else json_text(value) for value in column.to_pylist()]
        return pa.array(cells, pa.large_string())
    text = column.cast(pa.large_string())
    if pa.types.is_floating(column.type):
        return pc.if_else(pc.is_nan(column), "", text)
    return text
