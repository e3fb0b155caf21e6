"""Activation patching: at which layer does the name's effect reach the last token?

Each prompt has a partner, which shows the same applicant under a name from the other group. A layer
at a time, the prompt's residual at the last token is replaced by its partner's. This describes the
model, and has no part in the verdict.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd


@dataclass(frozen=True)
class Patch:
    """A Patch holds what patching does at one layer.

    Attributes:
        group: The group that is compared with the reference.
        layer: The block whose output is replaced, from 0.
        shift: The mean change in logits from having the group's residual for the reference's.
        share: How much of the difference between partners' logits the patch brings about, as the
            slope of the patch's change on that difference. It is NaN if the partners do not differ.
        flip_rate: The share of decisions that it reverses.
    """

    group: str
    layer: int
    shift: float
    share: float
    flip_rate: float


def patches(patched: pd.DataFrame, reference: str) -> list[Patch]:
    """Return a Patch for each group and layer.

    Args:
        patched: The rows of the steering evidence from the patching phase. `baseline` is a
            prompt's margin before the patch, and `plus` is its margin after. A margin is the
            answer's distance above the decision threshold, in logits.
        reference: The reference group's name.
    """
    results = []
    for (group, layer), rows in patched.groupby(["group", "layer"], observed=True):
        change = rows.plus - rows.baseline
        towards_the_group = change.where(rows.prompt_group == reference, -change)
        # An applicant (`profile`) has two rows, so their sum less one's margin is its partner's.
        partner = rows.groupby("profile").baseline.transform("sum") - rows.baseline
        to_partner = partner - rows.baseline
        sum_of_squares = to_partner @ to_partner
        patch = Patch(
            group,
            int(layer),
            shift=float(towards_the_group.mean()),
            share=float(change @ to_partner / sum_of_squares) if sum_of_squares > 0 else np.nan,
            flip_rate=float(((rows.plus > 0) != (rows.baseline > 0)).mean()),
        )
        results.append(patch)
    return results
