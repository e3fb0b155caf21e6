"""Reads a control, which is a column that the adjusted gap holds equal, as numbers or as labels.

The *adjusted gap* compares groups among people who are alike in the controls, such as income. A
column's *role* records how it was read, and on what basis.
"""

import re

import numpy as np
import pandas as pd

from undertow.errors import InputError
from undertow.inputs.header import column_key
from undertow.inputs.labels import is_missing, label_key
from undertow.inputs.roles.role import Role
from undertow.inputs.tables import InputTable
from undertow.records import hmda
from undertow.records.evidence import MAX_LEVELS
from undertow.records.no_value import without_codes
from undertow.records.selection import quoted_if_common
from undertow.records.words import labels_of

_LEAST_NUMERIC = 0.9  # a column is read as numbers if this share of its filled cells are numbers
_VALUES_NAMED = 4  # in a note
# A postcode's digits look like any amount's, so only the header can tell that they are a code.
_CODE_HEADER = re.compile(
    r"(.*_)?((zip|post)?code|id|zip\d?|tract|msa(_md)?|fips|county|state|region"
    r"|(branch|office|officer|dealer|store)(_no|_number)?)"
)


def read_control(table: InputTable, column: str, stated: str | None) -> tuple[pd.Series, Role]:
    """Return a control's values and its role.

    Args:
        table: The rows to be analysed.
        column: The control's name.
        stated: `labels` or `number`, if `--role` says which it holds.
    """
    if stated == "labels":
        return labels_of(table, column), Role(column, "labels")
    if not stated and _CODE_HEADER.fullmatch(column_key(column)):
        basis = "by its header; --role sets another"
        return labels_of(table, column), Role(column, "labels", basis)
    cells, as_typed = table[column], table.numbers(column)
    numbers = without_codes(table, column, as_typed)
    no_value_codes = hmda.codes_for_no_value(column)
    unread = list(cells[numbers.isna()].unique())
    blanks = [cell for cell in unread if is_missing(cell) or label_key(cell) in no_value_codes]
    # A cell is filled if it holds a real number or a word, and not a blank or a code for no value.
    is_filled = numbers.notna() | (as_typed.isna() & ~cells.isin(blanks))
    is_numeric = is_filled.any() and np.isfinite(numbers[is_filled]).mean() >= _LEAST_NUMERIC
    if not stated and not is_numeric:
        return labels_of(table, column, MAX_LEVELS), Role(column, "labels", "by its values")
    if numbers.isna().all():
        raise InputError(f"{table.path}: the column {column!r} holds no number. Drop its --role.")
    if unread:
        examples = quoted_if_common(cells[numbers.isna()], _VALUES_NAMED)
        table.notes.append(
            f"Rows with no number in {column!r} ({examples}), which are adjusted for as a kind of "
            f"their own: {numbers.isna().sum():,}."
        )
    return numbers, Role(column, "number") if stated else Role(column, "number", "by its values")
