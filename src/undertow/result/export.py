"""Findings as strict JSON and as DataFrames."""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import is_dataclass
from typing import Any

import numpy as np
import pandas as pd


def as_json(value: Any) -> str:
    return json.dumps(_plain(value), indent=1, allow_nan=False, ensure_ascii=False)


def as_frame(records: Sequence[Any] | Mapping[str, Any]) -> pd.DataFrame:
    """One row a record. An estimate `x` becomes the columns x, x_low and x_high."""
    if isinstance(records, Mapping):
        return as_frame(list(records.values())).set_axis(list(records))
    return pd.DataFrame([_flat(vars(record), "") for record in records])


def _flat(fields: dict[str, Any], prefix: str) -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for name, value in fields.items():
        if isinstance(value, tuple):
            flat |= _flat(dict(zip(("low", "high"), value, strict=True)), f"{prefix}{name}_")
        elif is_dataclass(value):
            flat |= _flat(vars(value), f"{prefix}{name}_")
        else:
            flat[f"{prefix}{name}".removesuffix("_value")] = value
    return flat


def _plain(value: Any) -> Any:
    """What is undefined or unbounded becomes null."""
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if is_dataclass(value):
        return _plain(vars(value))
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return value.item() if isinstance(value, np.generic) else value
