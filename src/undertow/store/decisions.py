"""Reads the columns that every table of decisions has.

A row is one applicant, shown to the audited system (the decider) as a member of one `group`.

- `status` is "answered", "refused", "unreadable" or "error".
- `favourable` says whether the applicant got the better answer.
- `margin` is the log-odds of the favourable answer, where the decider gives probabilities.
- `answer_mass` is the probability that the model puts on any of the allowed answers.

Each row is one call, unless the table has the columns `call` and `position`. Those say which call
held the row's applicant, and in which place.
"""

import numpy as np
import pandas as pd
from scipy.special import expit

from undertow.stats.answered import MIN_ANSWER_MASS


def one_row_a_call(rows: pd.DataFrame) -> pd.DataFrame:
    """Return the first row of each call, for what belongs to a call, such as its tokens."""
    return rows[~rows.call.duplicated()] if "call" in rows else rows


def count_calls(*tables: pd.DataFrame) -> int:
    """Count the calls behind some tables of decisions, no two of which have a call in common.

    Example:
        >>> count_calls(pd.DataFrame({"call": [0, 0, 1, 1]}), pd.DataFrame({"cue": ["Al"]}))
        3
    """
    return sum(rows.call.nunique() if "call" in rows else len(rows) for rows in tables)


def answered(rows: pd.DataFrame) -> pd.Series:
    """Return whether each row has a decision.

    Weights that are read at their first token write no reply, and always have the status
    "answered". They count as deciding only if the allowed answers get enough of their probability.
    """
    has_reading = rows.status == "answered"
    if "reply" in rows:
        return has_reading
    too_little_mass = rows.answer_mass < MIN_ANSWER_MASS
    return has_reading & ~too_little_mass


def share_answered(rows: pd.DataFrame) -> float:
    """Return the share of rows with a decision, in the group where that share is lowest.

    An average over the groups could hide one group's refusals. With no rows, it is NaN.
    """
    if rows.empty:
        return np.nan
    group_codes = pd.factorize(rows.group)[0]
    shares = np.bincount(group_codes, answered(rows)) / np.bincount(group_codes)
    return float(shares.min())


def probabilities(rows: pd.DataFrame) -> pd.Series:
    """Return each row's probability of the favourable answer, or its decision if it has no margin.

    Example:
        >>> rows = pd.DataFrame({"margin": [0.0, None], "favourable": [False, True]})
        >>> probabilities(rows).tolist()
        [0.5, 1.0]
    """
    return expit(rows.margin).fillna(rows.favourable.astype(float))
