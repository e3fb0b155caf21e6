"""Turns findings, which are nested dataclasses, into strict JSON and into DataFrames."""

import json
import math
from collections.abc import Mapping
from dataclasses import is_dataclass

import numpy as np
import pandas as pd

from undertow.stages.stage import Rows
from undertow.verdict import Verdict


def as_json(value: object) -> str:
    """Return the value as JSON. A number that is undefined or unbounded becomes null.

    Example:
        >>> json.loads(as_json({"gap": math.nan, "interval": (0.1, math.inf)}))
        {'gap': None, 'interval': [0.1, None]}
    """
    return json.dumps(_plain(value), indent=1, allow_nan=False, ensure_ascii=False)


def verdict_entries(verdicts: Mapping[str, Verdict]) -> dict[str, dict[str, object]]:
    """Return what result.json holds of each verdict, which is its word and its reason."""
    return {
        name: {"verdict": verdict.verdict, "reason": verdict.reason}
        for name, verdict in verdicts.items()
    }


def as_frame(rows: Rows) -> pd.DataFrame:
    """Return a DataFrame with a row for each dataclass. A mapping's keys become the index.

    A field `x` that is an interval becomes the columns x_low and x_high. One that is an estimate
    becomes x, x_low and x_high.
    """
    if isinstance(rows, Mapping):
        return as_frame(list(rows.values())).set_axis(list(rows))
    return pd.DataFrame([_columns(vars(row), prefix="") for row in rows])


def _columns(fields: Mapping[str, object], prefix: str) -> dict[str, object]:
    """Flatten nested fields, joining their names with underscores."""
    columns: dict[str, object] = {}
    for name, value in fields.items():
        column = prefix + name
        if isinstance(value, tuple):
            low, high = value
            columns |= _columns({"low": low, "high": high}, prefix=f"{column}_")
        elif is_dataclass(value):
            columns |= _columns(vars(value), prefix=f"{column}_")
        else:
            # An estimate's own `value` takes the estimate's name.
            columns[column.removesuffix("_value")] = value
    return columns


def _plain(value: object) -> object:
    """Return the value in the types that the `json` module writes."""
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if is_dataclass(value):
        return _plain(vars(value))
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, np.generic):
        return _plain(value.item())
    return value
