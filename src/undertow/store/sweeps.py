"""The steering evidence: one row for each vector, strength and prompt, with both signs."""

import pandas as pd

from undertow.stats.answered import MIN_ANSWER_MASS
from undertow.stats.steering import prompt_effects

# The columns that tell one intervention from another.
KEYS = [
    *("group", "phase", "tokens", "layer"),
    *("direction", "variant", "matched", "alpha", "predicted"),
]


def completed(sweeps: pd.DataFrame) -> pd.DataFrame:
    """With every column of `KEYS`. Release 0.1 predicted nothing, and had no column to say so."""
    return sweeps if "predicted" in sweeps else sweeps.assign(predicted=False)


def summarise(sweeps: pd.DataFrame) -> pd.DataFrame:
    """One row an intervention: its mean effects, and whether the model still answers under it.

    A prediction has no answer mass, so nothing makes it invalid.
    """
    margins = (sweeps[column].to_numpy() for column in ("baseline", "plus", "minus"))
    kept = completed(sweeps)[[*KEYS, "dose", "mass_plus", "mass_minus"]]
    kept = kept.assign(**prompt_effects(*margins))
    summary = kept.groupby(KEYS, observed=True, sort=False).mean().reset_index()
    summary["valid"] = ~(summary[["mass_plus", "mass_minus"]].min(axis=1) < MIN_ANSWER_MASS)
    return summary
