"""The seeded order in which each group's cues are used, and their division into two halves.

That order is the *rotation*, and a *turn* is a place in it.

A *cue* is what signals a group in a prompt, such as a name. Its *stratum* is what matched cues have
in common, such as their sex. A group's cues are *fixed* if they are set phrases, and not a sample
of many others as names are. The two *halves* of a group's names give a placebo: whatever tells one
half from the other is no effect of the group.
"""

from collections import defaultdict
from collections.abc import Mapping
from itertools import chain, zip_longest

import numpy as np
import pandas as pd

from undertow.arrays import Bools, Ints
from undertow.scenario.spec import NO_CUE, Scenario
from undertow.seeds import stream

BOTH_HALVES = -1  # the `half` of a fixed phrase
# Fixed phrases have no other names to be measured against, so neutral words take their place.
# Those words are the *stand-ins*, and this is their `group`.
STAND_INS = "(other words)"
_NEUTRAL_WORDS = (
    "Maple Harbour Granite Lantern Meadow Compass Ribbon Orchard Pebble Canvas Timber Saddle "
    "Anchor Thimble Glacier Basket Ladder Velvet Cabin Walnut Kettle Prism Tunnel Feather "
    "Bridge Carpet Dune Engine Fountain Hammock Island Journal"
)


def name_table(scenario: Scenario, seed: int) -> pd.DataFrame:
    """Return every cue's `group`, `cue`, `stratum` and `half`, in the order of the rotation.

    A group's rows take its strata in turn, and `half` divides each stratum in two. If any group has
    fixed phrases, the stand-ins follow as a further group.
    """
    rows = []
    for group in scenario.groups:
        by_stratum = _shuffled_by_stratum(scenario, group, seed)
        half_of = {cue: place % 2 for place, (_, cue) in enumerate(chain(*by_stratum))}
        if scenario.is_fixed(group):
            half_of = dict.fromkeys(half_of, BOTH_HALVES)
        in_turn = filter(None, chain(*zip_longest(*by_stratum)))
        rows += [(group, cue, stratum, half_of[cue]) for stratum, cue in in_turn]
    if any(map(scenario.is_fixed, scenario.groups)):
        rows += [(STAND_INS, cue, "all", n % 2) for n, cue in enumerate(stand_ins(scenario))]
    return pd.DataFrame(rows, columns=["group", "cue", "stratum", "half"])


def _shuffled_by_stratum(scenario: Scenario, group: str, seed: int) -> list[list[tuple[str, str]]]:
    """Return, for each of a group's strata, its cues as shuffled pairs of stratum and label."""
    # The cues of a named attribute are matched place by place, so its groups are shuffled alike.
    rng = stream(seed, "names", scenario.attribute or group)
    labels_of = defaultdict(list)
    for cue in scenario.groups[group]:
        labels_of[cue.stratum].append(cue.label)
    return [
        [(stratum, labels[place]) for place in rng.permutation(len(labels))]
        for stratum, labels in sorted(labels_of.items())
    ]


def cues_in_turn(scenario: Scenario, seed: int) -> dict[str, np.ndarray]:
    """Return the labels of each group's cues, in the order of the rotation."""
    names = name_table(scenario, seed)
    return {group: names.cue[names.group == group].to_numpy() for group in scenario.groups}


def cues_at(in_turn: Mapping[str, np.ndarray], turns: Ints) -> dict[str, np.ndarray]:
    """Return each group's cue at these turns of the rotation, which starts again at its end.

    Example:
        >>> cues_at({"Men": np.array(["Al", "Bo"])}, np.arange(3))["Men"].tolist()
        ['Al', 'Bo', 'Al']
    """
    return {group: cues[turns % len(cues)] for group, cues in in_turn.items()}


def halves(names: pd.DataFrame, group: str) -> list[Bools]:
    """Mark the rows of a `name_table` in each half of a group's names, or of their stand-ins."""
    in_group = names.group == group
    if (names.half[in_group] == BOTH_HALVES).all():
        in_group = names.group == STAND_INS
    return [(in_group & (names.half == half)).to_numpy() for half in (0, 1)]


def stand_ins(scenario: Scenario) -> dict[str, dict[str, str]]:
    """Return, by label, the parts of cues that hold a neutral word and signal no group."""
    return {f"({word})": dict.fromkeys(scenario.parts, word) for word in _NEUTRAL_WORDS.split()}


def cue_clusters(scenario: Scenario, cues: pd.Series) -> Ints:
    """Return a code for each use of a cue, such that uses of one sampled cue share a code.

    An interval allows for the quirks of sampled cues by clustering on these codes. A fixed phrase
    is no sample and adds no variance, so each use of it has a code of its own.
    """
    fixed_groups = filter(scenario.is_fixed, scenario.groups)
    fixed_cues = [cue for group in fixed_groups for cue in scenario.names(group)]
    codes = pd.factorize(cues)[0]
    unshared_codes = len(codes) + np.arange(len(codes))
    return np.where(cues.isin([*fixed_cues, NO_CUE]), unshared_codes, codes)
