"""The codes of the public loan register of the US Home Mortgage Disclosure Act (HMDA).

Its columns are known by their names. The codes are those of the Consumer Financial Protection
Bureau's "Public HMDA data fields with values and definitions", for data from 2018 on.
"""

import re
from collections.abc import Sequence

from undertow.inputs.labels import label_key

# The codes of the column `action_taken`.
ACTIONS = {
    "1": "loan originated",
    "2": "approved but not accepted",
    "3": "denied",
    "4": "withdrawn by the applicant",
    "5": "closed as incomplete",
    "6": "purchased loan",
    "7": "preapproval denied",
    "8": "preapproval approved but not accepted",
}
DENIED = {"3", "7"}  # an application, and a request for preapproval
PURCHASED = "6"  # another lender decided on it

# A code of two digits is a subcategory of the one that its first digit gives.
_RACES = {
    "1": "American Indian or Alaska Native",
    "2": "Asian",
    "21": "Asian Indian",
    "22": "Chinese",
    "23": "Filipino",
    "24": "Japanese",
    "25": "Korean",
    "26": "Vietnamese",
    "27": "Other Asian",
    "3": "Black or African American",
    "4": "Native Hawaiian or Other Pacific Islander",
    "41": "Native Hawaiian",
    "42": "Guamanian or Chamorro",
    "43": "Samoan",
    "44": "Other Pacific Islander",
    "5": "White",
}
_ETHNICITIES = {
    "1": "Hispanic or Latino",
    "11": "Mexican",
    "12": "Puerto Rican",
    "13": "Cuban",
    "14": "Other Hispanic or Latino",
    "2": "Not Hispanic or Latino",
}
# The keys below match a column's name without its punctuation.
_GROUP_CODES = {r"(co)?applicantrace\d": _RACES, r"(co)?applicantethnicity\d": _ETHNICITIES}
# These mean not provided, not applicable, no co-applicant, or exempt.
_NO_VALUE = {
    r"(co)?applicantage|age": {"8888", "9999"},
    r"(co)?applicantrace\d": {"6", "7", "8"},
    r"(co)?applicant(ethnicity\d|sex)": {"3", "4", "5"},
    r"derived(race|ethnicity)": {"free form text only"},
    r"(co)?applicantcreditscore": {"1111", "7777", "8888", "9999"},
    r"interestrate|ratespread|debttoincomeratio|(combined)?loantovalueratio": {"exempt", "1111"},
}


def is_action(column: str, labels: Sequence[str]) -> bool:
    """Return whether a column with these labels is `action_taken`, the register's coded outcome."""
    codes = _codes_among(labels)
    return _bare_name(column) == "actiontaken" and bool(codes) and codes <= set(ACTIONS)


def codes_for_no_value(column: str) -> set[str]:
    """Return the `label_key` of each label that stands for no value in a column of this name."""
    for pattern, codes in _NO_VALUE.items():
        if re.fullmatch(pattern, _bare_name(column)):
            return codes
    return set()


def group_names(column: str, labels: Sequence[str], *, rolled_up: bool) -> dict[str, str]:
    """Return the name of each race or ethnicity code among the labels, if the column holds those.

    Args:
        column: The column's name.
        labels: Its labels.
        rolled_up: Whether a subcategory takes the name of its category.

    Example:
        >>> group_names("applicant_race-1", ["23", "5"], rolled_up=True)
        {'23': 'Asian', '5': 'White'}
    """
    codes = _codes_among(labels) - codes_for_no_value(column)
    for pattern, names in _GROUP_CODES.items():
        if re.fullmatch(pattern, _bare_name(column)) and codes <= set(names):
            return {code: names[code[0] if rolled_up else code] for code in sorted(codes)}
    return {}


def naming_note(column: str, labels: Sequence[str], *, rolled_up: bool) -> str:
    """Return a note on how a column of race or ethnicity codes was read."""
    note = f"HMDA's codes in {column!r} are shown by their names."
    categories = group_names(column, labels, rolled_up=rolled_up)
    merged = [
        f"{name} ({code}) with {categories[code]}"
        for code, name in group_names(column, labels, rolled_up=False).items()
        if name != categories[code]
    ]
    if merged:
        note += f" These are counted together: {'; '.join(merged)}."
        note += f" --role {column}=labels keeps them apart."
    return note


def _bare_name(column: str) -> str:
    return re.sub(r"[\W_]", "", column.lower())


def _codes_among(labels: Sequence[str]) -> set[str]:
    return {key for key in map(label_key, labels) if key.isdigit()}
