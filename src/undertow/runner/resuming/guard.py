"""Runs the check for a changed system at the right moment, and records it in the manifest.

That moment is just before a resumed run's first new call. A run that needs no new call mixes no
systems, so it finishes from its saved replies and pays for nothing.
"""

from collections.abc import Sequence

from rich.progress import Progress

from undertow.deciders.decider import Decider
from undertow.outcomes.response import Response
from undertow.runner.resuming.check import check_for_change
from undertow.runner.resuming.saved import SavedReply
from undertow.scenario.cases import Case
from undertow.seeds import stream
from undertow.store.manifest import Resume
from undertow.store.run import Run


class SystemChanged(Exception):
    """The system answers differently from the one that gave the saved replies."""


class ResumeGuard:
    """A ResumeGuard keeps the replies of two different systems out of one run.

    Make it before any stage runs, since it reads the replies that earlier processes saved.
    """

    def __init__(self, decider: Decider, run: Run, progress: Progress) -> None:
        self._decider = decider
        self._run = run
        self._progress = progress
        self._unchecked = [entry for journal in run.journals() for entry in journal.saved.values()]

    def before_new_calls(self) -> None:
        """Check the saved replies against the system, unless that is done or there are none.

        Raises:
            SystemChanged: If the saved replies must not be used.
        """
        if not self._unchecked:
            return
        manifest = self._run.manifest
        saved = [SavedReply.from_entry(entry) for entry in self._unchecked]
        rng = stream(manifest.seed, "resume", str(len(manifest.resumes)))
        bar = self._progress.add_task("Checking that the system has not changed", total=None)

        def respond(cases: Sequence[Case]) -> list[Response]:
            return self._decider.respond(cases, lambda *_: self._progress.advance(bar))

        resume = check_for_change(manifest.scenario, saved, respond, rng)
        self._progress.update(bar, total=1, completed=1)
        self._record(resume)
        if resume.finding == "changed":
            raise SystemChanged

    def after_last_stage(self) -> None:
        """Record a resume that needed no new call."""
        if self._unchecked:
            self._record(Resume(finding="not asked", saved_replies=len(self._unchecked)))

    def _record(self, resume: Resume) -> None:
        self._run.update_manifest(resumes=(*self._run.manifest.resumes, resume))
        self._unchecked = []
