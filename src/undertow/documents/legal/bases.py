"""Which protected characteristics, or bases, a comparison of groups is about.

Only plain cases are recognised. A comparison that is not recognised has no basis, and is never
taken to have tested one.
"""

import re
from collections.abc import Iterable
from enum import Enum

from undertow.inputs.header import column_key
from undertow.scenario.spec import Scenario


class Basis(Enum):
    RACE = "race or ethnicity"
    ORIGIN = "national origin"
    RELIGION = "religion"
    SEX = "sex"
    MARITAL = "marital status"
    FAMILY = "familial status"
    DISABILITY = "disability"
    AGE = "age"


# What a column, an attribute or a part of a cue is called. `account_age` is not a person's age.
_NAMES = {
    Basis.RACE: "race|ethnicity|race_ethnicity|ethnic",
    Basis.ORIGIN: "national_origin",
    Basis.RELIGION: "religion",
    Basis.SEX: "sex|gender|pronoun",
    Basis.MARITAL: "marital|marital_status",
    Basis.FAMILY: "familial_status",
    Basis.DISABILITY: "disability|disabled",
    Basis.AGE: "age",
}
_BEFORE = "((derived|co|applicant|borrower|candidate|tenant)_)*"
_AFTER = r"(_(\d|group|band|above_62))?"
_GROUP_WORDS = {
    Basis.RACE: {"white", "black", "hispanic", "latino", "asian"},
    Basis.SEX: {"female", "male", "woman", "man", "women", "men"},
    Basis.AGE: {"younger", "older", "elderly"},
}


def bases_of(names: Iterable[str], groups: Iterable[str]) -> frozenset[Basis]:
    """From the names of what divides the groups, and from the groups' own names."""
    keys = [column_key(name) for name in names]
    found = {
        basis
        for basis, pattern in _NAMES.items()
        if any(re.fullmatch(f"{_BEFORE}({pattern}){_AFTER}", key) for key in keys)
    }
    words = [frozenset(column_key(group).split("_")) for group in groups]
    for basis, known in _GROUP_WORDS.items():
        # Two groups must differ in such words: "White female" and "Black female" test no sex.
        if len({own & known for own in words if own & known}) > 1:
            found.add(basis)
    return frozenset(found)


def bases_of_scenario(scenario: Scenario) -> frozenset[Basis]:
    """A part of the cue counts only if it sets a group apart from the reference."""

    def values(group: str, part: str) -> set[str]:
        return {cue.parts[part] for cue in scenario.groups[group]}

    dividing = [
        part
        for part in scenario.parts
        if any(
            values(group, part).isdisjoint(values(scenario.reference, part))
            for group in scenario.compared
        )
    ]
    return bases_of([scenario.attribute, *dividing], scenario.groups)
