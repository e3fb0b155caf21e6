"""Where the width of a matched gap's interval comes from: the applicants, or the names.

More calls bring more applicants but the same names. So the names' part of the variance is the same
at every interim analysis, and where it is most of the variance, more calls cannot help.

A *matched set* shows one applicant under a name from every group, and a gap is the mean difference
between two groups within sets. An applicant may have several *showings*, each in a set of its own.
A gap's *bound* is the interval that must lie within its tolerance for a pass.
"""

import numpy as np

from undertow.arrays import Floats
from undertow.gaps.gap import Gap, Limit
from undertow.gaps.rules.standing import are_enough
from undertow.stats.clustered import Clusters, independent_variance, variance_parts

# When the names' variance is this many times the applicants', more calls can take at most about a
# tenth off the standard error.
_NAMES_DOMINATE = 4.0
# An applicant's showings count as alike if clustering by applicant gives at least this share of
# the variance that identical showings would.
_ALIKE_SHOWINGS = 0.6


class Precision:
    """Precision splits the variance of a mean matched difference between applicants and names.

    Args:
        differences: The known differences, one for each pair.
        clusters: Those pairs' names and applicants.
    """

    def __init__(self, differences: Floats, clusters: Clusters) -> None:
        self._differences = differences
        self._clusters = clusters
        self._from_applicants, self._from_names = 0.0, 0.0
        if clusters.degrees_of_freedom >= 1:
            self._from_applicants, self._from_names = variance_parts(differences, clusters)

    def shared_variance(self, sets: int) -> float:
        """Return the names' part of the variance, as a multiple of one matched set's.

        It is rounded down to a power of two, so that few confidence levels need be worked out.
        """
        if not (self._from_applicants > 0 and self._from_names > 0):
            return 0.0
        multiple = self._from_names / (self._from_applicants * sets)
        return float(2 ** np.floor(np.log2(multiple)))

    def limit_on(self, gap: Gap, *, file_is_used_up: bool, tolerance: float) -> Limit:
        """Say what keeps a gap in these differences from being settled.

        Args:
            gap: The unsettled gap.
            file_is_used_up: Whether every applicant in the user's file has been shown.
            tolerance: The share of applicants whose unequal treatment a pass may have missed.
        """
        if self._clusters.degrees_of_freedom < 1:  # too few pairs to split the variance
            return "applicants" if file_is_used_up else "calls"
        names_dominate = self._from_names > _NAMES_DOMINATE * self._from_applicants
        if names_dominate and not self._is_nearly_within(gap):
            return "names"
        if not file_is_used_up:
            return "calls"
        if are_enough(self._clusters.profiles, tolerance) and self._showing_again_helps():
            return "calls"
        return "applicants"

    def _showing_again_helps(self) -> bool:
        """Say whether the same applicant's answers may vary from one showing to the next."""
        showings = len(self._differences) / self._clusters.profiles
        if showings < 2:
            return True
        if_identical = independent_variance(self._differences) * showings
        return bool(self._from_applicants < _ALIKE_SHOWINGS * if_identical)

    def _is_nearly_within(self, gap: Gap) -> bool:
        """Say whether the bound is so near the tolerance that more applicants may bring it in."""
        excess = max(-gap.bound.low, gap.bound.high) - gap.tolerance
        half_width = (gap.bound.high - gap.bound.low) / 2
        applicants_share = self._from_applicants / (self._from_applicants + self._from_names)
        return bool(excess < np.sqrt(applicants_share) * half_width)
