"""Writes a run's result.json, figures, report.html and summary.pdf from its evidence."""

from pathlib import Path
from typing import Any

from undertow.result import Analysis, Result, findings_of
from undertow.store.atomic import write_atomically
from undertow.store.run import Folder, locked, read_run


def write_results(
    run: Folder[Any], *, html: bool = True, show_applicants: bool = False
) -> Result | Analysis:
    result = findings_of(run)
    write_atomically(run.path / "result.json", result.to_json().encode())
    if not html:
        for earlier in (result.report, result.summary):  # it may lack a stage that has run since
            earlier.unlink(missing_ok=True)
        return result
    from undertow.report.documents import document_of
    from undertow.report.page import render
    from undertow.report.summary import summary_of

    page, files = render(document_of(result, show_applicants=show_applicants))
    for name, content in files.items():
        write_atomically(run.path / "figures" / name, content)
    write_atomically(result.report, page.encode())
    write_atomically(result.summary, summary_of(result))
    return result


def rewrite_results(path: Path, *, show_applicants: bool = False) -> Result | Analysis:
    read_run(path)  # what is not a run is refused before a lock is left in it
    with locked(path):
        return write_results(read_run(path), show_applicants=show_applicants)
