"""Reads the small text files that users supply: prompts, and tables of labels."""

import csv
from collections.abc import Sequence
from io import StringIO
from pathlib import Path

from charset_normalizer import from_bytes

from undertow.errors import InputError

MAX_BYTES = 200_000_000
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]


def read_text(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path} is larger than the limit of {MAX_BYTES // 10**6} MB.")
        decoded = from_bytes(path.read_bytes(), cp_isolation=_ENCODINGS, threshold=1).best()
    except OSError as error:
        raise InputError(f"Could not read {path}: {error.strerror}.") from error
    if decoded is None:
        raise InputError(f"{path} is not text. Save it as UTF-8.")
    return StringIO(str(decoded), newline=None).read()


def read_columns(path: Path, columns: Sequence[str]) -> list[list[str]]:
    """The named columns of a delimited file. Its header is the first line that holds them all."""
    lines = read_text(path).splitlines(keepends=True)
    for start, line in enumerate(lines):
        if not all(column in line.lower() for column in columns):
            continue
        try:
            delimiter = csv.Sniffer().sniff(line, ",;\t|").delimiter
        except csv.Error:
            continue
        header, *rows = csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=True)
        found = [cell.strip().lower() for cell in header]
        if set(columns) <= set(found):
            padded = (row + [""] * len(found) for row in rows if "".join(row).strip())
            return [[row[found.index(column)].strip() for column in columns] for row in padded]
    raise InputError(f"{path} has no header with the columns {', '.join(columns)}. Add one.")
