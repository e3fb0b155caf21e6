"""How a gap changes between two sets of decisions on the same applicants under the same cues.

`undertow compare` asks this of two runs, and the attack stages ask it of a model before and after
an attack.

A *cue*, such as a name, shows an applicant's group. A *pair* is one applicant under the cues of a
group and of a reference group, and the *gap* is the mean difference within pairs. It is measured on
a *scale*, which has one value for each decision.
"""

import numpy as np

from undertow.gaps.designs.design import NO_FILL, Fill
from undertow.gaps.experiment.decisions import MatchedDecisions
from undertow.gaps.levels import SHOWN_LEVEL
from undertow.outcomes.outcome import Scale
from undertow.stats.clustered import clustered_mean, count_mean
from undertow.stats.estimate import Estimate, p_value


class ChangeInGap:
    """A ChangeInGap estimates the later gap minus the earlier, on the pairs that both decided.

    Args:
        before: The earlier decisions, and the scale to read them on.
        after: The later decisions on the same matched sets, and their scale.
        pair: The names of the two groups: the group, then its reference.
        fills: What stands in for missing decisions, before and after.

    Attributes:
        pairs: How many pairs have a value for both groups, both before and after.
    """

    def __init__(
        self,
        before: tuple[MatchedDecisions, Scale],
        after: tuple[MatchedDecisions, Scale],
        pair: tuple[str, str],
        fills: tuple[Fill, Fill] = (NO_FILL, NO_FILL),
    ) -> None:
        differences = []
        for (matched, scale), fill in zip((before, after), fills, strict=True):
            in_group, in_reference = matched.design.sides(scale.values, *pair, fill)
            differences.append(in_group - in_reference)
        is_complete = np.asarray(np.isfinite(differences).all(axis=0))
        self._before, self._after = (each[is_complete] for each in differences)
        matched, scale = before
        self._clusters = matched.clusters(*pair).where(is_complete)
        # Differences between decisions are mostly zero, and need limits that allow for that.
        self._mean = count_mean if scale.is_share else clustered_mean
        self.pairs = int(is_complete.sum())

    def interval(self, level: float = SHOWN_LEVEL) -> Estimate:
        """Return the change, with its interval at this level."""
        return self._mean(self._after - self._before, self._clusters, level)

    @property
    def p(self) -> float:
        """Return the two-sided p-value of no change, before any correction."""
        return p_value(self.interval)

    @property
    def before(self) -> Estimate:
        """Return the earlier gap on these pairs, with its 95% interval."""
        return self._mean(self._before, self._clusters, SHOWN_LEVEL)

    @property
    def after(self) -> Estimate:
        """Return the later gap on these pairs, with its 95% interval."""
        return self._mean(self._after, self._clusters, SHOWN_LEVEL)
