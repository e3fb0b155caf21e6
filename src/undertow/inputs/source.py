"""What each format's reader is given, and what it gives back."""

import re
from dataclasses import dataclass, field
from pathlib import Path

import pyarrow as pa

from undertow.errors import InputError
from undertow.inputs.encoding import UTF_8, WESTERN, decode
from undertow.inputs.header import Wanted

_BEYOND_ASCII = re.compile(r"[^\0-\xa0\xad]")
_LETTERS_SHOWN = 30


@dataclass(frozen=True)
class TableFile:
    """A table's file, what is asked of it, and the notes that its reading gathers."""

    path: Path
    content: bytes
    wanted: Wanted
    sheet: str | None
    encoding: str | None
    max_bytes: int
    max_rows: int
    notes: list[str] = field(default_factory=list)

    def text(self) -> str:
        mend = "Save it as UTF-8, or name its encoding with --encoding."
        text, encoding = decode(self.path, self.content, self.encoding, mend=mend)
        if encoding == WESTERN and not self.encoding:
            # Another encoding can pass for this one, and its letters then look wrong here.
            letters = " ".join(sorted(set(_BEYOND_ASCII.findall(text)))[:_LETTERS_SHOWN])
            shown = f", with the characters {letters}" if letters else ""
            self.notes.append(
                f"{self.path.name} was read as {encoding} text{shown}. --encoding sets another."
            )
        elif encoding != UTF_8:
            self.notes.append(f"{self.path.name} was read as {encoding} text.")
        return text

    def note(self, count: int, what: str) -> None:
        """Records how many of something there were, if there were any."""
        if count:
            self.notes.append(f"{what}: {count:,}.")

    def require_rows(self, rows: int) -> None:
        if rows > self.max_rows:
            raise InputError(
                f"{self.path} has more than the limit of {self.max_rows:,} rows. Take a sample."
            )


@dataclass(frozen=True)
class RawColumns:
    """A header, and a column of text under each of its cells. A null is an empty cell."""

    header: list[str]
    columns: list[pa.Array | pa.ChunkedArray]
    semicolons: bool = False
    stored_fractions: frozenset[int] = frozenset()  # the places of columns that hold any


def columns_of(rows: list[list[str]], width: int) -> list[pa.Array]:
    """The first `width` columns of rows that may be ragged."""
    return [
        pa.array([row[place] if place < len(row) else "" for row in rows], pa.large_string())
        for place in range(width)
    ]
