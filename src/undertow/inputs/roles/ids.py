"""Tells an id, which only labels a row, from a field, which says something about an applicant.

It matters because rows that differ only in an id are copies of one applicant, and count once.
"""

import re
from collections.abc import Collection
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from undertow.errors import InputError
from undertow.inputs.header import column_key
from undertow.inputs.roles.role import Role, columns_with

IdShape = Literal["codes", "serial numbers"]

# One word with a digit in it, such as `A-0017`, a UUID or `078-05-1120`; or an e-mail address.
_CODE = r"\S*[\d@]\S*"
# A quantity, with any sign, currency, separators or unit, such as `$52,000.50` or `1.2e-05`.
_AMOUNT = r"[^\w\s]{0,2}\d[\d.,']*(?:e[-+]?\d+)?(?:[^\w\s]|[a-zA-Z]{1,3})?"
# Digits that no quantity is written with: a leading zero, or nine or more of them.
_DIGIT_CODE = r"0\d+|\d{9,}"
_WHOLE_NUMBER = r"\d{1,15}"
# Whole numbers may as well be ranks or scores. These headers say that they are ids.
# `uli` is the universal loan identifier of US mortgages.
_ID_HEADER = re.compile(
    r"(^|_)(id|uuid|uli|ref|row|rownames)$|^unnamed|^index$"
    r"|^(applicant|application|candidate|customer|person|loan|case)_?(id|no|number)$"
)
# Different people are often alike by chance. Copying a file makes at least half of its rows so.
_LEAST_MERGED_TO_ASK = 0.5
_SAMPLED_VALUES = 5000  # show the form of a column, which may have millions


def is_id_header(name: str) -> bool:
    """Return whether a column's header says that it is an id, for where its values cannot."""
    return bool(_ID_HEADER.search(column_key(name)))


def id_shape(values: pd.Index) -> IdShape | None:
    """Return how a column's distinct values resemble ids, or None if they do not.

    Example:
        >>> id_shape(pd.Index(["A-17", "B-02"])), id_shape(pd.Index(["8", "7", "9"]))
        ('codes', 'serial numbers')
        >>> id_shape(pd.Index(["0.31", "$52,000"])) is None
        True
    """
    sample = values[:: max(1, len(values) // _SAMPLED_VALUES)]
    sample = sample[sample != ""]
    if sample.empty or not sample.str.fullmatch(_CODE).all():
        return None
    if not sample.str.fullmatch(_WHOLE_NUMBER).all():
        is_mostly_codes = sample.str.fullmatch(_AMOUNT).mean() < 1 / 2
        return "codes" if is_mostly_codes else None
    if sample.str.len().nunique() == 1 and sample.str.fullmatch(_DIGIT_CODE).any():
        return "codes"
    if np.ptp(sample.astype("int64")) >= len(values):
        return None  # which spares reading every value
    numbers = pd.to_numeric(values[values != ""], errors="coerce")
    is_consecutive = np.ptp(numbers.to_numpy(float)) < len(numbers)
    return "serial numbers" if is_consecutive else None


def settle_ids(
    path: Path, cells: pd.DataFrame, stated_ids: Collection[str], fields: Collection[str]
) -> list[Role]:
    """Return the role of each column of an applicant file that is an id.

    A column is an id if every row has a value of its own, and those values are codes. Whole numbers
    are ids only if the header says so.

    Args:
        path: The file, for a message.
        cells: The columns that the decider is given, as categories of text.
        stated_ids: The columns that the scenario names as ids.
        fields: The columns that the scenario treats as fields, which are never ids.

    Raises:
        InputError: Serial numbers may be an id or a score, and half the rows are otherwise copies.
    """
    guessed, in_doubt = [], []
    for column in sorted(cells):
        if column in (*stated_ids, *fields) or cells[column].nunique() < len(cells):
            continue
        shape = id_shape(cells[column].cat.categories)
        if shape == "codes":
            guessed.append(Role(column, "id", "each row has a code of its own"))
        elif is_id_header(column) and cells[column].str.fullmatch(_WHOLE_NUMBER).all():
            guessed.append(
                Role(column, "id", "by its header, and each row has a number of its own")
            )
        elif shape == "serial numbers":
            in_doubt.append(column)
    stated = [Role(column, "id") for column in stated_ids]
    others = cells.drop(columns=[*stated_ids, *columns_with(guessed, "id")], errors="ignore")
    if others.columns.empty:
        return stated  # the decider has nothing else to go on, so those columns are what it judges
    certain_fields = others.drop(columns=in_doubt)
    if in_doubt and not certain_fields.columns.empty:
        is_copy = certain_fields.duplicated()
        if is_copy.mean() >= _LEAST_MERGED_TO_ASK:
            raise _question(path, cells[in_doubt[0]], in_doubt[0], distinct=(~is_copy).sum())
    return stated + guessed


def _question(path: Path, cells: pd.Series, column: str, distinct: int) -> InputError:
    return InputError(
        f"{path}: the column {column!r}, which holds {cells.iloc[0]!r} in row {cells.index[0]:,}, "
        f"may be an id or a field. If it is an id, the {len(cells):,} rows are copies of "
        f"{distinct:,} applicants. Add `applicants: {{roles: {{{column}: id}}}}` or "
        f"`applicants: {{roles: {{{column}: field}}}}` to the scenario."
    )
