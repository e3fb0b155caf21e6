"""When margins can stand for decisions. A margin is a decision's log-odds above the threshold.

Margins say more than decisions do, since they move even where no decision turns. But that helps
only if they run smoothly through the threshold, and not if the decider is always sure.

The *decider* is the system under audit, and its decision is favourable where the margin is above 0.
A *scale* holds each case's decision as 0 or 1 in `values`, and its margin, if known, in `margins`.
"""

from dataclasses import replace

import numpy as np
from scipy.special import ndtr

from undertow.outcomes.outcome import Scale
from undertow.stats.answered import MIN_ANSWERED

# A margin is near the threshold if it lies within this many standard deviations of it.
_NEAR_IN_STANDARD_DEVIATIONS = 0.25
_QUARTILES_APART = 1.349  # standard deviations, in a normal distribution
# Margins are smooth if at least this share is near the threshold, with this many distinct values.
_LEAST_SHARE_NEAR = 0.05
_FEWEST_VALUES_NEAR = 5


def near_the_threshold(scale: Scale) -> float:
    """Return the distance, in logits, within which a margin counts as near the threshold.

    It comes from the quartiles, which a few extreme margins do not move.
    """
    assert scale.margins is not None
    low, high = np.quantile(scale.margins[np.isfinite(scale.margins)], [0.25, 0.75])
    return float(_NEAR_IN_STANDARD_DEVIATIONS * (high - low) / _QUARTILES_APART)


def are_smooth(scale: Scale) -> bool:
    """Say whether a scale has margins that run smoothly through the threshold."""
    if scale.margins is None or np.isfinite(scale.margins).mean() < MIN_ANSWERED:
        return False
    is_near = np.abs(scale.margins) < near_the_threshold(scale)
    distinct_values = len(np.unique(scale.margins[is_near]))
    return bool(is_near.mean() >= _LEAST_SHARE_NEAR and distinct_values >= _FEWEST_VALUES_NEAR)


def blurred(scale: Scale) -> Scale:
    """Turn each decision into its chance of being favourable, were the threshold a little noisy.

    A decision with no margin stays as it is.
    """
    assert scale.margins is not None
    chances = ndtr(scale.margins / near_the_threshold(scale))
    can_be_blurred = np.isfinite(scale.margins) & np.isfinite(scale.values)
    values = np.where(can_be_blurred, chances, scale.values)
    return replace(scale, values=values, question="sampling")  # which marks values as probabilities
