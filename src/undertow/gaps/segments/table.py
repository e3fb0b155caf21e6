"""What every search for segments shares: their least size, their tolerance, and sums over them.

A *segment* is the applicants who meet one or two *conditions*, such as living in one county. A
search looks for a gap between groups inside each segment.
"""

import numpy as np
from scipy import sparse

from undertow.arrays import Bools, Floats, Ints
from undertow.outcomes.outcome import Scale
from undertow.scenario.spec import Tolerances

SMALLEST_SEGMENT = 0.02  # of the applicants
_NUMBER_TOLERANCES_IN_A_SEGMENT = 2


def segment_tolerance(scale: Scale, tolerances: Tolerances) -> float:
    """Return the largest gap that can pass in a segment, which is never less than a whole group's.

    For a rate, such as of approvals, it is the scenario's `tolerances.segment`. For a number, such
    as a price, it is twice the number's own tolerance, and changes in proportion if the scenario
    changes `tolerances.segment`.
    """
    if scale.is_share:
        return max(tolerances.segment, scale.tolerance)
    multiple = _NUMBER_TOLERANCES_IN_A_SEGMENT * tolerances.segment / Tolerances().segment
    return scale.tolerance * max(1.0, multiple)


class SegmentTable:
    """A SegmentTable sums any values over all segments at once, as one matrix product.

    Args:
        meets: A matrix of shape (rows, conditions), with a 1 where a row meets a condition. It
            may be sparse, which is quicker for very many rows that each meet few.

    Example:
        >>> table = SegmentTable(np.array([[1, 0], [1, 1], [0, 1]], np.float32))
        >>> table.sums(np.array([1.0, 10.0, 100.0])).tolist()
        [[11.0, 10.0], [10.0, 110.0]]
    """

    def __init__(self, meets: Floats | sparse.csr_array) -> None:
        self._meets = meets

    def of_rows(self, rows: Ints) -> "SegmentTable":
        """Return the table of these rows alone."""
        return SegmentTable(self._meets[rows])

    def members(self, first: int, second: int) -> Bools:
        """Mark the rows that meet both of two conditions, which may be the same one."""
        # A row then scores 2 if it meets both, or meets the one condition that was given twice.
        times_chosen = np.bincount([first, second], minlength=self._meets.shape[1])
        return np.asarray(self._meets @ times_chosen.astype(np.int8) == 2)

    def sums_alone(self, values: Floats) -> Floats:
        """Sum one value for each row over the rows that meet each condition."""
        return np.asarray(values @ self._meets)

    def sums(self, values: Floats, anchors: Ints | None = None) -> Floats:
        """Sum one value for each row over the rows that meet each two conditions.

        Args:
            values: One for each row.
            anchors: The conditions to take as the first of the two. By default, all.

        Returns:
            An array of shape (anchors, conditions). A condition paired with itself stands alone.
        """
        if sparse.issparse(self._meets):
            meets, weighted = self._meets, sparse.diags_array(values) @ self._meets
        else:  # an audit sums differences within pairs, most of which are 0 and can be left out
            rows = np.flatnonzero(values)
            meets = self._meets[rows]
            weighted = meets * values[rows, None].astype(meets.dtype)
        sums = (meets if anchors is None else meets[:, anchors]).T @ weighted
        return np.asarray(sums.toarray() if sparse.issparse(sums) else sums)
