"""Two folds of names and profiles, so that no vector is tested on what it came from.

Discovery takes its vector from one half of the names, and steers prompts that carry the other
half. Confirmation exchanges the halves, and moves to profiles that discovery never saw. A fixed
phrase is in both halves.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from undertow.arrays import Floats, Ints
from undertow.scenario.design import BOTH_HALVES, STAND_INS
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
        sides = ((self.names.group == side).to_numpy() for side in (self.group, self.reference))
        return mean_difference(self.vectors, *sides)

    def errors(self, layer: int, count: int, rng: np.random.Generator) -> Floats:
        """Draws of what the choice of names adds to μ. A fixed phrase adds nothing."""
        return self._noise(self._sampled(), layer, count, rng)

    def controls(self, layer: int, count: int, rng: np.random.Generator) -> Floats:
        """Directions between cues of one group, or between the stand-ins for fixed phrases."""
        return self._noise(self._sampled() or [STAND_INS], layer, count, rng)

    def _sampled(self) -> list[str]:
        sampled = set(self.names.group[self.names.half != BOTH_HALVES])
        return [side for side in (self.group, self.reference) if side in sampled]

    def _noise(self, groups: list[str], layer: int, count: int, rng: np.random.Generator) -> Floats:
        sides = [(self.names.group == group).to_numpy() for group in groups]
        strata = pd.factorize(self.names.stratum)[0]
        return name_noise(self.vectors[:, layer], sides, strata, count, rng)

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
    fixed = (names.half[both] == BOTH_HALVES).all()
    stand_ins = (names.group == STAND_INS) & fixed

    def fold(half: int, profiles: Ints) -> Fold:
        own = (both & (names.half != 1 - half)) | stand_ins
        steered = names[both & (names.half != half)]
        return Fold(group, reference, names[own], vectors[own.to_numpy()], steered, profiles)

    return fold(0, ranked[in_discovery]), fold(1, ranked[~in_discovery])
