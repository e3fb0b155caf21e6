"""The conditions on an applicant of which a segment has one or two."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from undertow.arrays import Bools, Floats
from undertow.inputs.numbers import Ambiguous
from undertow.scenario.profiles import MERIT, fields_of, numbers_in
from undertow.scenario.spec import Scenario

SMALLEST_SEGMENT = 0.02  # of the applicants
TRAIT = "_stratum"  # stands for a field in a condition on the cue, such as on its sex
_QUANTILES = (0.03, 0.1, 0.2, 1 / 3, 0.5, 2 / 3, 0.8, 0.9, 0.97)
_FEWEST_HOLDERS = 5  # a value that fewer applicants share is never quoted
_NUMERIC = 0.9
_LONGEST_LABEL = 40


@dataclass(frozen=True)
class Condition:
    field: str
    relation: Literal["is", "from", "below"]
    value: str  # a cell, as typed
    number: float = 0.0  # what that cell stands for, unless the relation is `is`

    def words(self) -> str:
        """Of a condition on a field."""
        field, value = self.field.replace("_", " "), self.value or "(empty)"
        if len(value) > _LONGEST_LABEL:  # prose, which is the applicants' own
            return f"one particular text as {field}"
        forms = {
            "is": f"{field} “{value}”",
            "from": f"{field} {value} or more",
            "below": f"{field} under {value}",
        }
        return forms[self.relation]


def conditions(scenario: Scenario, profiles: pd.DataFrame) -> list[Condition]:
    """Each common value of a field, and each side of some quantiles of one that is numbers."""
    fewest = max(_FEWEST_HOLDERS, SMALLEST_SEGMENT * len(profiles))
    fields, found = list(fields_of(profiles)), []
    # Ties between segments go to the first, so the order owes nothing to the file's or to names.
    fields.sort(key=lambda name: (not _is_merit(scenario, name), profiles[name].tolist()))
    for field in fields:
        codes, values = pd.factorize(profiles[field])
        counts = np.bincount(codes)
        common = np.flatnonzero((counts >= fewest) & (counts < len(codes)))
        found += [Condition(field, "is", values[code]) for code in common]
        numbers = _numbers(scenario, profiles, field)
        known = np.flatnonzero(np.isfinite(numbers))
        if len(known) >= _NUMERIC * len(numbers) and len(values) > 2:
            ranked = known[np.argsort(numbers[known], kind="stable")]
            rows = ranked[(np.array(_QUANTILES) * len(ranked)).astype(int)]
            cuts = {float(numbers[row]): values[codes[row]] for row in rows}
            cuts.pop(float(numbers[ranked[0]]), None)
            found += [Condition(field, "from", cell, number) for number, cell in cuts.items()]
            found += [Condition(field, "below", cell, number) for number, cell in cuts.items()]
    return found


def holding(listed: list[Condition], scenario: Scenario, profiles: pd.DataFrame) -> Bools:
    """(profiles, conditions)."""
    held = np.ones((len(profiles), len(listed)), bool)
    for field in {condition.field for condition in listed} & set(profiles):
        codes, values = pd.factorize(profiles[field])
        places = {value: place for place, value in enumerate(values)}
        own = [(n, condition) for n, condition in enumerate(listed) if condition.field == field]
        numeric = any(condition.relation != "is" for _, condition in own)
        numbers = _numbers(scenario, profiles, field) if numeric else codes
        for column, condition in own:
            if condition.relation == "is":
                held[:, column] = codes == places.get(condition.value, -1)
            elif condition.relation == "from":
                held[:, column] = numbers >= condition.number
            else:
                held[:, column] = numbers < condition.number
    return held


def _is_merit(scenario: Scenario, field: str) -> bool:
    return scenario.merit is not None and field == scenario.merit.field


def _numbers(scenario: Scenario, profiles: pd.DataFrame, field: str) -> Floats:
    if _is_merit(scenario, field):
        return np.asarray(profiles[MERIT], float)
    codes, values = pd.factorize(profiles[field], sort=True)
    try:
        return np.asarray(numbers_in(tuple(values))[codes])
    except Ambiguous:
        return np.full(len(codes), np.nan)
