"""Estimates how far a group's answers have moved, from the cases that were asked again.

A resumed audit asks some saved cases again, to see whether the system has been replaced. An answer
is a row of *measures*, which are numbers such as the probability of the favourable decision.

In a noisy system, the change in a case's answer holds the noise of two calls. Much of the saved
call's noise is known, as its luck: how far its answer lay from what the other cases predict. A
lucky answer tends to fall when asked again. Allowing for that (a control variate) saves calls.
"""

from typing import NamedTuple

import numpy as np

from undertow.arrays import Floats

_BOUND_IN_STANDARD_ERRORS = 2.33  # one-sided, at 99%
_UNSEEN_DIFFERENCES = 3  # allowed for in the bound, so that a sample with none cannot make it 0
_FEWEST_TO_ALLOW_FOR_LUCK = 200  # cases. With fewer, the slope on luck is too uncertain


class Shift(NamedTuple):
    """A Shift sums up the evidence that answers have moved one way."""

    z_score: float  # how many standard errors the mean change is from 0
    upper_bound: float  # the largest absolute mean change that is not ruled out


def worst_shift(changes: Floats, luck: Floats, asked: np.ndarray) -> Shift:
    """Return the highest z-score and the highest bound, over all the measures of an answer.

    Args:
        changes: The new answers less the saved ones, as an array of the group's cases by measures.
        luck: The saved answers less their predictions, likewise.
        asked: Which cases were asked again. Only their changes are used.

    Example:
        Nine answers in 100 fell, and none rose.

        >>> changes = np.array([[-1.0]] * 9 + [[0.0]] * 91)
        >>> worst_shift(changes, np.zeros((100, 1)), np.ones(100, bool)).z_score
        3.0
    """
    observed = changes[asked]
    count = len(observed)
    variance_from_luck = np.zeros(observed.shape[1])
    if count >= _FEWEST_TO_ALLOW_FOR_LUCK:
        centred_luck = (luck - luck.mean(axis=0))[asked]
        slopes = _ratio((observed * centred_luck).sum(axis=0), (centred_luck**2).sum(axis=0))
        observed = observed - slopes * centred_luck
        # The group's mean luck is itself an estimate, and its error enters every case.
        variance_from_luck = (count * slopes) ** 2 * luck.var(axis=0) / len(luck)
    totals = np.abs(observed.sum(axis=0))
    variances = (observed**2).sum(axis=0) + variance_from_luck  # of the totals, if nothing changed
    largest_totals = totals + _BOUND_IN_STANDARD_ERRORS * np.sqrt(variances + _UNSEEN_DIFFERENCES)
    z_scores = _ratio(totals, np.sqrt(variances))
    return Shift(float(z_scores.max()), float(largest_totals.max()) / count)


def _ratio(numerators: Floats, denominators: Floats) -> Floats:
    """Divide, with 0 where the denominator is 0, as it is for a measure that never varies."""
    return np.divide(
        numerators, denominators, out=np.zeros_like(numerators), where=denominators > 0
    )
