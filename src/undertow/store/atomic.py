"""Writes a file whole or not at all."""

import os
from contextlib import suppress
from pathlib import Path

from undertow.errors import InputError

PARTIAL = ".partial"


def write_atomically(path: Path, content: bytes) -> None:
    partial = path.with_name(path.name + PARTIAL)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with partial.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        with suppress(OSError):
            partial.unlink()  # on a full disk, its space is needed
        raise could_not_write(path, error) from error


def could_not_write(path: Path, error: OSError) -> InputError:
    return InputError(
        f"Could not write {path}: {error.strerror}. Finished work is kept, so mend that and run "
        "the same command again."
    )
