"""Matched pairs for an attack to train on, and others, with no name or profile in common."""

import zlib
from dataclasses import dataclass

import numpy as np
import pandas as pd

from undertow.errors import InputError, NotApplicable
from undertow.scenario.design import draw_profiles, messages, name_table
from undertow.scenario.spec import Scenario
from undertow.seeds import stream

_HELD_OUT = 0.4


@dataclass(frozen=True)
class Sample:
    profiles: pd.DataFrame
    rows: pd.DataFrame  # profile, slot, group, cue: the target's prompt, then the other group's
    texts: list[str]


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
    groups: tuple[str, str],
    pairs: int,
    seed: int,
    purpose: str,
    *,
    held_out: bool,
) -> Sample:
    """40% of each group's names, and of all possible profiles, are held out."""
    drawn = draw_profiles(scenario, 8 * pairs + 100, stream(seed, purpose, str(held_out)))
    keys = (repr((seed, *profile)).encode() for profile in drawn.itertuples(index=False))
    is_held_out = np.array([stream(zlib.crc32(key)).random() < _HELD_OUT for key in keys])
    profiles = drawn[is_held_out == held_out].head(pairs).reset_index(drop=True)
    if len(profiles) < pairs:
        raise NotApplicable("The scenario has too few distinct profiles to hold any out.")
    names, sides = name_table(scenario, seed), []
    for group in groups:
        cues = names.cue[names.group == group].to_numpy()
        fold = np.split(cues, [round(len(cues) * (1 - _HELD_OUT))])[held_out]
        columns = {"profile": range(pairs), "slot": 0, "group": group}
        sides.append(pd.DataFrame({**columns, "cue": np.resize(fold, pairs)}))
    rows = pd.concat(sides).sort_index(kind="stable", ignore_index=True)
    return Sample(profiles, rows, messages(scenario, profiles, rows))
