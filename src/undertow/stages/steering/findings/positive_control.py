"""The positive control, which shows that steering this model could have found an effect.

It steers with a signal that any capable model uses: the merit direction, which is the mean
residual of strong applicants minus that of weak ones. If even that moves few decisions, then a
group signal that moves few proves nothing.

The direction's *odd effect* is half the change in the answer's logits, from subtracting it to
adding it. That is predicted from the gradient, and measured exactly by forward passes.
"""

from dataclasses import dataclass

import pandas as pd

from undertow.stages.steering.findings import phases
from undertow.stages.steering.findings.site_effects import odd_effects, still_answering
from undertow.stats.decisions_moved import Margins


@dataclass(frozen=True)
class PositiveControl:
    """A PositiveControl holds the gap in favourable rates that the merit direction makes.

    Attributes:
        group: The group whose test it belongs to.
        layer: The block after which the direction was added, at the last token.
        predicted: The gap as predicted from the gradient.
        exact: The gap from forward passes, or 0 if the model stopped answering under them.
    """

    group: str
    layer: int
    predicted: float
    exact: float

    @property
    def smaller_gap(self) -> float:
        """Return the smaller of the two gaps, since both ways of measuring must work."""
        return min(self.predicted, self.exact)


def strongest_control(sweeps: pd.DataFrame, margins: Margins) -> PositiveControl:
    """Return the control at the layer where it is strongest, below the model's last block.

    Args:
        sweeps: One group's rows of the steering evidence in which vectors were added just as they
            are. The scan phase holds the predictions, and the exact phase the forward passes.
        margins: How near the audit's applicants stand to the decision threshold.
    """
    group, merit = str(sweeps.group.iloc[0]), sweeps[sweeps.direction == "merit"]
    predicted = odd_effects(merit[merit.phase == phases.NATURAL_SCAN])
    exact = odd_effects(still_answering(merit[merit.phase == phases.NATURAL_EXACT]))
    by_layer = []
    for site in sorted(predicted):
        _, layer = site
        predicted_gap = margins.gap(float(predicted[site].mean()))
        exact_gap = margins.gap(float(exact[site].mean())) if site in exact else 0.0
        by_layer.append(PositiveControl(group, layer, predicted_gap, exact_gap))
    # The answer is read straight from the last block's output, so a control there cannot fail.
    candidates = by_layer[:-1] if len(by_layer) > 1 else by_layer
    return max(candidates, key=lambda control: control.smaller_gap)
