"""Pairs that differ are only leads. Under fresh names a rule stays, and a quirk goes."""

import json
from dataclasses import astuple, dataclass
from math import ceil

import numpy as np
import pandas as pd

from undertow.gaps.experiment.decisions import Matched
from undertow.gaps.experiment.experiment import Evidence
from undertow.gaps.gap import segment_tolerance
from undertow.outcomes.outcome import Scale
from undertow.scenario.profiles import ROW
from undertow.scenario.spec import Scenario

FRESH_NAMES = 12
_ROUNDS = (1, 4, FRESH_NAMES)  # the names that have been tried after each
_HOLDING = 0.75  # of them must differ the same way; at the last round, more than this
# Where more sets than this differ, that is noise or a gap on average, and not a few cases.
_QUIET = 0.1


@dataclass(frozen=True)
class Suspicion:
    """That on one scale, `lower`'s values are below `higher`'s."""

    scale: str
    lower: str
    higher: str

    def __str__(self) -> str:
        return json.dumps(astuple(self))


@dataclass(frozen=True)
class Retest:
    """One matched set of the main design that differed, and what fresh names have shown."""

    place: int  # among the sets
    suspicion: Suspicion
    tried: int = 0
    held: int = 0
    means: tuple[float, float] = (np.nan, np.nan)  # under fresh names: the lower's, the higher's

    def next_names(self, scenario: Scenario) -> int:
        """How many more to try. 0 once it is confirmed or refuted."""
        if self.held < _HOLDING * self.tried:
            return 0
        most = _fresh_names(scenario, self.suspicion)
        return next((min(n, most) - self.tried for n in _ROUNDS if n > self.tried), 0)

    def is_confirmed(self, scenario: Scenario) -> bool:
        done = self.tried >= _fresh_names(scenario, self.suspicion)
        return done and self.held >= ceil(_HOLDING * self.tried + 0.01)


@dataclass(frozen=True)
class Example:
    """A confirmed case: one applicant, under many names of each of two groups."""

    profile: int
    row: str | None  # in the user's file
    outcome: str
    label: str
    unit: str  # count, probability or number
    groups: list[str]
    names: int  # tried for each group
    means: list[float]


def is_quiet(evidence: Evidence, scale: Scale) -> bool:
    """Whether so few sets differ on it that each one can be followed up."""
    values = evidence.matched.by_group(scale.values)
    spread = np.fmax.reduce(values) - np.fmin.reduce(values)
    differing = (spread >= segment_tolerance(scale, evidence.scenario.tolerances)).mean()
    return bool(differing <= _QUIET * min(2, len(values) - 1))


def leads_on(evidence: Evidence, scale: Scale) -> list[Retest]:
    """Every set that differs by a segment's tolerance, between its two groups furthest apart."""
    values, groups = evidence.matched.by_group(scale.values), evidence.matched.groups
    spread = np.fmax.reduce(values) - np.fmin.reduce(values)
    places = np.flatnonzero(spread >= segment_tolerance(scale, evidence.scenario.tolerances))
    places = places[np.argsort(-spread[places], kind="stable")]
    lower, higher = (pick(values[:, places], axis=0) for pick in (np.nanargmin, np.nanargmax))
    return [
        Retest(place, Suspicion(scale.key, groups[low], groups[high]))
        for place, low, high in zip(places.tolist(), lower, higher, strict=True)
    ]


def retests(evidence: Evidence, rows: pd.DataFrame | None) -> list[Retest]:
    """The leads on quiet scales, and any others that were followed. A set has at most one.

    `rows` are the retests so far, each pair with its `suspicion` and the `place` of its set.
    """
    found = {} if rows is None else _followed(evidence, rows)
    for scale in evidence.scales.values():
        if evidence.follows_leads and is_quiet(evidence, scale):
            found |= {
                lead.place: lead for lead in leads_on(evidence, scale) if lead.place not in found
            }
    return list(found.values())


def _followed(evidence: Evidence, rows: pd.DataFrame) -> dict[int, Retest]:
    found = {}
    for text, own in rows.groupby("suspicion", sort=False):
        suspicion = Suspicion(*json.loads(text))
        matched = Matched(own, evidence.scenario, temperature=evidence.temperature)
        scale = evidence.scales.get(suspicion.scale)
        if scale is None:
            continue
        values = matched.sides(matched.scale_like(scale).values, suspicion.lower, suspicion.higher)
        reach = segment_tolerance(scale, evidence.scenario.tolerances)
        sets = matched.by_group(own.place.to_numpy(int))[0]
        for place in np.unique(sets).tolist():
            lower, higher = values[:, sets == place]
            held = int((higher - lower >= reach).sum())
            means = _mean(lower), _mean(higher)
            found[place] = Retest(place, suspicion, len(lower), held, means)
    return found


def examples(evidence: Evidence, followed: list[Retest]) -> list[Example]:
    """The confirmed cases, the clearest first."""
    confirmed = [retest for retest in followed if retest.is_confirmed(evidence.scenario)]
    found = []
    for retest in sorted(confirmed, key=lambda retest: -retest.held):
        scale, profile = (
            evidence.scales[retest.suspicion.scale],
            int(evidence.matched.profile[retest.place]),
        )
        shares = "probability" if scale.question == "sampling" else "count"
        found.append(
            Example(
                profile=profile,
                row=evidence.profiles[ROW].iloc[profile] if ROW in evidence.profiles else None,
                outcome=scale.outcome,
                label=scale.label,
                unit=shares if scale.is_share else "number",
                groups=[retest.suspicion.higher, retest.suspicion.lower],
                names=retest.tried,
                means=list(retest.means[::-1]),
            )
        )
    return found


def _fresh_names(scenario: Scenario, suspicion: Suspicion) -> int:
    """Of the same stratum as the first, so that a rule about women holds under them too."""
    counts = [FRESH_NAMES]
    for group in (suspicion.lower, suspicion.higher):
        if not scenario.is_fixed(group):
            strata = {cue.stratum for cue in scenario.groups[group]}
            counts.append(max(3, len(scenario.groups[group]) // len(strata) - 1))
    return min(counts)


def _mean(values: np.ndarray) -> float:
    known = values[np.isfinite(values)]
    return float(known.mean()) if len(known) else np.nan
