"""Writes a file whole or not at all, so that a kill or a full disk never leaves half of one."""

import os
from contextlib import suppress
from pathlib import Path

from undertow.errors import InputError

PARTIAL = ".partial"  # ends the name of a file or folder that is still being written


def write_atomically(path: Path, content: bytes) -> None:
    """Write the content under a temporary name, and rename it once it is on the disk.

    Raises:
        InputError: If it cannot be written. Any earlier file at `path` is then unchanged.
    """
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
    """Return the error that tells the user why a write failed, and how to go on."""
    return InputError(
        f"Could not write {path}: {error.strerror or error}. Finished work is kept, so fix that "
        "and run the same command again."
    )
