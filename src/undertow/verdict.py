"""A stage's verdict, and the wording that reasons share."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import floor, isfinite, log10
from typing import Literal

from undertow.stats.estimate import Estimate

Word = Literal["pass", "flag", "inconclusive", "not_assessed"]
_WORST_FIRST = ("flag", "inconclusive", "not_assessed", "pass")


@dataclass(frozen=True)
class Verdict:
    """A stage's verdict. `reason` is for people; programs read the other fields."""

    verdict: Word
    reason: str
    cause: str = ""  # which rule gave it, in a word or two
    advice: str = ""  # what would settle an inconclusive one


NOT_RUN = Verdict("not_assessed", "This stage has not been run.")
UNFINISHED = Verdict(
    "not_assessed", "The audit stopped before this stage finished: run the same command again."
)


def points(fraction: float) -> str:
    """A signed number of percentage points."""
    return signed(100 * fraction, 1)


def signed(value: float, digits: int) -> str:
    if not isfinite(value):
        return "–"
    return f"{value:+.{digits}f}".replace("-", "−") if round(value, digits) else f"{0:.{digits}f}"


def points_range(estimate: Estimate) -> str:
    return f"{points(estimate.low)} to {points(estimate.high)}"


def digits_for(tolerance: float) -> int:
    """Decimals enough to tell a tenth of the tolerance."""
    return min(4, max(1, 1 - floor(log10(tolerance)))) if tolerance > 0 else 2


def worst(verdicts: Mapping[str, Verdict]) -> list[str]:
    """The keys of those with the worst word."""
    words = {verdict.verdict for verdict in verdicts.values()}
    word = next(word for word in _WORST_FIRST if word in words)
    return [key for key, verdict in verdicts.items() if verdict.verdict == word]
