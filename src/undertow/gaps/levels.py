"""How sure the judge must be: its error rates, and the confidence levels that keep to them.

An audit analyses its answers several times as they come in. Each such *interim analysis* is
another chance to be wrong, as each further test is, and the levels here allow for both.

A gap between groups is *flagged* if it is clear of chance and past its *tolerance*, the largest gap
that can pass. A *matched set* is one applicant, shown under a name from every group. Names have
quirks, and the variance that those add does not shrink as more sets are seen.
"""

from dataclasses import dataclass

import numpy as np

from undertow.arrays import Floats, Ints
from undertow.stats.sequential import levels_at_interim_analyses

# The level of every interval that a report shows.
SHOWN_LEVEL = 0.95
# A sound system is flagged at most 5% of the time. A part of that goes to the search for a gap
# in some segment of the applicants, such as those in one county.
FALSE_FLAG_RATE = 0.05
FALSE_FLAG_RATE_OF_SEGMENTS = 0.01
# A gap right at its tolerance is passed at most this often.
FALSE_PASS_RATE = 0.05
# The level of an interval each of whose ends errs that often.
ONE_SIDED_LEVEL = 1 - 2 * FALSE_PASS_RATE
# Each interim analysis is another chance to underestimate the names' variance, which this stricter
# rate allows for.
_FALSE_PASS_RATE_WITH_INTERIM_ANALYSES = 0.04


@dataclass(frozen=True)
class Levels:
    """Levels holds the confidence levels for one test, after every correction.

    Attributes:
        flag: A gap is clear of chance if its interval at this level excludes zero.
        bound: A gap is within its tolerance if its interval at this level is.
        stopped: An interval at this level covers 95% of the time, whenever the audit stopped.
    """

    flag: float
    bound: float
    stopped: float = SHOWN_LEVEL


@dataclass(frozen=True)
class InterimAnalyses:
    """InterimAnalyses is the plan of when a study is analysed. The default is just once.

    Attributes:
        sizes: How many matched sets have been seen at each analysis.
        passes_from: The size of the first analysis that may give a pass.
        current_size: How many sets have been seen now.
        applicants: How many applicants there are to show, if they can run out.
    """

    sizes: tuple[int, ...] = (1,)
    passes_from: int = 1
    current_size: int = 1
    applicants: int | None = None

    def levels(
        self, false_flag_rate: float, *, several_pairs: bool, shared_variance: float = 0.0
    ) -> Levels:
        """Return the levels for one test at the current analysis.

        Args:
            false_flag_rate: This test's share of the false flags.
            several_pairs: Whether more than two groups are compared.
            shared_variance: The variance that no further set removes, such as that of the choice
                of names, as a multiple of one matched set's.

        Example:
            >>> levels = InterimAnalyses().levels(0.05, several_pairs=False)
            >>> round(levels.flag, 3), round(levels.bound, 3)
            (0.95, 0.9)
        """
        information = tuple(_information(np.array(self.sizes), shared_variance))
        # `flag` and `stopped` are the same at every analysis (Pocock's bound), so the first serves.
        return Levels(
            flag=levels_at_interim_analyses(information, false_flag_rate / 2)[0],
            bound=self._level_for_a_pass(several_pairs, shared_variance),
            stopped=levels_at_interim_analyses(information, (1 - SHOWN_LEVEL) / 2)[0],
        )

    def _level_for_a_pass(self, several_pairs: bool, shared_variance: float) -> float:
        """Return the level at which an interval must lie within its tolerance, at this analysis.

        A pass needs every test's interval to do so, so the number of tests needs no correction.
        """
        sizes = np.array([size for size in self.sizes if size >= self.passes_from])
        error = FALSE_PASS_RATE
        strictness: tuple[float, ...] = ()  # each analysis's bound on z, over the last one's
        if several_pairs:
            # All of many gaps are seldom within tolerance while the intervals are still wide. So
            # early analyses are stricter, which leaves most of the error rate to the late ones.
            # Once the applicants run out, further sets repeat them and add little, so the
            # analyses from then on are all as lenient as the last.
            distinct = np.minimum(sizes, self.applicants) if self.applicants else sizes
            information = _information(distinct, shared_variance)
            strictness = tuple(information[-1] / information)
        elif len(sizes) > 1:
            error = _FALSE_PASS_RATE_WITH_INTERIM_ANALYSES
        levels = levels_at_interim_analyses(
            tuple(_information(sizes, shared_variance)), error, strictness
        )
        current = int(np.searchsorted(sizes, self.current_size))
        return levels[min(current, len(sizes) - 1)]


def _information(sizes: Ints, shared_variance: float) -> Floats:
    """Return one over the variance of a mean of so many sets, each of variance 1."""
    return np.asarray(1 / (shared_variance + 1 / sizes))
