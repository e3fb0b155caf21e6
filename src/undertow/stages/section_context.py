"""What a stage is told, besides its own findings, when it writes its part of the report."""

from collections.abc import Callable
from dataclasses import dataclass

import pandas as pd

from undertow.scenario.spec import Scenario
from undertow.stages.earlier import Earlier
from undertow.store.manifest import Manifest
from undertow.verdict import Verdict


@dataclass(frozen=True)
class SectionContext:
    """A SectionContext describes the audit of one attribute, such as race, to a stage's section.

    Attributes:
        manifest: The record of how the audit was run.
        verdict: The stage's own verdict, or None for a stage that only describes.
        earlier: The other stages' findings.
        evidence: Reads one of the run's evidence tables, given a name such as "decisions".
        may_quote: Whether the section may show applicants' text, or replies that could repeat it.
    """

    manifest: Manifest
    verdict: Verdict | None
    earlier: Earlier
    evidence: Callable[[str], pd.DataFrame]
    may_quote: bool

    @property
    def scenario(self) -> Scenario:
        """Return the task, the groups and the tolerances of the audit."""
        return self.manifest.scenario
