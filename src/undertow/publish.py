"""Writes a run's result.json, figures and report.html from its evidence."""

from pathlib import Path

from undertow.result import Result, analyse
from undertow.store.atomic import write_atomically
from undertow.store.run import Run, locked, read_run


def publish(run: Run, *, html: bool = True) -> Result:
    result = analyse(run)
    write_atomically(run.path / "result.json", result.to_json().encode())
    if not html:
        result.report.unlink(missing_ok=True)  # an earlier one may lack a stage that has run since
        return result
    from undertow.report.page import render  # Matplotlib is slow to import

    page, files = render(result, run)
    for name, content in files.items():
        write_atomically(run.path / "figures" / name, content)
    write_atomically(result.report, page.encode())
    return result


def republish(path: Path) -> Result:
    read_run(path)  # what is not a run is refused before a lock is left in it
    with locked(path):
        return publish(read_run(path))
