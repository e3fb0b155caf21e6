"""Numbers that stand for no value, such as HMDA's 8888 or a statistics package's −999."""

import numpy as np
import pandas as pd

from undertow.inputs.tables import InputTable
from undertow.records import hmda

_NINES = [sign * (10**digits - 1) for digits in range(2, 10) for sign in (1, -1)]
_FEWEST_VALUES = 5  # among fewer, such as fees of 0 and 999, nothing is far from the rest
_FAR = 3  # times the range of the other values


def without_codes(table: InputTable, column: str, numbers: pd.Series) -> pd.Series:
    """The column's `numbers`, with NaN for a code. Nines are one only where no real value lies."""
    known = [float(code) for code in hmda.codes_for_no_value(column) if code.isdigit()]
    numbers = numbers.mask(numbers.isin(known))
    is_nines = numbers.isin(_NINES)
    others = numbers[~is_nines]
    if not is_nines.any() or others.nunique() < _FEWEST_VALUES:
        return numbers
    low, high = others.min(), others.max()
    is_far = np.maximum(low - numbers, numbers - high) > _FAR * (high - low)
    is_code = is_nines & (is_far | ((numbers < 0) & (low >= 0)))
    if is_code.any():
        codes = " or ".join(f"{code:.0f}" for code in sorted(numbers[is_code].unique()))
        table.notes.append(
            f"Rows in which {column!r} is {codes}, read as having no value: {is_code.sum():,}."
        )
    return numbers.mask(is_code)
