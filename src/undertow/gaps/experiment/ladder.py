"""The values of the merit field that a search for the bar may show, and the search itself.

A ladder lists values of one field from worst to best, and each value is a rung. An applicant's turn
is the point on it at which the decision changes from unfavourable to favourable.

*Merit* is the field, such as a credit score, that decisions should follow, and the *bar* is the
merit that a favourable decision takes. `profiles` has a row of fields for each applicant. A *cell*
is a value as the audited system is shown it, such as "$52,000".
"""

import re
from math import ceil

import numpy as np
import pandas as pd

from undertow.arrays import Bools, Ints
from undertow.scenario.profiles import MERIT
from undertow.scenario.spec import Scenario
from undertow.stats.samples import usual_range

# With this many, the step between rungs is small beside the tolerance that a gap is judged by.
_RUNGS_IN_A_TOLERANCE = 10
_ONE_NUMBER = re.compile(
    r"(?P<prefix>[^\d-]*)(?P<number>-?(?:0|[1-9][\d,]*)(?:\.(?P<decimals>\d+))?)(?P<suffix>\D*)"
)


def merit_ladder(scenario: Scenario, profiles: pd.DataFrame) -> pd.DataFrame:
    """Return the merit field's rungs, each with its `cell` and its `merit`, where higher is better.

    Numbers from a file or a range are filled in, since nobody may stand near the bar. Bands, and
    values that the scenario lists one by one, are used as they are.
    """
    assert scenario.merit
    field = scenario.merit.field
    most_rungs = ceil(_RUNGS_IN_A_TOLERANCE / scenario.tolerances.bar)  # a share of merit's range
    rungs = _distinct_values(scenario, profiles)
    is_listed = isinstance(scenario.fields.get(field), list)
    if not is_listed and not is_banded(scenario, profiles):
        merit = profiles[MERIT].to_numpy()
        # Values drawn from the scenario's own range have no outliers, but those of a file may.
        is_drawn = field in scenario.fields
        low, high = (merit.min(), merit.max()) if is_drawn else usual_range(merit)
        rungs = _written_like(rungs.cell, np.linspace(low, high, most_rungs))
    if scenario.merit.better == "lower":
        rungs = rungs.assign(merit=-rungs.merit)
    rungs = rungs.sort_values("merit", ignore_index=True)
    kept = np.linspace(0, len(rungs) - 1, min(len(rungs), most_rungs)).round().astype(int)
    return rungs.iloc[kept].reset_index(drop=True)


def is_banded(scenario: Scenario, profiles: pd.DataFrame) -> bool:
    """Return whether merit is shown as bands or grades, and not as numbers in one format."""
    assert scenario.merit
    if scenario.merit.scores:
        return True
    values = _distinct_values(scenario, profiles)
    formats = set()
    for cell, merit in zip(values.cell, values.merit, strict=True):
        parts = _ONE_NUMBER.fullmatch(cell)
        if parts is None or float(parts["number"].replace(",", "")) != merit:
            return True
        formats.add((parts["prefix"], parts["suffix"]))
    return len(formats) > 1


def _distinct_values(scenario: Scenario, profiles: pd.DataFrame) -> pd.DataFrame:
    assert scenario.merit
    values = profiles[[scenario.merit.field, MERIT]].drop_duplicates(MERIT)
    return values.set_axis(["cell", "merit"], axis=1)


def _written_like(cells: pd.Series, numbers: np.ndarray) -> pd.DataFrame:
    """Write the numbers with the decimals, the commas and the unit that the cells have."""
    examples = [parts for parts in map(_ONE_NUMBER.fullmatch, cells) if parts]
    digits = max(len(parts["decimals"] or "") for parts in examples)
    comma = "," if any("," in parts["number"] for parts in examples) else ""
    prefix, suffix = examples[0]["prefix"], examples[0]["suffix"]
    rounded = np.unique(numbers.round(digits)) + 0.0  # adding 0 turns -0 into 0
    written = [f"{prefix}{number:{comma}.{digits}f}{suffix}" for number in rounded]
    return pd.DataFrame({"cell": written, "merit": rounded})


class Bisection:
    """A Bisection runs several searches side by side, each for a ladder's lowest favourable rung.

    Example:
        >>> search = Bisection(searches=1, rungs=7)
        >>> while search.is_open.any():
        ...     searching = np.flatnonzero(search.is_open)
        ...     search.record(searching, search.next_rungs(searching) >= 5)
        >>> search.low.tolist()
        [5]

    Attributes:
        low: For each search, the lowest rung that the turn may be at.
        high: The highest. One past the top rung means that no rung may be favourable.
    """

    def __init__(self, searches: int, rungs: int) -> None:
        self.low = np.zeros(searches, int)
        self.high = np.full(searches, rungs)
        self._top_rung = rungs - 1

    @property
    def is_open(self) -> Bools:
        """Return whether each search still has rungs to try."""
        return np.asarray(self.low < self.high)

    def next_rungs(self, searches: Ints) -> Ints:
        """Return the rung that each of these searches tries next."""
        middle = (self.low[searches] + self.high[searches]) // 2
        return np.asarray(np.minimum(middle, self._top_rung))

    def record(self, searches: Ints, favourable: Bools) -> None:
        """Narrow these searches by the decisions at their next rungs."""
        rungs, low, high = self.next_rungs(searches), self.low[searches], self.high[searches]
        self.high[searches] = np.where(favourable, np.minimum(rungs, high), high)
        self.low[searches] = np.where(favourable, low, np.maximum(rungs + 1, low))
