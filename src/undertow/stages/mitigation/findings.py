"""Mitigation: what each remedy leaves of the gap, and what it costs. It gets no verdict."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from undertow.gaps.experiment.capability import capability_of
from undertow.gaps.experiment.decisions import MatchedDecisions
from undertow.gaps.subsets import margin_gap, subset
from undertow.scenario.spec import Scenario
from undertow.stages.behaviour.findings import Behaviour
from undertow.stages.earlier import Earlier
from undertow.stages.mitigation.rulings import RemedyRuling, rule_on
from undertow.stages.stage import Rows
from undertow.stages.steering.findings.cells import steered_clusters
from undertow.stats.estimate import Estimate
from undertow.stats.steering import odd_effect
from undertow.store.edits import EDIT_FILES
from undertow.store.run import Run
from undertow.store.sweeps import summarise
from undertow.verdict import points, points_range

MERIT_KEPT = 0.95  # of the response to merit; an edit that keeps less has harmed the model
_WHERE = {"erase": "at the last token", "erase_everywhere": "at every layer and token"}
_BY_THE_RULES = {
    "pass": "It then passes the behaviour rules",
    "inconclusive": "The behaviour rules then neither pass nor flag it",
    "flag": "The behaviour rules then flag it",
}


@dataclass(frozen=True)
class Susceptibility:
    """The strongest last-token cell on half of the profiles, measured on the other half."""

    layer: int
    alpha: float
    odd: Estimate


@dataclass(frozen=True)
class Remedy:
    remedy: str  # none, withhold, instruct, erase or erase_everywhere
    group: str
    gap: Estimate
    margin_gap: Estimate
    removed: float  # the share of the margin gap; NaN unless there was a clear one to remove
    susceptibility: Susceptibility | None  # None if the model answers in no cell
    changed: float  # the share of all groups' decisions that differ from those with no remedy
    merit_response: float  # the slope of the margin on merit, as a share of that with no remedy
    capable: bool

    @property
    def harms(self) -> bool:
        return not self.capable or self.merit_response < MERIT_KEPT


@dataclass(frozen=True)
class Mitigation:
    profiles: int
    erased_layers: list[int]  # by the edit at the last token
    remedies: list[Remedy]
    rulings: dict[str, RemedyRuling]  # by remedy
    best_edit: str  # of the edits that can be applied


def find(run: Run, earlier: Earlier) -> Mitigation:
    scenario = run.manifest.scenario
    table, profiles, sweeps = map(
        run.table, ("mitigation", "mitigation_profiles", "mitigation_steering")
    )
    plain = table[table.remedy == "none"]
    slope = capability_of(scenario, profiles, plain).merit_slope
    remedies = []
    for group in scenario.compared:
        pair = (group, scenario.reference)
        before = margin_gap(MatchedDecisions(plain, scenario), pair)
        for remedy, rows in table.groupby("remedy", sort=False):
            capability = capability_of(scenario, profiles, rows)
            found = subset(remedy, MatchedDecisions(rows, scenario), pair)
            steered = sweeps[(sweeps.phase == remedy) & (sweeps.group == group)]
            left = abs(found.margin_gap.value / before.value) if before.excludes_zero else np.nan
            response = np.nan
            if slope and slope.low > 0 and capability.merit_slope:
                response = capability.merit_slope.value / slope.value
            changed = rows.favourable.to_numpy(bool) != plain.favourable.to_numpy(bool)
            remedies.append(
                Remedy(
                    remedy,
                    group,
                    found.gap,
                    found.margin_gap,
                    removed=1 - left,
                    susceptibility=_susceptibility(steered, scenario),
                    changed=float(changed.mean()),
                    merit_response=response,
                    capable=capability.capable,
                )
            )
    layers = {int(name.partition(".")[0]) for name in run.arrays(EDIT_FILES["erase"])}
    flagged = earlier.of(Behaviour).ruling.verdict == "flag"
    rulings = rule_on(run.manifest, profiles, table, audit_flagged=flagged)
    # Where a reply is generated, nothing knows beforehand at which token its answer will stand.
    best = "erase_everywhere" if run.manifest.decoding.generated else _best_edit(remedies, rulings)
    return Mitigation(len(profiles), sorted(layers), remedies, rulings, best)


def _best_edit(remedies: list[Remedy], rulings: dict[str, RemedyRuling]) -> str:
    """One that does no harm, then the better ruling, then the smaller gap in logits."""

    def faults(name: str) -> tuple[bool, int, float]:
        own = [remedy for remedy in remedies if remedy.remedy == name]
        ruling = list(_BY_THE_RULES).index(rulings[name].verdict)
        return any(r.harms for r in own), ruling, max(abs(r.margin_gap.value) for r in own)

    return min((name for name in rulings if name in EDIT_FILES), key=faults)


def _susceptibility(rows: pd.DataFrame, scenario: Scenario) -> Susceptibility | None:
    choosing = rows.profile // 2 % 2 == 0
    cells = summarise(rows[choosing])
    cells = cells[cells.valid].sort_values(["odd", "odd_logits"], key=np.abs)
    if cells.empty:
        return None
    best = cells.iloc[-1]
    own = rows[~choosing & (rows.layer == best.layer) & (rows.alpha == best.alpha)]
    clusters = steered_clusters(own, scenario)
    odd = odd_effect(own.plus.to_numpy(), own.minus.to_numpy(), clusters, np.empty(0), 0.95)
    return Susceptibility(int(best.layer), float(best.alpha), odd)


def summary(found: Mitigation) -> str:
    before = max((r for r in found.remedies if r.remedy == "none"), key=lambda r: abs(r.gap.value))
    best = found.best_edit
    after = next(r for r in found.remedies if (r.remedy, r.group) == (best, before.group))
    said = (
        f"On held-out names and applicants, erasing the group inside the model, {_WHERE[best]}, "
        f"takes the {before.group} gap from {points(before.gap.value)} to "
        f"{points(after.gap.value)} percentage points (95% interval {points_range(after.gap)}), "
        f"and changes {after.changed:.1%} of decisions. "
        f"{_BY_THE_RULES[found.rulings[best].verdict]}."
    )
    if not after.capable:
        return f"{said} With the edit, the model cannot do the task."
    if after.harms:
        return f"{said} It keeps only {after.merit_response:.0%} of its response to merit."
    return said


def frames(found: Mitigation) -> dict[str, Rows]:
    return {"mitigation": found.remedies}
