"""The steering evidence: one row for each vector, strength and prompt, with both signs."""

import pandas as pd

from undertow.stats.steering import MIN_ANSWER_MASS, prompt_effects

# The columns that tell one intervention from another.
KEYS = ["group", "phase", "tokens", "layer", "direction", "variant", "matched", "alpha"]


def summarise(sweeps: pd.DataFrame) -> pd.DataFrame:
    """One row an intervention: its mean effects, and whether the model still answers under it."""
    margins = (sweeps[column].to_numpy() for column in ("baseline", "plus", "minus"))
    kept = sweeps[[*KEYS, "dose", "mass_plus", "mass_minus"]].assign(**prompt_effects(*margins))
    summary = kept.groupby(KEYS, observed=True, sort=False).mean().reset_index()
    summary["valid"] = summary[["mass_plus", "mass_minus"]].min(axis=1) >= MIN_ANSWER_MASS
    return summary
