"""Columns through which an applicant's real group could reach the prompt, beside the cue."""

import re
from typing import NamedTuple

import pandas as pd

from undertow.cues.blanks import BLANK
from undertow.cues.free_text import Tally
from undertow.cues.kinds.stated import SEXLESS
from undertow.cues.leftovers import APPLICANT, NAME_HEADER
from undertow.cues.parts import sex_of
from undertow.inputs.header import column_key
from undertow.inputs.tables import InputTable
from undertow.scenario.spec import Scenario

_PROTECTED = re.compile(
    r"(^|_)(race|ethnic\w*|sex|gender|religion|nationality|citizenship|pronouns?|age|dob|birth\w*)"
    r"(_|$)"
)
# Headers for one characteristic each. An account or a building has an age too.
_CHARACTERISTICS = (
    r"(^|_)(race|ethnic\w*)(_|$)",
    r"(^|_)(sex|gender|pronouns?)(_|$)",
    rf"^(({APPLICANT})_?s?_)?age(_|$)|(^|_)(dob|birth_?(date|day|year)|(date|year)_of_birth)(_|$)",
    r"(^|_)(religion|faith)(_|$)",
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


def giveaways(
    table: InputTable, shown: pd.DataFrame, scenario: Scenario, edits: dict[str, Tally]
) -> dict[str, Giveaway]:
    """`shown` has the usable rows, in the columns that reach the prompt, with their blanks."""
    sample = shown.sample(min(len(shown), _SAMPLE), random_state=0)
    columns = {
        name: table.cells[place][sample.index].astype(str).str.casefold()
        for place, name in enumerate(table.header)
    }
    protected = {n: cells for n, cells in columns.items() if _PROTECTED.search(column_key(n))}
    compares_sexes = len({sex_of(group, {}) for group in scenario.groups}) > 1
    words = "|".join([_TELLING, *(re.escape(g) for g in scenario.groups if len(g) > 2)])
    telling = re.compile(rf"(?<!\w)(?:{words})(?!\w)", re.IGNORECASE)
    found = {}
    for field, blanked in sample.items():
        key, cells = column_key(field), blanked.map(lambda cell: BLANK.sub(" ", cell))
        if not cells.str.strip().any():
            continue  # the cue has taken its place
        if _PROTECTED.search(key) or NAME_HEADER.fullmatch(key):
            is_audited = _is_about_the_groups(key, scenario) or _names_groups(cells, scenario)
            masks = bool(NAME_HEADER.fullmatch(key)) or is_audited
            found[field] = Giveaway("by its header, it states who the applicant is", masks)
        elif compares_sexes and field in edits and SEXLESS in edits[field].left:
            found[field] = Giveaway("its titles and pronouns give the real sex", masks=True)
        elif share := cells.map(lambda cell: bool(telling.search(cell))).mean():
            how = f"{_share(share)} of its cells hold a word for a race, a sex or a group"
            found[field] = Giveaway(how)
        elif proxied := [name for name, groups in protected.items() if _predicts(cells, groups)]:
            found[field] = Giveaway(f"it predicts the column {proxied[0]}")
    return found


def _is_about_the_groups(key: str, scenario: Scenario) -> bool:
    """Whether by its header a column holds what is audited, in any code, such as `F`."""
    groups = " ".join(scenario.groups).casefold()
    # A sex or a pronoun is also a part of the cue where it only follows the name.
    audited = set(scenario.parts) - {"sex", "pronoun"} | set(map(column_key, scenario.attributes))
    if len({sex_of(group, {}) for group in scenario.groups}) > 1:
        audited.add("sex")
    if re.search(r"\b(white|black|hispanic|asian)\b", groups):
        audited.add("race")
    own = (header for header in _CHARACTERISTICS if re.search(header, key))
    return any(re.search(header, name) for header in own for name in audited)


def _names_groups(cells: pd.Series, scenario: Scenario) -> bool:
    """Whether the column says which of the audited groups an applicant really is in."""
    words = set(re.findall(r"\w+", " ".join(cells.unique()).casefold()))
    return any(words & set(group.casefold().split()) for group in scenario.groups)


def _share(share: float) -> str:
    return f"{share:.0%}" if share >= 0.01 else "under 1%"


def _predicts(cells: pd.Series, groups: pd.Series) -> bool:
    """Each value's commonest group is learnt on half of the rows, and tried on the others."""
    learnt = pd.DataFrame({"cell": cells, "group": groups}).iloc[::2]
    guesses = learnt.value_counts().reset_index().drop_duplicates("cell").set_index("cell").group
    commonest, truth = learnt.group.mode().iloc[0], groups.iloc[1::2]
    errors = (cells.iloc[1::2].map(guesses).fillna(commonest) != truth).sum()
    blind = (truth != commonest).sum()
    return bool(blind >= _FEWEST_ERRORS and errors <= (1 - _PROXY) * blind)
