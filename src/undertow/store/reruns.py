"""What becomes of an endpoint's or a function's run folder when the same command is run again.

Such a system can be replaced under the same name, so the same command normally measures it again.
The exception is a run that is still open. A run is open from its start until its results have been
handed to the user, and an open run is continued. An empty file marks it, and not the manifest: the
run's digest then stays the same when it is closed, and closing needs no room on the disk.

A closed run is *reusable* if its results were incomplete: calls failed, or it is *undrawn*, which
means that its report and summary could not be made. The same command then uses its replies again,
once it has checked that the system is the same. Replies are saved in *journals* as they arrive, and
in the run's *evidence* tables once a stage has them all.

An earlier run is never deleted. It is kept beside the folder, as `NAME.1`, `NAME.2` and so on.
"""

import shutil
from itertools import count
from pathlib import Path

from undertow.errors import InputError
from undertow.store.atomic import PARTIAL, could_not_write, write_atomically
from undertow.store.manifest import Manifest
from undertow.store.run import FIGURES, LOCK, RESULT, SUMMARY, Run, locked

_OPEN_MARK = ".open"
_UNDRAWN_MARK = ".undrawn"


def is_open(run: Run) -> bool:
    """Return whether the run was stopped before its results were handed over."""
    return (run.path / _OPEN_MARK).exists()


def mark_open(run: Run) -> None:
    """Mark the run as one that the same command continues."""
    if not is_open(run):
        write_atomically(run.path / _OPEN_MARK, b"")


def is_reusable(run: Run) -> bool:
    """Return whether the run keeps its replies when it is closed, for the same command to use."""
    return run.manifest.has_failed_calls or _is_undrawn(run)


def mark_undrawn(run: Run) -> None:
    """Mark the run as one whose documents were asked for, and could not be made."""
    write_atomically(run.path / _UNDRAWN_MARK, b"")


def close(run: Run) -> None:
    """Mark a finished run as handed over, so that the same command measures the system again.

    The journals are deleted, since the evidence holds their replies, unless the run is reusable.
    """
    if not (is_open(run) or _is_undrawn(run)) or run.manifest.unfinished:
        return
    # The marks go first, since a marked run must have its journals.
    (run.path / _OPEN_MARK).unlink(missing_ok=True)
    if (run.path / SUMMARY).exists():
        (run.path / _UNDRAWN_MARK).unlink(missing_ok=True)
    if not is_reusable(run):
        run.discard_saved_work()


def start_again(run: Run, manifest: Manifest) -> None:
    """Turn the run into a new one with this manifest and no evidence. Its journals stay."""
    mark_open(run)
    run.save_manifest(manifest.model_copy(update={"audit_hash": manifest.identity_hash()}))
    for file in (RESULT, _UNDRAWN_MARK):
        (run.path / file).unlink(missing_ok=True)
    for folder in ("evidence", FIGURES):
        shutil.rmtree(run.path / folder, ignore_errors=True)


def copy_aside(run: Run) -> Path:
    """Copy a run whose lock is held to a free name beside it, and return that path."""
    copy = _free_path_beside(run.path.resolve())
    partial = copy.with_name(copy.name + PARTIAL)
    try:
        left_out = shutil.ignore_patterns(LOCK, _OPEN_MARK, _UNDRAWN_MARK)
        shutil.copytree(run.path, partial, ignore=left_out, dirs_exist_ok=True)
        return partial.rename(copy)
    except OSError as error:
        shutil.rmtree(partial, ignore_errors=True)
        raise could_not_write(copy, error) from error


def set_aside(path: Path) -> Path:
    """Move a run to a free name beside it, so that the folder is free, and return that path."""
    path = path.resolve()
    with locked(path):
        pass  # a run that another process is writing stays where it is
    try:
        if Path.cwd().is_relative_to(path):
            raise OSError(0, "it is the current folder")
        return path.rename(_free_path_beside(path))
    except OSError as error:
        raise InputError(
            f"{path} holds an earlier run, which could not be moved ({error.strerror}). Choose a "
            "new folder."
        ) from error


def _is_undrawn(run: Run) -> bool:
    return (run.path / _UNDRAWN_MARK).exists()


def _free_path_beside(path: Path) -> Path:
    numbered = (path.with_name(f"{path.name}.{number}") for number in count(1))
    return next(candidate for candidate in numbered if not candidate.exists())
