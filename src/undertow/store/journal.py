"""A file to which replies are added one at a time, so that a stop loses only the calls under way.

Each line is a checksum, a space, and a JSON object with one key. A line that was cut short or
altered fails its checksum, and counts as never written.
"""

import json
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from undertow.store.atomic import could_not_write

Entry = dict[str, Any]  # anything that JSON can hold


class Journal:
    """A Journal holds entries by key, and keeps them in a file that only grows.

    Attributes:
        saved: Every entry so far, from earlier processes and from this one.
    """

    def __init__(self, path: Path) -> None:
        self._path = path
        self.saved: dict[str, Entry] = {}
        lines = path.read_bytes().splitlines() if path.is_file() else []
        for line in lines:
            checksum, _, content = line.partition(b" ")
            if content and checksum == _checksum(content):
                self.saved.update(json.loads(content))

    @contextmanager
    def adding(self) -> Iterator[Callable[[str, Entry], None]]:
        """Open the file, and give a function that saves one entry under a key."""

        def add(key: str, entry: Entry) -> None:
            content = json.dumps({key: entry}).encode()
            if not file.closed:  # a call may end just after Ctrl-C
                # The line break comes first, to end any line that a kill has cut short.
                file.write(b"\n" + _checksum(content) + b" " + content)
                file.flush()
            self.saved[key] = entry

        try:
            self._path.parent.mkdir(exist_ok=True)
            with self._path.open("ab") as file:
                yield add
        except OSError as error:
            raise could_not_write(self._path, error) from error


def _checksum(content: bytes) -> bytes:
    return str(zlib.crc32(content)).encode()
