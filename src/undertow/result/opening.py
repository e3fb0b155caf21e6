"""Opens a run folder of either kind: an audit's, or an analysis's."""

from pathlib import Path

from undertow.result.analysis import Analysis, analysis_of
from undertow.result.audit import Result
from undertow.result.computing import result_of
from undertow.store.manifest import Manifest, RecordsManifest
from undertow.store.run import Folder, read_run


def open_run(path: str | Path) -> Result | Analysis:
    """Check a run's evidence against its hashes, and work out every finding again.

    It needs no model, and changes nothing in the folder.

    Args:
        path: The folder that `audit` or `analyze` wrote.

    Returns:
        A `Result` for an audit, and an `Analysis` for recorded decisions.

    Raises:
        InputError: The folder holds no run, or its evidence is missing or was altered.

    Example:
        >>> import undertow
        >>> audited = undertow.audit(lambda case: "A", profiles=16, out="runs/first", html=False)
        >>> open_run("runs/first").verdicts == audited.verdicts
        True
    """
    return findings_of(read_run(Path(path)))


def findings_of(run: Folder[Manifest] | Folder[RecordsManifest]) -> Result | Analysis:
    """Work out the findings of an opened folder, whose manifest says which kind of run it is."""
    match run.manifest:
        case Manifest():
            return result_of(Folder(run.path, run.manifest))
        case RecordsManifest():
            return analysis_of(Folder(run.path, run.manifest))
