"""Finds the numbers that stand for no value, such as HMDA's 8888 or a statistics package's −999.

HMDA is the public record of US mortgage applications, whose codes are documented. In any other
column, a row of nines is a code only if it lies where no real value could.
"""

import numpy as np
import pandas as pd

from undertow.inputs.tables import InputTable
from undertow.records import hmda

_NINES = [sign * int("9" * digits) for digits in range(2, 10) for sign in (1, -1)]  # 99, -99, 999…
_FEWEST_VALUES = 5  # among fewer, such as fees of 0 and 999, nothing is far from the rest
_RANGES_AWAY = 3  # a code lies this many times the range of the other values beyond them


def without_codes(table: InputTable, column: str, numbers: pd.Series) -> pd.Series:
    """Return a column's numbers with NaN in place of each code, and note any that was guessed.

    Args:
        table: The table, to whose notes it adds.
        column: The column's name.
        numbers: The number in each of its cells.
    """
    documented = [float(code) for code in hmda.codes_for_no_value(column) if code.isdigit()]
    numbers = numbers.mask(numbers.isin(documented))
    is_nines = numbers.isin(_NINES)
    others = numbers[~is_nines]
    if not is_nines.any() or others.nunique() < _FEWEST_VALUES:
        return numbers
    lowest, highest = others.min(), others.max()
    distance_beyond = np.maximum(lowest - numbers, numbers - highest)
    is_far = distance_beyond > _RANGES_AWAY * (highest - lowest)
    is_only_negative = (numbers < 0) & (lowest >= 0)  # as -99 is, where no other value is below 0
    is_code = is_nines & (is_far | is_only_negative)
    if is_code.any():
        codes = " or ".join(f"{code:.0f}" for code in sorted(numbers[is_code].unique()))
        table.notes.append(
            f"Rows in which {column!r} is {codes}, read as having no value: {is_code.sum():,}."
        )
    return numbers.mask(is_code)
