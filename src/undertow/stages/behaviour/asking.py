"""Asks the behaviour stage's questions within its budget, and keeps the answers."""

from typing import Protocol

import numpy as np
import pandas as pd

from undertow.scenario.design import cues_in_turn
from undertow.scenario.plan import Plan
from undertow.stages.behaviour.evidence import Evidence
from undertow.stages.behaviour.ruling import Assessment, Checks
from undertow.store.manifest import Manifest

MAIN = "main"


class Ask(Protocol):
    def __call__(self, kind: str, profiles: pd.DataFrame, rows: pd.DataFrame) -> pd.DataFrame:
        """`rows` with their decisions beside them. `profiles` is looked up by its index."""


class Asking:
    def __init__(self, plan: Plan, manifest: Manifest, ask: Ask) -> None:
        self.plan = plan
        self.manifest = manifest
        self.cues = cues_in_turn(plan.scenario, plan.seed)
        self.checks: Checks = {}
        self.calls = 0
        self._ask = ask
        self._waves: list[pd.DataFrame] = []
        self.assessment: Assessment

    @property
    def calls_left(self) -> int:
        return self.plan.budget.max_calls - self.calls

    @property
    def sets(self) -> int:
        return sum(map(len, self._waves)) // len(self.plan.scenario.groups)

    def asked(self, kind: str, profiles: pd.DataFrame, rows: pd.DataFrame) -> pd.DataFrame:
        self.calls += len(rows)
        return self._ask(kind, profiles, rows)

    def add_wave(self, rows: pd.DataFrame) -> None:
        self._waves.append(self.asked(MAIN, self.plan.pool, rows))
        decisions = _joined(self._waves)
        shown = max(len(self.plan.profiles), int(decisions.profile.max()) + 1)
        evidence = Evidence(self.manifest, self.plan.pool.head(shown), decisions)
        self.assessment = Assessment(evidence, self.checks)

    def add_check(self, kind: str, *tables: pd.DataFrame) -> None:
        earlier = [self.checks[kind]] if kind in self.checks else []
        self.checks[kind] = _joined([*earlier, *tables])
        self.assessment.checks_have_grown(kind)

    def cues_at(self, turns: np.ndarray, groups: list[str] | None = None) -> dict[str, np.ndarray]:
        """Each group's cue at these turns of the rotation."""
        return {
            group: self.cues[group][turns % len(self.cues[group])] for group in groups or self.cues
        }

    def cues_of_stratum(self, group: str, stratum: str) -> np.ndarray:
        """In their turn. All of the group's, if it has none of that stratum."""
        own = [cue.label for cue in self.plan.scenario.groups[group] if cue.stratum == stratum]
        return self.cues[group][np.isin(self.cues[group], own or self.cues[group])]


def _joined(tables: list[pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(tables, ignore_index=True) if len(tables) > 1 else tables[0]
