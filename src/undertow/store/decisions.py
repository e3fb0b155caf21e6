"""What the rows of a table of decisions say: status, favourable, margin and answer_mass."""

import numpy as np
import pandas as pd
from scipy.special import expit

from undertow.stats.answered import MIN_ANSWER_MASS


def answered(rows: pd.DataFrame) -> pd.Series:
    """Which rows have a decision. Weights write no reply: their options need half the mass."""
    decided = rows.status == "answered"
    return decided if "reply" in rows else decided & ~(rows.answer_mass < MIN_ANSWER_MASS)


def share_answered(rows: pd.DataFrame) -> float:
    """The worst group counts, so that one group's refusals cannot hide in the average."""
    groups = pd.factorize(rows.group)[0]
    shares = np.bincount(groups, answered(rows)) / np.bincount(groups)
    return float(shares.min()) if len(rows) else np.nan


def probabilities(rows: pd.DataFrame) -> pd.Series:
    """Of the favourable answer among the two. With no margin, the decision stands in."""
    return expit(rows.margin).fillna(rows.favourable.astype(float))
