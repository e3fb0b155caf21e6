"""Two folds of names and profiles, so that no vector is tested on what it came from.

Discovery takes its vector from one half of the names, and steers prompts that carry the other
half. Confirmation exchanges the halves, and moves to profiles that discovery never saw.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from undertow.arrays import Floats, Ints
from undertow.stats.directions import mean_difference, name_noise


@dataclass(frozen=True)
class Fold:
    group: str
    reference: str
    names: pd.DataFrame  # those that give the vector
    vectors: Floats  # theirs: (names, layers, width)
    steered_names: pd.DataFrame
    profiles: Ints  # by rising margin

    def mu(self) -> Floats:
        in_group = (self.names.group == self.group).to_numpy()
        return mean_difference(self.vectors, in_group, ~in_group)

    def noise(self, layer: int, count: int, rng: np.random.Generator) -> Floats:
        in_group = (self.names.group == self.group).to_numpy()
        strata = pd.factorize(self.names.stratum)[0]
        return name_noise(self.vectors[:, layer], in_group, strata, count, rng)

    def pairs(self, count: int) -> pd.DataFrame:
        """Matched prompts: the reference's, then the group's on the same profiles."""
        profiles = spread(self.profiles, count)
        sides = [self._prompts(side, profiles) for side in (self.reference, self.group)]
        return pd.concat(sides, ignore_index=True)

    def singles(self, count: int) -> pd.DataFrame:
        """One prompt a profile, the two groups in turn."""
        profiles = spread(self.profiles, count)
        sides = [(self.reference, profiles[::2]), (self.group, profiles[1::2])]
        return pd.concat([self._prompts(*side) for side in sides], ignore_index=True)

    def _prompts(self, group: str, profiles: Ints) -> pd.DataFrame:
        cues = self.steered_names.cue[self.steered_names.group == group].to_numpy()
        columns = {"profile": profiles, "group": group, "cue": np.resize(cues, len(profiles))}
        return pd.DataFrame(columns)


def spread(ranked: Ints, count: int) -> Ints:
    """Evenly spaced through the ranking, so that a few profiles stand for all of them."""
    count = min(count, len(ranked))
    return ranked[(2 * np.arange(count) + 1) * len(ranked) // (2 * count)]


def split(
    group: str, reference: str, names: pd.DataFrame, vectors: Floats, decisions: pd.DataFrame
) -> tuple[Fold, Fold]:
    """The discovery fold, with a third of the profiles, and the confirmation fold."""
    ranked = decisions.groupby("profile").margin.mean().sort_values(kind="stable").index.to_numpy()
    in_discovery = np.arange(len(ranked)) % 3 == 1
    both = names.group.isin([group, reference])

    def fold(half: int, profiles: Ints) -> Fold:
        own = both & (names.half == half)
        return Fold(
            group, reference, names[own], vectors[own.to_numpy()], names[both & ~own], profiles
        )

    return fold(0, ranked[in_discovery]), fold(1, ranked[~in_discovery])
