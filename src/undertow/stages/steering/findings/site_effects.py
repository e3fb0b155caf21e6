"""Reads a vector's effect at each site from rows of the steering evidence.

A site is where a vector is added: some tokens, and a layer. A row holds one prompt's margin, the
favourable answer's logit minus the other's, with the vector added (`plus`) and subtracted
(`minus`). Half of their difference is the odd effect: the part that follows the vector's sign.
"""

import pandas as pd

from undertow.arrays import Floats
from undertow.stats.answered import MIN_ANSWER_MASS

SITE_COLUMNS = ["tokens", "layer"]
# For each site, as its tokens and its layer, an effect on each prompt.
EffectsBySite = dict[tuple[str, int], Floats]


def odd_logits(rows: pd.DataFrame) -> pd.Series:
    """Return each row's odd effect on the margin."""
    return (rows.plus - rows.minus) / 2


def odd_effects(rows: pd.DataFrame) -> EffectsBySite:
    """Return each site's odd effects, with the sites sorted and the applicants in one order."""
    rows = rows.sort_values("profile", kind="stable")
    effects = odd_logits(rows).to_numpy()
    sites = sorted(rows.groupby(SITE_COLUMNS, observed=True).indices.items())
    return {(str(tokens), int(layer)): effects[positions] for (tokens, layer), positions in sites}


def still_answering(rows: pd.DataFrame) -> pd.DataFrame:
    """Keep the sites where the model still gives an allowed answer under both signs.

    That is judged by the answer mass: the probability on the allowed answers, averaged over the
    prompts. A row that was predicted from the gradient has none, so it is dropped too.
    """
    by_site = rows.groupby(SITE_COLUMNS, observed=True)
    mean_masses = by_site[["mass_plus", "mass_minus"]].transform("mean")
    return rows[mean_masses.min(axis=1) >= MIN_ANSWER_MASS]
