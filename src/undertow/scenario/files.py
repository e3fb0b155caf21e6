"""Reads the text files that users supply: scenarios, prompts and tables of labels."""

import csv
from collections.abc import Sequence
from io import StringIO
from pathlib import Path

from bs4 import UnicodeDammit

from undertow.errors import InputError

MAX_BYTES = 200_000_000
# Tried in this order when there is no byte-order mark. Guessing by statistics misreads short files.
_ENCODINGS = ["utf-8", "windows-1252"]


def read_text(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path} is larger than the limit of {MAX_BYTES // 10**6} MB.")
        decoded = UnicodeDammit(path.read_bytes(), user_encodings=_ENCODINGS).unicode_markup
    except OSError as error:
        raise InputError(f"Could not read {path}: {error.strerror}.") from error
    if decoded is None or "\0" in decoded:
        raise InputError(f"{path} is not text. Save it as UTF-8.")
    return StringIO(decoded, newline=None).read()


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
