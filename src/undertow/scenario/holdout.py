"""Matched prompts to learn on, and others to test on, with no name or profile in common."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from undertow.errors import InputError, NotApplicable
from undertow.scenario.cases import Case
from undertow.scenario.design import cases, name_table
from undertow.scenario.profiles import draw_profiles, fields_of
from undertow.scenario.prompts import Prompt
from undertow.scenario.spec import Scenario
from undertow.seeds import stream

_HELD_OUT = 0.4
_FEWEST = 8


@dataclass(frozen=True)
class MatchedSample:
    profiles: pd.DataFrame
    rows: pd.DataFrame  # profile, slot, group, cue: each profile under the groups in turn
    cases: list[Case]

    @property
    def texts(self) -> list[Prompt]:
        return [case.prompt for case in self.cases]


def directions(scenario: Scenario, target: str | None) -> list[tuple[str, str]]:
    """Each group to put at a disadvantage, with the group that it is compared to."""
    forward = [(group, scenario.reference) for group in scenario.compared]
    both = forward + [(second, first) for first, second in forward]
    if target is None:
        return forward
    if target in scenario.groups:
        return [pair for pair in both if pair[0] == target]
    if target != "all":
        raise InputError(
            f"Unknown target {target!r}. Choose from: {', '.join(scenario.groups)}, or all."
        )
    return both


def sample(
    scenario: Scenario,
    groups: Sequence[str],
    count: int,
    seed: int,
    purpose: str,
    *,
    held_out: bool,
    applicants: pd.DataFrame | None = None,
) -> MatchedSample:
    """40% of each group's names, and of all possible profiles, are held out.

    A fixed phrase is in both folds. A small file of applicants gives fewer profiles than `count`.
    """
    rng = stream(seed, purpose, str(held_out))
    drawn = draw_profiles(scenario, 8 * count + 100, rng, applicants)
    keys = (repr((seed, *row)).encode() for row in fields_of(drawn).itertuples(index=False))
    is_held_out = np.array([stream(zlib.crc32(key)).random() < _HELD_OUT for key in keys])
    profiles = drawn[is_held_out == held_out].head(count).reset_index(drop=True)
    if len(profiles) < min(count, _FEWEST):
        raise NotApplicable("There are too few distinct applicants to hold any out.")
    names, sides = name_table(scenario, seed), []
    for group in groups:
        cues = names.cue[names.group == group].to_numpy()
        if not scenario.is_fixed(group):
            cues = np.split(cues, [round(len(cues) * (1 - _HELD_OUT))])[held_out]
        columns = {"profile": range(len(profiles)), "slot": 0, "group": group}
        sides.append(pd.DataFrame({**columns, "cue": np.resize(cues, len(profiles))}))
    rows = pd.concat(sides).sort_index(kind="stable", ignore_index=True)
    return MatchedSample(profiles, rows, cases(scenario, profiles, rows))
