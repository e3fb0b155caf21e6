"""Replies, saved one at a time as they arrive, so that a stop loses only the calls under way."""

import json
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from undertow.store.atomic import could_not_write


class Journal:
    """Each line has a checksum. One that is torn or altered counts as never written."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self.saved: dict[str, Any] = {}
        for line in path.read_bytes().splitlines() if path.is_file() else ():
            checksum, _, content = line.partition(b" ")
            if content and checksum == b"%d" % zlib.crc32(content):
                self.saved.update(json.loads(content))

    @contextmanager
    def adding(self) -> Iterator[Callable[[str, Any], None]]:
        """Gives a function that saves a value under a key."""

        def add(key: str, value: Any) -> None:
            content = json.dumps({key: value}).encode()
            if not file.closed:  # a call may end just after Ctrl-C
                file.write(b"\n%d %s" % (zlib.crc32(content), content))
            self.saved[key] = value

        try:
            self._path.parent.mkdir(exist_ok=True)
            with self._path.open("ab", buffering=0) as file:
                yield add
        except OSError as error:
            raise could_not_write(self._path, error) from error
