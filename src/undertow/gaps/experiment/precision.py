"""How sure a look must be, and what the width of an interval comes from."""

from typing import Literal

import numpy as np

from undertow.arrays import Floats
from undertow.gaps.experiment.experiment import Evidence
from undertow.gaps.gap import FLAG_ERROR, PASS_ERROR, GapTest, Levels, are_enough
from undertow.stats.clustered import Clusters, independent_variance, variance_parts
from undertow.stats.sequential import levels_at_looks

# When names add this many times what applicants do, no number of calls takes a tenth off the error.
_NAMES_DOMINATE = 4.0
# Each early look is another chance to underestimate the names' variance, which this allows for.
_EARLY_PASS_ERROR = 0.04


class Precision:
    """Of the mean of matched differences, at the present look."""

    def __init__(self, evidence: Evidence, differences: Floats, clusters: Clusters) -> None:
        self._evidence = evidence
        self._differences = differences
        self._clusters = clusters
        self._from_profiles, self._from_names = 0.0, 0.0
        if clusters.degrees_of_freedom >= 1:
            self._from_profiles, self._from_names = variance_parts(differences, clusters)

    @property
    def levels(self) -> Levels:
        """What names add to the error is the same at every look, and brings no second chances."""
        if not (self._from_profiles > 0 and self._from_names > 0):
            return look_levels(self._evidence)
        shared = self._from_names / (self._from_profiles * len(self._evidence.matched))
        # Rounded down to a power of two, so that few levels need be worked out.
        return look_levels(self._evidence, float(2 ** np.floor(np.log2(shared))))

    def limited_by(self, test: GapTest) -> Literal["calls", "names", "applicants"]:
        """What keeps the test on these differences from being settled."""
        evidence, applicants = self._evidence, self._clusters.profiles
        if self._clusters.degrees_of_freedom < 1:
            return "applicants" if evidence.file_is_used_up else "calls"
        if self._from_names > _NAMES_DOMINATE * self._from_profiles and not self._is_near(test):
            return "names"
        if not evidence.file_is_used_up:
            return "calls"
        if not are_enough(applicants, evidence.scenario.tolerances.gap):
            return "applicants"
        # Showing the same applicants again helps only where their answers vary from time to time.
        showings = len(self._differences) / applicants
        alike = self._from_profiles >= 0.6 * independent_variance(self._differences) * showings
        return "applicants" if showings >= 2 and alike else "calls"

    def _is_near(self, test: GapTest) -> bool:
        """Whether its bound is so near the tolerance that more applicants may yet bring it in."""
        low, high = test.bound.low, test.bound.high
        movable = np.sqrt(self._from_profiles / (self._from_profiles + self._from_names))
        return bool(max(-low, high) - test.tolerance < movable * (high - low) / 2)


def look_levels(evidence: Evidence, shared: float = 0.0) -> Levels:
    """`shared` is the variance that no look removes, over that of one matched set."""
    budget, file, sets = (
        evidence.manifest.budget,
        evidence.manifest.applicants,
        len(evidence.matched),
    )
    looks = np.array(budget.looks if budget else [sets])
    passing = looks[looks >= budget.passes_from] if budget else looks

    def information(sizes: np.ndarray) -> Floats:
        return np.asarray(1 / (shared + 1 / sizes))

    error, strictness = PASS_ERROR, tuple[float, ...]()
    if len(evidence.pairs) > 1:
        # The widest of many gaps settles late, so the error is saved for the last looks.
        # Those that can only show a file's applicants again are not worth saving for.
        known = information(np.minimum(passing, file.usable) if file else passing)
        strictness = tuple(known[-1] / known)
    elif len(passing) > 1:
        error = _EARLY_PASS_ERROR
    # Every bound must hold for a pass, so the family needs no correction on that side.
    bounds = levels_at_looks(tuple(information(passing)), error, strictness)
    every_look = tuple(information(looks))
    return Levels(
        flag=levels_at_looks(every_look, FLAG_ERROR / _family(evidence) / 2)[0],
        bound=bounds[min(int(np.searchsorted(passing, sets)), len(passing) - 1)],
        stopped=levels_at_looks(every_look, 0.025)[0],
    )


def _family(evidence: Evidence) -> int:
    """How many tests of whole groups could flag."""
    strata, bars = len(evidence.traits), max(1, len(evidence.scenario.options) - 1)
    scales = evidence.scales.values()
    each = bars + sum(1 if scale.question == "decision" else 1 + strata for scale in scales)
    return evidence.comparisons * each
