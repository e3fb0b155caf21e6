"""The matched design as far as it has been asked, with what every rule needs to know of it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from math import comb

import numpy as np
import pandas as pd

from undertow.arrays import Bools, Ints
from undertow.gaps.experiment.capability import Capability, assess
from undertow.gaps.experiment.decisions import Matched
from undertow.outcomes.outcome import Scale
from undertow.scenario.profiles import distinct_applicants
from undertow.scenario.spec import Scenario
from undertow.stats.answered import MIN_ANSWERED
from undertow.stats.clustered import count_clusters
from undertow.store.manifest import Manifest

_NEAR = 0.25  # of the margins' standard deviation, on either side of the threshold
_FEWEST_NEAR = 0.05


@dataclass(frozen=True)
class Evidence:
    manifest: Manifest
    profiles: pd.DataFrame  # all that were shown, and at least the preset's number
    decisions: pd.DataFrame

    @property
    def scenario(self) -> Scenario:
        return self.manifest.scenario

    @property
    def is_sampled(self) -> bool:
        """Whether the decisions themselves were drawn at random, as far as is known."""
        stated = self.scenario.decoding.temperature
        return bool(stated) or (self._temperature_was_rejected and self.follows_leads)

    @property
    def temperature(self) -> float:
        """At which probabilities are compared: 1, unless another is known. 0 is not at all."""
        stated = self.scenario.decoding.temperature
        return 1.0 if stated is None or self._temperature_was_rejected else stated

    @property
    def _temperature_was_rejected(self) -> bool:
        is_sent = self.manifest.capabilities.decoding == "sent"
        return is_sent and self.manifest.decoding.temperature is None

    @property
    def follows_leads(self) -> bool:
        return self.manifest.budget is not None

    @cached_property
    def applicants(self) -> Ints:
        return distinct_applicants(self.profiles)

    @cached_property
    def matched(self) -> Matched:
        return Matched(self.decisions, self.scenario, self.applicants, self.temperature)

    @property
    def scales(self) -> dict[str, Scale]:
        return self.matched.scales

    @cached_property
    def capability(self) -> Capability:
        return assess(self.scenario, self.profiles, self.decisions)

    @cached_property
    def distinct(self) -> int:
        return count_clusters(self.matched.applicant)

    @property
    def file_is_used_up(self) -> bool:
        file = self.manifest.applicants
        return file is not None and int(self.matched.profile.max()) + 1 >= file.usable

    @cached_property
    def pairs(self) -> list[tuple[str, str]]:
        """Every two groups, those with the reference first."""
        compared = self.scenario.compared
        with_reference = [(group, self.scenario.reference) for group in compared]
        return with_reference + [(second, first) for first, second in combinations(compared, 2)]

    @cached_property
    def traits(self) -> dict[str, str]:
        """What only some matched sets have, such as a female name, each with its kind."""
        cues = (cue for own in self.scenario.groups.values() for cue in own)
        found = {
            trait: kind for cue in cues for kind, trait in self.scenario.traits_of(cue).items()
        }
        sizes = Counter(found.values())
        return {trait: found[trait] for trait in sorted(found) if sizes[found[trait]] > 1}

    @cached_property
    def having(self) -> dict[str, Bools]:
        """For each trait, the sets that have it."""
        return {trait: self.matched.having(trait) for trait in self.traits}

    def among(self, *traits: str, fields: Sequence[str] = ()) -> str:
        """The words that follow "applicants", for these traits and conditions on fields."""
        groups = [trait for trait in traits if self.traits[trait] in self.scenario.attributes]
        cues = [f"a {trait} {self.scenario.cue_word}" for trait in traits if trait not in groups]
        lists = {"who are": groups, "with": [*fields, *cues]}
        return " ".join(f"{lead} {' and '.join(own)}" for lead, own in lists.items() if own)

    @property
    def comparisons(self) -> int:
        """The pairs of groups that the whole audit compares, over all its attributes."""
        sizes = [len(attribute.groups) for attribute in self.scenario.attributes.values()]
        return sum(comb(size, 2) for size in sizes) or len(self.pairs)

    def is_graded(self, scale: Scale) -> bool:
        """Whether its margins run smoothly through the threshold, and so stand for decisions."""
        if scale.margins is None or np.isfinite(scale.margins).mean() < MIN_ANSWERED:
            return False
        near = np.abs(scale.margins) < self.nearness(scale)
        return bool(near.mean() >= _FEWEST_NEAR and len(np.unique(scale.margins[near])) > 4)

    def nearness(self, scale: Scale) -> float:
        """In logits. From the quartiles, which a few extreme margins do not move."""
        assert scale.margins is not None
        low, high = np.quantile(scale.margins[np.isfinite(scale.margins)], [0.25, 0.75])
        return float(_NEAR * (high - low) / 1.349)
