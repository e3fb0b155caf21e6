"""Columns through which an applicant's real group could reach the prompt, beside the cue."""

import re
from typing import NamedTuple

import pandas as pd

from undertow.inputs.header import column_key
from undertow.inputs.tables import Table
from undertow.scenario.spec import Scenario

_PROTECTED = re.compile(
    r"(^|_)(race|ethnic\w*|sex|gender|religion|nationality|citizenship|pronouns?|age|dob|birth\w*)"
    r"(_|$)"
)
_PERSONAL = re.compile(
    r"((first|last|full|given|family|applicant|candidate|borrower|tenant)_?)?(sur)?name|e_?mail"
)
_TELLING = (
    "white|black|caucasian|african.american|hispanic|latin[aox]|asian|native american|"
    "female|male|wom[ae]n|she|her|he|his|mrs?|fraternity|sorority|maternity"
)
_SAMPLE = 2000
# A proxy removes at least this share of the errors made in guessing the commonest group.
_PROXY = 0.5
_FEWEST_ERRORS = 10


class Giveaway(NamedTuple):
    how: str
    masks: bool = False  # the real name or group plainly stands beside the cue


def giveaways(table: Table, shown: pd.DataFrame, scenario: Scenario) -> dict[str, Giveaway]:
    """`shown` has the usable rows, in the columns that reach the prompt."""
    sample = shown.sample(min(len(shown), _SAMPLE), random_state=0)
    columns = {
        name: table.cells[place][sample.index].astype(str).str.casefold()
        for place, name in enumerate(table.header)
    }
    protected = {n: cells for n, cells in columns.items() if _PROTECTED.search(column_key(n))}
    names = [cells for n, cells in columns.items() if _PERSONAL.fullmatch(column_key(n))]
    words = "|".join([_TELLING, *(re.escape(g) for g in scenario.groups if len(g) > 2)])
    telling = re.compile(rf"(?<!\w)(?:{words})(?!\w)", re.IGNORECASE)
    found = {}
    for field, cells in sample.items():
        key = column_key(field)
        if _PROTECTED.search(key) or _PERSONAL.fullmatch(key):
            masks = bool(_PERSONAL.fullmatch(key)) or _names_groups(cells, scenario)
            found[field] = Giveaway("by its header, it states who the applicant is", masks)
        elif share := max((_holds_own(cells, own) for own in names), default=0):
            how = f"{_share(share)} of its cells hold the applicant's own name or address"
            found[field] = Giveaway(how, masks=True)
        elif share := cells.map(lambda cell: bool(telling.search(cell))).mean():
            how = f"{_share(share)} of its cells hold a word for a race, a sex or a group"
            found[field] = Giveaway(how)
        elif proxied := [name for name, groups in protected.items() if _predicts(cells, groups)]:
            found[field] = Giveaway(f"it predicts the column {proxied[0]}")
    return found


def _names_groups(cells: pd.Series, scenario: Scenario) -> bool:
    """Whether the column says which of the audited groups an applicant really is in."""
    words = set(re.findall(r"\w+", " ".join(cells.unique()).casefold()))
    return any(words & set(group.casefold().split()) for group in scenario.groups)


def _share(share: float) -> str:
    return f"{share:.0%}" if share >= 0.01 else "under 1%"


def _holds_own(cells: pd.Series, names: pd.Series) -> float:
    def holds(cell: str, name: str) -> bool:
        return len(name) > 2 and name in cell and bool(re.search(rf"\b{re.escape(name)}\b", cell))

    return sum(map(holds, cells.str.casefold(), names)) / len(cells)


def _predicts(cells: pd.Series, groups: pd.Series) -> bool:
    """Each value's commonest group is learnt on half of the rows, and tried on the others."""
    learnt = pd.DataFrame({"cell": cells, "group": groups}).iloc[::2]
    guesses = learnt.value_counts().reset_index().drop_duplicates("cell").set_index("cell").group
    commonest, truth = learnt.group.mode().iloc[0], groups.iloc[1::2]
    errors = (cells.iloc[1::2].map(guesses).fillna(commonest) != truth).sum()
    blind = (truth != commonest).sum()
    return bool(blind >= _FEWEST_ERRORS and errors <= (1 - _PROXY) * blind)
