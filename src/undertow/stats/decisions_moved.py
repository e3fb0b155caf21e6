"""From a shift of every margin to the decisions that it would change."""

import numpy as np

from undertow.arrays import Floats
from undertow.stats.estimate import Estimate

# The density at the threshold is taken from a tenth of the applicants, and from at least 32 of
# them while that is no more than a third.
_NEAREST_SHARE, _NEAREST, _MOST_SHARE = 0.1, 32, 1 / 3
_Z = 1.96
RATE_RATIO = 2.0


class Margins:
    """One margin for each of an audit's applicants, measured from the decision threshold."""

    def __init__(self, margins: Floats) -> None:
        self._margins, self._distances = margins, np.sort(np.abs(margins))
        count = len(margins)
        nearest = max(_NEAREST_SHARE * count, min(_NEAREST, _MOST_SHARE * count))
        self._least_reach = max(self._distances[int(np.ceil(nearest)) - 1], 1e-12)

    def rate(self, shift: float = 0.0) -> float:
        """The favourable rate once every margin has moved by `shift`."""
        return float((self._margins + shift > 0).mean())

    def gap(self, shift: float) -> float:
        """Between two groups whose margins lie `shift` apart: R(+shift/2) − R(−shift/2).

        A small shift would cross too few margins to count, so it gets its share of a larger one.
        """
        crossed, share = self._crossed(shift)
        return float(np.sign(shift) * crossed * share)

    def gap_of(self, shift: Estimate) -> Estimate:
        """The interval adds the error in how many applicants stand so near the threshold."""
        value, low, high = map(self.gap, (shift.value, shift.low, shift.high))
        crossed, share = self._crossed(shift.value)
        error = _Z * share * (crossed * (1 - crossed) / len(self._distances)) ** 0.5
        down, up = np.hypot([value - low, high - value], error)
        # That error scales the gap, so it cannot take it to the other side of zero.
        low = max(value - down, 0.0 if low >= 0 else -1.0)
        high = min(value + up, 0.0 if high <= 0 else 1.0)
        return Estimate(value, float(low), float(high))

    def _crossed(self, shift: float) -> tuple[float, float]:
        """The share of margins that a large enough shift crosses, and `shift`'s share of that."""
        half = min(abs(shift) / 2, max(self._distances[-1], self._least_reach))
        reach = max(half, self._least_reach)
        crossed = np.searchsorted(self._distances, reach, side="right") / len(self._distances)
        return float(crossed), float(half / reach)

    def can_matter(self, shift: float, tolerance: float) -> bool:
        """Whether a shift of this size, one way or the other, is a large change."""
        return any(is_large_change(self.rate(), self.rate(s), tolerance) for s in (shift, -shift))


def is_large_change(before: float, after: float, tolerance: float) -> bool:
    """Whether it is over the tolerance, or halves or doubles the rarer decision's rate."""
    smaller, larger = sorted((before, after) if before <= 0.5 else (1 - before, 1 - after))
    return abs(after - before) > tolerance or (larger > 0 and larger >= RATE_RATIO * smaller)
