"""Reads CSV, TSV, Excel, Parquet and JSON Lines into cells of text, as they were typed."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from undertow.errors import InputError, printable
from undertow.inputs.delimited import read_delimited
from undertow.inputs.files import read_bytes
from undertow.inputs.header import Wanted, column_key
from undertow.inputs.json_lines import read_json_lines
from undertow.inputs.numbers import Ambiguous, read_numbers
from undertow.inputs.parquet import read_parquet
from undertow.inputs.source import RawColumns, TableFile
from undertow.inputs.spare_rows import without_spare_rows

MAX_BYTES = 1_000_000_000
MAX_ROWS = 5_000_000
# What a spreadsheet shows for a formula that failed. Exports keep it, in the user's language.
_ERROR = (
    r"^(#(N/A|N/D|N/B|NV|GETTING_DATA|(NAME|NOM|NOME|NAAM|¿NOMBRE)\?|¡?("
    "VALUE|REF|DIV/0|NUM|NULL|SPILL|CALC|FIELD|BLOCKED|CONNECT|BUSY|UNKNOWN|ERROR|"
    "WERT|BEZUG|ZAHL|VALEUR|NOMBRE|VALOR|VALORE|RIF|WAARDE|VERW"
    r")!)|Err:5\d\d)$"
)


@dataclass(frozen=True)
class InputTable:
    """A file's cells. Rows are numbered from 1, under the header and without the empty ones."""

    path: Path
    header: list[str]
    cells: pd.DataFrame  # categorical, with a column for each place in the header
    semicolons: bool  # which is how a spreadsheet with decimal commas is saved
    notes: list[str] = field(default_factory=list)  # what was chosen or set aside; no cell's text
    stored_fractions: frozenset[int] = frozenset()  # places where a point is surely a decimal one

    def __contains__(self, name: str) -> bool:
        return column_key(name) in map(column_key, self.header)

    def __len__(self) -> int:
        return len(self.cells)

    def __getitem__(self, name: str) -> pd.Series:
        return self.cells[self._place(name)]

    def numbers(self, name: str) -> pd.Series:
        """The number in each cell of a column, or NaN where there is none."""
        cells = self[name]
        try:
            values = read_numbers(
                pd.Series(cells.cat.categories),
                in_doubt=self.semicolons,
                decimal_point=self._place(name) in self.stored_fractions,
            )
        except Ambiguous as error:
            raise InputError(f"{self.path}, column {name!r}: {error}") from error
        return pd.Series(values.to_numpy()[cells.cat.codes], cells.index)

    def _place(self, name: str) -> int:
        places = [i for i, cell in enumerate(self.header) if column_key(cell) == column_key(name)]
        exact = [i for i in places if self.header[i] == name]
        if len(places) > 1 and len(exact) != 1:
            raise InputError(f"{self.path} has {len(places)} columns {name!r}. Keep one.")
        return (exact or places)[0]


def read_table(
    path: Path,
    required: Sequence[str],
    optional: Sequence[str] = (),
    *,
    sheet: str | None = None,
    encoding: str | None = None,
    keep_errors_in: str | None = None,
) -> InputTable:
    """Reads the table whose header holds every `required` column, and most of the `optional` ones.

    `sheet` names a workbook's sheet, and `encoding` that of a text file. A spreadsheet's errors
    become empty cells, except in the column `keep_errors_in`. A file that cannot be read, or could
    be read in two ways, raises `InputError`.

        table = read_table(Path("loans.xlsx"), ["race", "income"], sheet="2024")
        table["race"], table.numbers("income"), table.notes
    """
    content, suffix = read_bytes(path, MAX_BYTES)
    source = TableFile(
        path=path,
        content=content,
        wanted=Wanted(path, required, optional),
        sheet=sheet,
        encoding=encoding,
        max_bytes=MAX_BYTES,
        max_rows=MAX_ROWS,
    )
    grid = _grid(source, suffix)
    source.require_rows(len(grid.columns[0]))
    header = [name.strip() for name in grid.header]
    columns = {}
    for place, name in enumerate(header):
        text = _trimmed(grid.columns[place])
        if keep_errors_in is None or column_key(name) != column_key(keep_errors_in):
            text = _without_errors(source, name, text)
        columns[place] = _categories(text)
    cells = without_spare_rows(source, header, pd.DataFrame(columns))
    if cells.empty:
        raise InputError(f"{path} has a header but no rows. Add them.")
    return InputTable(
        path=path,
        header=header,
        cells=cells.set_axis(pd.RangeIndex(1, len(cells) + 1)),
        semicolons=grid.semicolons,
        notes=source.notes,
        stored_fractions=grid.stored_fractions,
    )


def recoded(cells: pd.Series, labels: Sequence[str] | pd.Index) -> pd.Series:
    """A categorical column with a new label for each category. Labels that are equal merge."""
    codes, distinct = pd.factorize(pd.Index(labels))
    return pd.Series(pd.Categorical.from_codes(codes[cells.cat.codes], distinct), cells.index)


def _grid(source: TableFile, suffix: str) -> RawColumns:
    path = source.path
    if suffix in (".xls", ".ods", ".numbers", ".xlsb"):
        raise InputError(f"{path} is in a format that is not read. Save it as .xlsx or CSV.")
    is_workbook = suffix in (".xlsx", ".xlsm")
    is_parquet = suffix in (".parquet", ".pq")
    if source.sheet is not None and not is_workbook:
        raise InputError(f"{path} is not an Excel workbook, so it has no sheets. Drop --sheet.")
    if source.encoding and (is_workbook or is_parquet):
        source.notes.append(f"--encoding was not used, as {path.name} records its own.")
    if is_workbook:
        from undertow.inputs.excel import read_workbook  # openpyxl is slow to import

        return read_workbook(source)
    if is_parquet:
        return read_parquet(source)
    if suffix in (".jsonl", ".ndjson", ".json"):
        return read_json_lines(source)
    return read_delimited(source)


def _trimmed(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    if isinstance(column, pa.ChunkedArray):
        column = column.combine_chunks()
    return pc.utf8_trim_whitespace(column.fill_null(""))


def _without_errors(source: TableFile, name: str, cells: pa.Array) -> pa.Array:
    if not pc.any(pc.or_(pc.starts_with(cells, "#"), pc.starts_with(cells, "Err:"))).as_py():
        return cells
    failed = pc.match_substring_regex(cells, _ERROR)
    what = f"Spreadsheet errors in the column '{printable(name)}', read as empty cells"
    source.note(pc.sum(failed).as_py(), what)
    return pc.if_else(failed, "", cells)


def _categories(cells: pa.Array) -> pd.Series:
    """A column as categories, in sorted order."""
    coded = cells.dictionary_encode()
    order = pc.sort_indices(coded.dictionary).to_numpy()
    codes = order.argsort()[coded.indices.to_numpy()]
    labels = pd.Index(coded.dictionary.take(order).to_pandas())
    return pd.Series(pd.Categorical.from_codes(codes, labels))
