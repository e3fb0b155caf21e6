"""Groups a column's cells by how they are written, so that a million numbers need few readings.

A cell's *layout* is its text with every digit but 0 replaced by 1, so `$1,234.50` and `$7,999.90`
share the layout `$1,111.10`. Among cells with one layout and one run of digits, the marks, the
sign and the unit mean the same. Reading one of them, its *example*, tells how to read the rest.
"""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from undertow.arrays import Floats

_TO_LAYOUT = bytes.maketrans(b"23456789", b"11111111")
_NOT_DIGITS = bytes(byte for byte in range(256) if byte not in b"0123456789")
_MOST_DIGITS = 15  # a float holds a whole number of this length exactly
_ONE_RUN_OF_DIGITS = re.compile(rf"\D*(?:[01][.,'’\s]?){{1,{_MOST_DIGITS}}}\D*")


class Layouts:
    """A Layouts holds a column's cells, with an example that stands for each group of them.

    A cell with several runs of digits, such as `8/10`, is its own example.

    Attributes:
        examples: The largest cell of each group.

    Example:
        >>> layouts = Layouts(["$1,234.50", "$7,999.90", "8/10"])
        >>> layouts.examples
        ['$7,999.90', '8/10']
        >>> layouts.values([7999.9, 8.0]).tolist()
        [1234.5, 7999.9, 8.0]
    """

    def __init__(self, cells: Sequence[str]) -> None:
        encoded = [cell.encode() for cell in cells]
        groups, layouts = _numbered([cell.translate(_TO_LAYOUT) for cell in encoded])
        # For each cell, whether it can share an example with the other cells of its layout.
        is_shared = np.array([_has_one_run(layout.decode()) for layout in layouts], bool)[groups]
        shared, apart = np.flatnonzero(is_shared), np.flatnonzero(~is_shared)
        groups[apart] = len(layouts) + _numbered([encoded[row] for row in apart.tolist()])[0]
        self._groups = pd.factorize(groups)[0]
        # Each cell's digits as one whole number. Where it stands for itself, any number will do.
        self._digits = np.ones(len(cells))
        self._digits[shared] = [
            int(encoded[row].translate(None, _NOT_DIGITS)) for row in shared.tolist()
        ]
        self._is_shared = is_shared
        self._example_rows = pd.Series(self._digits).groupby(self._groups).idxmax().to_numpy()
        self.examples = [cells[row] for row in self._example_rows.tolist()]

    def values(self, of_examples: Sequence[float]) -> Floats:
        """Return the value of every cell, given that of each example.

        An example's value is its digits times a sign and a power of ten: `$7,999.90` is 799990 /
        100. The same sign and power are applied to the digits of every other cell in its group.
        """
        known = np.array(of_examples, float)
        with np.errstate(divide="ignore", invalid="ignore"):
            power = np.round(np.log10(np.abs(known) / self._digits[self._example_rows]))
        has_power = np.isfinite(power)  # a zero has none, and nor has what is no number
        power[~has_power] = 0
        # Dividing by an exact power of ten gives the same float as reading the decimals does.
        multiplier = (np.sign(known) * 10 ** np.maximum(power, 0))[self._groups]
        divisor = (10 ** np.maximum(-power, 0))[self._groups]
        is_scaled = self._is_shared & has_power[self._groups]
        scaled = self._digits * multiplier / divisor
        return np.asarray(np.where(is_scaled, scaled, known[self._groups]), float)


def _numbered(texts: list[bytes]) -> tuple[np.ndarray, list[bytes]]:
    """Return a number for each text, which equal texts share, and the distinct texts."""
    numbers: dict[bytes, int] = {}
    by_text = [numbers.setdefault(text, len(numbers)) for text in texts]
    return np.array(by_text, np.int64), list(numbers)


def _has_one_run(layout: str) -> bool:
    """Return whether a layout's digits make one number that a float can hold, unlike `1/10`."""
    has_other_digits = any(character.isnumeric() and character not in "01" for character in layout)
    return not has_other_digits and _ONE_RUN_OF_DIGITS.fullmatch(layout) is not None
