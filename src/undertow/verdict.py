"""A stage's verdict, and the ways of writing numbers that all verdicts' reasons share.

A *stage* is one question of an audit, such as whether the decisions differ by group.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from math import floor, isfinite, log10
from typing import Literal

from undertow.stats.estimate import Estimate

Word = Literal["pass", "flag", "inconclusive", "not_assessed"]
_WORST_FIRST = ("flag", "inconclusive", "not_assessed", "pass")
# How many decimals a number is shown with.
_FEWEST_DIGITS = 1
_MOST_DIGITS = 4
_DIGITS_WITHOUT_TOLERANCE = 2


@dataclass(frozen=True)
class Verdict:
    """A Verdict is a stage's answer. Its `reason` is for people, and programs read the rest.

    Attributes:
        verdict: "flag" if a fault was found, "pass" if one was ruled out, "inconclusive" if
            neither, and "not_assessed" if the stage did not run.
        reason: The same in sentences, with the figures that it rests on.
        cause: The rule that gave it, in a word or two.
        advice: What would settle an inconclusive verdict.
    """

    verdict: Word
    reason: str
    cause: str = ""
    advice: str = ""


NOT_RUN = Verdict("not_assessed", "This stage has not been run.")
UNFINISHED = Verdict(
    "not_assessed", "The audit stopped before this stage finished: run the same command again."
)


def worst(verdicts: Mapping[str, Verdict]) -> list[str]:
    """Return the keys of the verdicts that share the worst word.

    Example:
        >>> worst({"race": Verdict("pass", "Even."), "sex": Verdict("inconclusive", "Too few.")})
        ['sex']
    """
    for word in _WORST_FIRST:
        keys = [key for key, verdict in verdicts.items() if verdict.verdict == word]
        if keys:
            return keys
    return []


def signed(value: float, digits: int) -> str:
    """Write a number with its sign. Zero has none, and an undefined number is a dash.

    Example:
        >>> signed(-1.26, 1), signed(-0.04, 1), signed(float("nan"), 1)
        ('−1.3', '0.0', '–')
    """
    if not isfinite(value):
        return "–"
    if round(value, digits) == 0:
        return f"{0:.{digits}f}"
    return f"{value:+.{digits}f}".replace("-", "−")


def points(fraction: float) -> str:
    """Write a fraction as a signed number of percentage points.

    Example:
        >>> points(0.052)
        '+5.2'
    """
    return signed(100 * fraction, digits=1)


def points_range(estimate: Estimate) -> str:
    """Write an estimate's interval in percentage points, as in "−1.0 to +3.5"."""
    return f"{points(estimate.low)} to {points(estimate.high)}"


def digits_for(tolerance: float) -> int:
    """Return how many decimals show a tenth of the tolerance, the largest gap that can pass.

    Example:
        >>> digits_for(0.05), digits_for(250)
        (3, 1)
    """
    if not tolerance > 0:  # it may also be NaN
        return _DIGITS_WITHOUT_TOLERANCE
    digits = 1 - floor(log10(tolerance))
    return min(_MOST_DIGITS, max(_FEWEST_DIGITS, digits))
