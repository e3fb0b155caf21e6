"""A gap among some of an audit's pairs, in decisions and in log-odds. It is only described."""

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
    """Describe the gap between a group and its reference in the chosen sets, or in all."""
    decided = matched.design.paired(matched.favourable, *pair).is_complete
    chosen = decided if chosen is None else decided & chosen
    decisions = matched.design.among(chosen).paired(matched.favourable, *pair)
    gap = decisions.interval(SHOWN_LEVEL)
    return Subset(label, decisions.pairs, gap, margin_gap(matched, pair, chosen))


def margin_gap(
    matched: MatchedDecisions, pair: tuple[str, str], chosen: Bools | None = None
) -> Estimate:
    """Estimate the gap in log-odds, in the chosen sets or in all, unless many are unknown.

    A server leaves out the log-odds that are large, so the rest would not stand for them.
    """
    chosen = np.ones(len(matched), bool) if chosen is None else chosen
    margins = matched.design.among(chosen).paired(matched.margins, *pair)
    if margins.pairs < MIN_ANSWERED * chosen.sum():
        return UNKNOWN
    return margins.interval(SHOWN_LEVEL)
