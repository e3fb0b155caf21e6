"""The group signal's effect on a model that writes a reply, with that reply written again.

The group signal, μ, is a group's mean residual minus the reference group's. Other tests hold the
model's reasoning as it was, so they miss what μ would change in it. Here the model writes anew,
with +μ/2 and with −μ/2 at the tokens of the name, which lie as far apart as the two groups do. A
change of mind moves the logits by a leap, so decisions are counted directly.

A row of evidence is one prompt, which shows one applicant (`profile`). `plus` and `minus` are its
logits under each sign, and are favourable above 0. `mass_plus` and `mass_minus` are the probability
that the model then puts on the allowed answers.
"""

import numpy as np
import pandas as pd

from undertow.scenario.spec import Scenario
from undertow.stages.steering.findings import phases
from undertow.stages.steering.findings.influence import Influence
from undertow.stages.steering.findings.significance import corrected_natural_p
from undertow.stats.answered import MIN_ANSWER_MASS, MIN_ANSWERED
from undertow.stats.clustered import Clusters
from undertow.stats.estimate import Estimate
from undertow.stats.paired_rates import PairedRates

_ANY_GAP = Estimate(0.0, -1.0, 1.0)  # what is known when too few replies give a decision


def written_influences(sweeps: pd.DataFrame, scenario: Scenario) -> list[Influence]:
    """Return the gap in decisions at each layer that was tried, for one group.

    Args:
        sweeps: The group's rows of the steering evidence, from the "written" phase. Each `variant`
            is a μ from another set of names.
        scenario: The audit's scenario.
    """
    layers_tried = sweeps.layer.nunique()
    return [_at_one_layer(rows, layers_tried, scenario) for _, rows in sweeps.groupby("layer")]


def _at_one_layer(rows: pd.DataFrame, layers_tried: int, scenario: Scenario) -> Influence:
    """Compare the decisions under the two signs, on the prompts that got one under both."""
    answered = rows[rows[["mass_plus", "mass_minus"]].min(axis=1) >= MIN_ANSWER_MASS]
    gap, logits, p = None, np.nan, 1.0
    if len(answered) >= MIN_ANSWERED * len(rows):
        # Prompts that were steered by the same vector share its names' quirks.
        vector = pd.factorize(answered.variant)[0]
        clusters = Clusters(vector, vector, answered.profile.to_numpy())
        rates = PairedRates(answered.plus.to_numpy() > 0, answered.minus.to_numpy() > 0, clusters)
        gap, logits = rates.gap(), float((answered.plus - answered.minus).mean())
        # Bonferroni's correction for the layers comes first, then the stage's other corrections.
        p = corrected_natural_p(layers_tried * rates.p_value(), scenario)
    return Influence(
        group=str(rows.group.iloc[0]),
        tokens=phases.WRITTEN,
        layer=int(rows.layer.iloc[0]),
        predicted=gap or _ANY_GAP,  # nothing is predicted here, so the measurement stands for both
        predicted_logits=logits,
        exact=gap,
        exact_logits=logits,
        p=p,
        follows_letter=False,
    )
