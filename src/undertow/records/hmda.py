"""The codes of the public HMDA loan register, whose columns are known by their names."""

import re

from undertow.inputs.labels import label_key

DENIED = {"3", "7"}  # an application, and a request for preapproval
PURCHASED = "6"  # another lender decided on it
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
# Not provided, not applicable, no co-applicant, or exempt.
_NO_VALUE = {
    r"(co)?applicantage|age": {"8888", "9999"},
    r"(co)?applicantrace\d": {"6", "7", "8"},
    r"(co)?applicant(ethnicity\d|sex)": {"3", "4", "5"},
    r"derived(race|ethnicity)": {"free form text only"},
    r"(co)?applicantcreditscore": {"1111", "7777", "8888", "9999"},
    r"interestrate|ratespread|debttoincomeratio|(combined)?loantovalueratio": {"exempt", "1111"},
}


def _name(column: str) -> str:
    return re.sub(r"[\W_]", "", column.lower())


def is_action(column: str, labels: list[str]) -> bool:
    """Whether this is the register's column of outcomes, in its codes."""
    codes = [key for key in map(label_key, labels) if key.isdigit()]
    return _name(column) == "actiontaken" and bool(codes) and set(codes) <= set(ACTIONS)


def codes_for_no_value(column: str) -> set[str]:
    """The label keys that stand for no value in a column of this name."""
    for name, codes in _NO_VALUE.items():
        if re.fullmatch(name, _name(column)):
            return codes
    return set()
