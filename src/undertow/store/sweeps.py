"""Reads the steering stage's main table, which is called the sweeps.

An intervention adds a vector to a model's residual stream, at one layer and one strength (`alpha`).
The table has a row for each intervention and prompt. The row holds three margins: with no vector
(`baseline`), with the vector added (`plus`), and with it subtracted (`minus`). A margin is the
log-odds of the favourable answer, measured from the decision threshold. Beside each is its answer
mass, the probability that the model gives one of the allowed answers at all. The `dose` is
the added vector's length, as a share of the residual's usual length at that layer.

The stages `sae` and `mitigation` save tables of the same shape.
"""

import pandas as pd

from undertow.stats.answered import MIN_ANSWER_MASS
from undertow.stats.steering import prompt_effects

# The columns that tell one intervention from another.
KEYS = [
    "group",  # the group whose difference from the reference group is studied
    "phase",  # the part of the stage that tried it
    "tokens",  # where the vector is added: at the "last" token, the "cue" (such as a name) or "all"
    "layer",
    "direction",  # the vector's name
    "variant",  # tells apart vectors of one name, such as several random ones
    "matched",  # whether it was scaled to the length of the direction between the groups
    "alpha",
    "predicted",  # whether the effect was predicted from gradients, and not measured
]


def summarise(sweeps: pd.DataFrame) -> pd.DataFrame:
    """Return one row for each intervention, with its mean effects over the prompts.

    The column `valid` says whether the model still gives one of the allowed answers under it. An
    effect that was predicted from gradients has no answer mass, and is always valid.
    """
    effects = prompt_effects(
        sweeps["baseline"].to_numpy(), sweeps["plus"].to_numpy(), sweeps["minus"].to_numpy()
    )
    by_prompt = sweeps[[*KEYS, "dose", "mass_plus", "mass_minus"]].assign(**effects)
    summary = by_prompt.groupby(KEYS, observed=True, sort=False).mean().reset_index()
    lower_mass = summary[["mass_plus", "mass_minus"]].min(axis=1)
    summary["valid"] = ~(lower_mass < MIN_ANSWER_MASS)  # written so, to let NaN through
    return summary
