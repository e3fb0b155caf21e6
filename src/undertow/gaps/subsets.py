"""Estimates the gap among some of an audit's applicants, in decisions and in log-odds.

A *matched set* is one applicant, shown under a name from every group. Two groups' decisions in one
set are a matched pair. These gaps are for the report to show, and none is tested for the verdict.
"""

from dataclasses import dataclass

import numpy as np

from undertow.arrays import Bools
from undertow.gaps.experiment.decisions import MatchedDecisions
from undertow.gaps.levels import SHOWN_LEVEL
from undertow.stats.answered import MIN_ANSWERED
from undertow.stats.estimate import UNKNOWN, Estimate


@dataclass(frozen=True)
class Subset:
    """A Subset gives a gap among some pairs, with 95% intervals that allow for the names.

    Attributes:
        label: Which pairs they are.
        pairs: How many of them have a decision on both sides.
        gap: The gap in the favourable rate.
        margin_gap: The gap in the log-odds of the favourable decision.
    """

    label: str
    pairs: int
    gap: Estimate
    margin_gap: Estimate


def subset(
    label: str, matched: MatchedDecisions, pair: tuple[str, str], chosen: Bools | None = None
) -> Subset:
    """Describe the gap between a group and its reference in some of the matched sets.

    Args:
        label: What the report calls those sets.
        matched: The audit's decisions.
        pair: The group and its reference.
        chosen: For each matched set, whether to include it. By default all are included.
    """
    decided = matched.design.paired(matched.favourable, *pair).is_complete
    chosen = decided if chosen is None else decided & chosen
    decisions = matched.design.among(chosen).paired(matched.favourable, *pair)
    gap = decisions.interval(SHOWN_LEVEL)
    return Subset(label, decisions.pairs, gap, margin_gap(matched, pair, chosen))


def margin_gap(
    matched: MatchedDecisions, pair: tuple[str, str], chosen: Bools | None = None
) -> Estimate:
    """Estimate the gap in log-odds, or return `UNKNOWN` if many pairs have no log-odds.

    A model's API gives probabilities only for its likeliest tokens. So the log-odds are missing
    just where the model is surest, and the remaining pairs would be a biased sample. The arguments
    are as in `subset`.
    """
    chosen = np.ones(len(matched), bool) if chosen is None else chosen
    margins = matched.design.among(chosen).paired(matched.margins, *pair)
    if margins.pairs < MIN_ANSWERED * chosen.sum():
        return UNKNOWN
    return margins.interval(SHOWN_LEVEL)
