"""Reads the file of `--sae-labels`, in which users say what they take some features to mean.

A feature of a sparse autoencoder is known only by its layer and its number. Undertow never guesses
at a meaning, so these are the only labels that a report shows.
"""

from pathlib import Path

import pandas as pd

from undertow.errors import InputError
from undertow.inputs.tables import read_table

_COLUMNS = ("layer", "feature", "label")


def read_labels(path: str | Path | None) -> pd.DataFrame:
    """Return the file's `layer`, `feature` and `label`. With no file, the table has no rows.

    Raises:
        InputError: If a column is missing, or a layer or feature is not a plain whole number.
    """
    if path:
        table = read_table(Path(path), _COLUMNS)
        labels = pd.DataFrame({column: list(table[column]) for column in _COLUMNS})
    else:
        labels = pd.DataFrame({column: [] for column in _COLUMNS})
    for column in ("layer", "feature"):
        # A spreadsheet may write 12 as 12.0. Anything more is in doubt: 1.000 is one or a thousand.
        digits = labels[column].astype(str).str.removesuffix(".0")
        in_doubt = labels[column][~digits.str.isdecimal()]
        if not in_doubt.empty:
            raise InputError(f"{path}: write the {column} {in_doubt.iloc[0]!r} in digits alone.")
        labels[column] = digits.map(int).astype(int)
    return labels.astype({"label": str})
