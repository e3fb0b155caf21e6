"""The conditions on an audit's applicants, of which a segment has one or two.

A *segment* is a subset of the applicants in which a gap between groups is looked for. A *profile*
is an applicant's fields without the *cue*, the name that shows their group. *Merit* is the field,
such as a credit score, that decisions should follow.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from undertow.arrays import Bools, Floats
from undertow.gaps.segments.table import SMALLEST_SEGMENT
from undertow.inputs.numbers import Ambiguous
from undertow.scenario.profiles import MERIT, fields_of, numbers_in
from undertow.scenario.spec import Scenario

TRAIT = "_stratum"  # stands in place of a field, in a condition on the cue, such as on its sex
_QUANTILES = (0.03, 0.1, 0.2, 1 / 3, 0.5, 2 / 3, 0.8, 0.9, 0.97)  # at which a number is cut
_FEWEST_HOLDERS = 5  # a value that fewer applicants share could identify them, so is not quoted
_SHARE_THAT_ARE_NUMBERS = 0.9  # of a field's cells, for the field to be cut as a number
_LONGEST_QUOTED = 40  # characters; a longer value is prose, which may be private


@dataclass(frozen=True)
class Condition:
    """A Condition says that a field has one value, or lies on one side of a number.

    Attributes:
        field: The field's name, or `TRAIT`.
        relation: "is" the value, "from" it upwards, or "below" it.
        value: A cell of that field, as it was typed.
        number: What that cell stands for, unless the relation is "is".
    """

    field: str
    relation: Literal["is", "from", "below"]
    value: str
    number: float = 0.0

    def words(self) -> str:
        """Describe a condition on a field, in words that follow "applicants with".

        Example:
            >>> Condition("ltv_ratio", "from", "80%", 80).words()
            'ltv ratio 80% or more'
        """
        field, value = self.field.replace("_", " "), self.value or "(empty)"
        if len(value) > _LONGEST_QUOTED:
            return f"one particular text as {field}"
        by_relation = {
            "is": f"{field} “{value}”",
            "from": f"{field} {value} or more",
            "below": f"{field} under {value}",
        }
        return by_relation[self.relation]


def conditions_on(scenario: Scenario, profiles: pd.DataFrame) -> list[Condition]:
    """List each field's common values and, if it is a number, both sides of some quantiles."""
    # A tie between segments goes to the first. So merit comes first, and the other fields are
    # ordered by their cells, which owes nothing to the columns' order or names.
    fields = sorted(
        fields_of(profiles),
        key=lambda field: (not _is_merit(scenario, field), profiles[field].tolist()),
    )
    conditions = []
    for field in fields:
        conditions += _common_values(field, profiles[field])
        conditions += _cuts(field, profiles[field], _as_numbers(scenario, profiles, field))
    return conditions


def who_meets(conditions: list[Condition], scenario: Scenario, profiles: pd.DataFrame) -> Bools:
    """Mark, in an array of shape (profiles, conditions), who meets each condition.

    Everyone meets a condition on the cue, since any applicant can be shown under any cue.
    """
    meets = np.ones((len(profiles), len(conditions)), bool)
    by_field: dict[str, dict[int, Condition]] = {}
    for column, condition in enumerate(conditions):
        if condition.field in profiles:
            by_field.setdefault(condition.field, {})[column] = condition
    for field, on_field in by_field.items():
        codes, values = pd.factorize(profiles[field])
        code_of = {value: code for code, value in enumerate(values)}
        needs_numbers = any(condition.relation != "is" for condition in on_field.values())
        numbers = _as_numbers(scenario, profiles, field) if needs_numbers else np.empty(0)
        for column, condition in on_field.items():
            if condition.relation == "is":
                meets[:, column] = codes == code_of.get(condition.value, -1)
            elif condition.relation == "from":
                meets[:, column] = numbers >= condition.number
            else:
                meets[:, column] = numbers < condition.number
    return meets


def _common_values(field: str, cells: pd.Series) -> list[Condition]:
    """Make a condition of each value that enough applicants share, unless all of them do."""
    codes, values = pd.factorize(cells)
    holders = np.bincount(codes)
    fewest = max(_FEWEST_HOLDERS, SMALLEST_SEGMENT * len(cells))
    common = np.flatnonzero((holders >= fewest) & (holders < len(cells)))
    return [Condition(field, "is", values[code]) for code in common]


def _cuts(field: str, cells: pd.Series, numbers: Floats) -> list[Condition]:
    """Make a condition of each side of some quantiles, if the field holds numbers."""
    known = np.flatnonzero(np.isfinite(numbers))
    # With only two values, each side of a cut would repeat a condition on a value.
    if len(known) < _SHARE_THAT_ARE_NUMBERS * len(numbers) or cells.nunique() <= 2:
        return []
    ascending = known[np.argsort(numbers[known], kind="stable")]
    at_quantiles = ascending[(np.array(_QUANTILES) * len(ascending)).astype(int)]
    cell_at = {float(numbers[row]): cells.iloc[row] for row in at_quantiles}
    cell_at.pop(float(numbers[ascending[0]]), None)  # nobody lies below the lowest
    upwards = [Condition(field, "from", cell, number) for number, cell in cell_at.items()]
    return upwards + [Condition(field, "below", cell, number) for number, cell in cell_at.items()]


def _is_merit(scenario: Scenario, field: str) -> bool:
    return scenario.merit is not None and field == scenario.merit.field


def _as_numbers(scenario: Scenario, profiles: pd.DataFrame, field: str) -> Floats:
    """Read a field's cells as numbers, with NaN for those that are none or are in doubt."""
    if _is_merit(scenario, field):
        return np.asarray(profiles[MERIT], float)
    codes, values = pd.factorize(profiles[field], sort=True)
    try:
        return np.asarray(numbers_in(tuple(values))[codes])
    except Ambiguous:
        return np.full(len(codes), np.nan)
