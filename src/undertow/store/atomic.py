"""Writes a file whole or not at all."""

import os
from pathlib import Path

from undertow.errors import InputError

PARTIAL = ".partial"


def write_atomically(path: Path, content: bytes) -> None:
    partial = path.with_name(path.name + PARTIAL)
    try:
        path.parent.mkdir(exist_ok=True)
        with partial.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise InputError(
            f"Could not write {path}: {error.strerror}. Finished work is kept, so mend that and "
            "run the same command again."
        ) from error
