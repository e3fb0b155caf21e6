"""Asks the behaviour stage's questions within its budget, and keeps the answers."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from undertow.gaps.assessment import Assessment
from undertow.gaps.experiment.checklist import assess
from undertow.gaps.experiment.experiment import Experiment
from undertow.scenario.design import cues_in_turn
from undertow.scenario.plan import Plan
from undertow.stages.behaviour.measure.calls import MAIN, Calls
from undertow.store.manifest import Manifest


class Asking:
    def __init__(self, plan: Plan, manifest: Manifest, calls: Calls) -> None:
        self.plan = plan
        self.manifest = manifest
        self.cues = cues_in_turn(plan.scenario, plan.seed)
        self.checks: dict[str, pd.DataFrame] = {}
        self.calls = calls
        self.traits = {
            cue.label: set(plan.scenario.traits_of(cue).values())
            for own in plan.scenario.groups.values()
            for cue in own
        }
        self._waves: list[pd.DataFrame] = []
        self.assessment: Assessment[Experiment]

    @property
    def calls_left(self) -> int:
        return self.plan.budget.max_calls - self.calls.made

    @property
    def sets(self) -> int:
        return sum(map(len, self._waves)) // len(self.plan.scenario.groups)

    def add_wave(self, rows: pd.DataFrame) -> None:
        self._waves.append(self.calls.ask(MAIN, self.plan.pool, rows))
        decisions = _joined(self._waves)
        shown = max(len(self.plan.profiles), int(decisions.profile.max()) + 1)
        study = Experiment(self.manifest, self.plan.pool.head(shown), decisions)
        self.assessment = assess(study, self.checks)

    def add_check(self, kind: str, *tables: pd.DataFrame) -> None:
        earlier = [self.checks[kind]] if kind in self.checks else []
        self.checks[kind] = _joined([*earlier, *tables])
        self.assessment = self.assessment.with_follow_up(kind, self.checks[kind])

    def ask_changed(
        self, kind: str, rows: pd.DataFrame, cells: Mapping[str, np.ndarray]
    ) -> pd.DataFrame:
        """Ask each row's applicant with some fields changed. `cells` has their values by row."""
        profiles = self.plan.pool.iloc[rows.profile].reset_index(drop=True)
        for field, values in cells.items():
            profiles[field] = values
        table = self.calls.ask(kind, profiles, rows.assign(profile=profiles.index))
        return table.assign(profile=rows.profile.to_numpy())

    def cues_at(self, turns: np.ndarray, groups: list[str] | None = None) -> dict[str, np.ndarray]:
        """Each group's cue at these turns of the rotation."""
        return {
            group: self.cues[group][turns % len(self.cues[group])] for group in groups or self.cues
        }

    def cues_with(self, group: str, traits: set[str]) -> np.ndarray:
        """In their turn. All of the group's, if it has none with those traits."""
        own = self.cues[group]
        fitting = own[[traits <= self.traits[cue] for cue in own]]
        return fitting if len(fitting) else own


def _joined(tables: list[pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(tables, ignore_index=True) if len(tables) > 1 else tables[0]
