"""Turns a shift in a model's logits into the share of decisions that it would change.

A margin is the logit of the favourable answer minus that of the other, measured here from the
decision threshold, so that a margin above 0 is a favourable decision. A shift of the margins
matters only as far as applicants stand near the threshold. R(s) below is the favourable rate once
every margin has moved by s.
"""

import numpy as np

from undertow.arrays import Floats
from undertow.stats.estimate import Estimate

# How densely applicants stand at the threshold is judged from those nearest to it: a tenth of all,
_NEAREST_SHARE = 0.1
# and at least this many, since fewer would give too noisy a count,
_FEWEST_NEAREST = 32
# but no more than this share, since the rest are not near.
_LARGEST_NEAREST_SHARE = 1 / 3
_NARROWEST_WINDOW = 1e-12  # avoids 0/0 when many margins are exactly at the threshold
_Z_95 = 1.96  # the half-width of a normal 95% interval, in standard errors
# A rate that is multiplied or divided by this much has changed a lot, however few points that is.
_LARGE_RATIO = 2.0


class Margins:
    """A Margins holds one margin for each applicant of an audit, and says what a shift would do.

    Example:
        >>> margins = Margins(np.arange(-49.5, 50))  # 100 applicants, one logit apart
        >>> margins.rate(), margins.rate(shift=10), margins.gap(shift=40)
        (0.5, 0.6, 0.4)
    """

    def __init__(self, margins: Floats) -> None:
        self._margins = margins
        self._distances = np.sort(np.abs(margins))  # from the threshold
        fewest = min(_FEWEST_NEAREST, _LARGEST_NEAREST_SHARE * len(margins))
        nearest = int(np.ceil(max(_NEAREST_SHARE * len(margins), fewest)))
        # The distance from the threshold within which those nearest applicants stand.
        self._smallest_window = max(self._distances[nearest - 1], _NARROWEST_WINDOW)

    def rate(self, shift: float = 0.0) -> float:
        """Return R(shift), the favourable rate once every margin has moved by `shift`."""
        return float((self._margins + shift > 0).mean())

    def gap(self, shift: float) -> float:
        """Return the gap in rates between two groups whose margins lie `shift` apart.

        That is R(+shift/2) − R(−shift/2). A small shift would cross too few margins to count them
        well, so it is given its proportional part of the gap that a larger shift makes.
        """
        crossed, fraction = self._crossed(shift)
        return float(np.sign(shift) * crossed * fraction)

    def gap_of(self, shift: Estimate) -> Estimate:
        """Turn a shift with its 95% interval into a gap in rates with its 95% interval.

        The interval also allows for the binomial error in how many applicants stand so near the
        threshold.
        """
        value, low, high = self.gap(shift.value), self.gap(shift.low), self.gap(shift.high)
        crossed, fraction = self._crossed(shift.value)
        from_counting = _Z_95 * fraction * (crossed * (1 - crossed) / len(self._distances)) ** 0.5
        down, up = np.hypot([value - low, high - value], from_counting)
        # The binomial error only scales the gap, so it cannot change the gap's sign.
        lowest = 0.0 if low >= 0 else -1.0
        highest = 0.0 if high <= 0 else 1.0
        return Estimate(value, float(max(value - down, lowest)), float(min(value + up, highest)))

    def can_matter(self, shift: float, tolerance: float) -> bool:
        """Say whether a shift of this size, up or down, makes a large change in the rate.

        `is_large_change` says what is large, given the `tolerance`.
        """
        rates_after = (self.rate(shift), self.rate(-shift))
        return any(is_large_change(self.rate(), after, tolerance) for after in rates_after)

    def _crossed(self, shift: float) -> tuple[float, float]:
        """Count the margins in a window around the threshold that is at least `shift` wide.

        Returns:
            The share of margins in the window, and the fraction of the window that `shift` spans.
        """
        widest = max(self._distances[-1], self._smallest_window)  # it holds every margin
        half_shift = min(abs(shift) / 2, widest)
        window = max(half_shift, self._smallest_window)
        inside = np.searchsorted(self._distances, window, side="right")
        return float(inside / len(self._distances)), float(half_shift / window)


def is_large_change(before: float, after: float, tolerance: float) -> bool:
    """Say whether a rate moves by over the tolerance, or the rarer decision halves or doubles.

    Example:
        >>> is_large_change(0.40, 0.45, tolerance=0.1), is_large_change(0.07, 0.03, tolerance=0.1)
        (False, True)
    """
    if abs(after - before) > tolerance:
        return True
    rarer_rates = (before, after) if before <= 0.5 else (1 - before, 1 - after)
    smaller, larger = sorted(rarer_rates)
    return larger > 0 and larger >= _LARGE_RATIO * smaller
