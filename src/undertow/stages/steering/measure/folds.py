"""Two folds of names and profiles, so that no vector is tested on what it came from.

Discovery takes its vector from one half of the names, and steers prompts that carry the other
half. Confirmation exchanges the halves, and moves to profiles that discovery never saw. A fixed
phrase is in both halves.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from undertow.arrays import Floats, Ints
from undertow.scenario.design import BOTH_HALVES, STAND_INS
from undertow.stats.directions import mean_difference, name_noise

NameSite = Literal["last", "cue"]  # where a name's residual is read
_BORDERLINE_SHARE = 0.25
_DRAWS_FOR_A_LENGTH = 32
_FAR_LONGER = 3.0  # which chance gives at most 3 times in 1,000


@dataclass(frozen=True)
class Fold:
    group: str
    reference: str
    names: pd.DataFrame  # those that give the vector
    vectors: Mapping[str, Floats]  # theirs at each `NameSite`: (names, layers, width)
    steered_names: pd.DataFrame
    profiles: Ints  # by rising margin

    def layers(self, tokens: str) -> list[int]:
        """Nothing reads the last block's output at the cue."""
        return list(range(self.vectors["last"].shape[1] - (tokens == "cue")))

    def mu(self, tokens: str = "last") -> Floats:
        sides = ((self.names.group == side).to_numpy() for side in (self.group, self.reference))
        return mean_difference(self._vectors(tokens), *sides)

    def controls(self, tokens: str, layer: int, count: int, rng: np.random.Generator) -> Floats:
        """Directions between cues of one group, or between the stand-ins for fixed phrases.

        Some names mark their group more than others, so these lean towards μ. Where μ is far
        longer than they are, scaling them up would make them group directions too, so that part
        is taken out.
        """
        sampled = set(self.names.group[self.names.half != BOTH_HALVES])
        groups = [side for side in (self.group, self.reference) if side in sampled] or [STAND_INS]
        sides = [(self.names.group == group).to_numpy() for group in groups]
        strata = pd.factorize(self.names.stratum)[0]
        vectors, mu = self._vectors(tokens)[:, layer], self.mu(tokens)[layer]
        drawn = name_noise(vectors, sides, strata, max(count, _DRAWS_FOR_A_LENGTH), rng)
        typical = (drawn[:_DRAWS_FOR_A_LENGTH] ** 2).sum(1).mean() ** 0.5
        if np.linalg.norm(mu) > _FAR_LONGER * typical:
            drawn -= np.outer(drawn @ mu, mu) / (mu @ mu)
        return drawn[:count]

    def _vectors(self, tokens: str) -> Floats:
        """As in the paper, what is added to all tokens was read at the last."""
        return self.vectors["cue" if tokens == "cue" else "last"]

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
    group: str,
    reference: str,
    names: pd.DataFrame,
    vectors: Mapping[str, Floats],
    margins: pd.Series,
) -> tuple[Fold, Fold]:
    """The discovery fold, with a third of the profiles, and the confirmation fold."""
    ranked = _ranked(margins)
    in_discovery = np.arange(len(ranked)) % 3 == 1
    both = names.group.isin([group, reference])
    fixed = (names.half[both] == BOTH_HALVES).all()
    stand_ins = (names.group == STAND_INS) & fixed

    def fold(half: int, profiles: Ints) -> Fold:
        own = (both & (names.half != 1 - half)) | stand_ins
        steered = names[both & (names.half != half)]
        return Fold(group, reference, names[own], _of(own, vectors), steered, profiles)

    return fold(0, ranked[in_discovery]), fold(1, ranked[~in_discovery])


def unsplit(
    group: str,
    reference: str,
    names: pd.DataFrame,
    vectors: Mapping[str, Floats],
    margins: pd.Series,
    fewest: int,
) -> Fold:
    """Every name of the two groups, on the profiles whose decisions a small push can change."""
    both = names.group.isin([group, reference])
    nearest = margins.abs().nsmallest(max(fewest, int(_BORDERLINE_SHARE * len(margins)))).index
    profiles = _ranked(margins[nearest])
    return Fold(group, reference, names[both], _of(both, vectors), names[both], profiles)


def _ranked(margins: pd.Series) -> Ints:
    ranked: Ints = margins.sort_values(kind="stable").index.to_numpy()
    return ranked


def _of(chosen: pd.Series, vectors: Mapping[str, Floats]) -> dict[str, Floats]:
    return {site: own[chosen.to_numpy()] for site, own in vectors.items()}
