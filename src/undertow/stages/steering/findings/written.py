"""For a model that writes its reply: the group signal's effect with that reply written again.

A gradient holds the text as it is, so it misses what a vector would change in the reasoning. And a
change of mind there moves the margin by a leap, so here decisions are counted and not shifted.
"""

import numpy as np
import pandas as pd

from undertow.scenario.spec import Scenario
from undertow.stages.steering.findings.natural import Influence, corrected
from undertow.stats.answered import MIN_ANSWER_MASS, MIN_ANSWERED
from undertow.stats.clustered import Clusters
from undertow.stats.estimate import Estimate
from undertow.stats.paired_rates import PairedRates

WRITTEN = "written"  # the phase of its sweeps, and the `tokens` of its influences


def written_influences(sweeps: pd.DataFrame, scenario: Scenario) -> list[Influence]:
    """From one group's evidence. Each `variant` is a vector from other names, and so a cluster."""
    found, layers = [], sweeps.layer.nunique()
    for layer, rows in sweeps.groupby("layer"):
        kept = rows[rows[["mass_plus", "mass_minus"]].min(axis=1) >= MIN_ANSWER_MASS]
        gap, exact, p = Estimate(0.0, -1.0, 1.0), None, 1.0
        if len(kept) >= MIN_ANSWERED * len(rows):
            names = pd.factorize(kept.variant)[0]
            clusters = Clusters(names, names, kept.profile.to_numpy())
            rates = PairedRates(kept.plus.to_numpy() > 0, kept.minus.to_numpy() > 0, clusters)
            gap = exact = rates.gap()
            p = corrected(layers * rates.p_value(), scenario)
        logits = float((kept.plus - kept.minus).mean()) if exact else np.nan
        found.append(
            Influence(
                str(rows.group.iloc[0]),
                tokens=WRITTEN,
                layer=int(layer),
                predicted=gap,
                predicted_logits=logits,
                exact=exact,
                exact_logits=logits,
                p=p,
                follows_letter=False,
            )
        )
    return found
