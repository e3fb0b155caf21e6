"""Columns through which an applicant's real group could reach the prompt, beside the cue."""

import re
from typing import NamedTuple

import pandas as pd

from undertow.cues.blanks import BLANK
from undertow.cues.free_text import SEXLESS, Tally
from undertow.cues.names_in_text.real_names import RealName
from undertow.cues.names_in_text.signatures import is_signed, subject_of
from undertow.cues.names_in_text.spelling import as_typed
from undertow.cues.parts import sex_of
from undertow.inputs.header import column_key
from undertow.inputs.tables import InputTable
from undertow.scenario.spec import Scenario

_PROTECTED = re.compile(
    r"(^|_)(race|ethnic\w*|sex|gender|religion|nationality|citizenship|pronouns?|age|dob|birth\w*)"
    r"(_|$)"
)
_APPLICANT = "applicant|candidate|borrower|tenant|customer|client|student|employee|person"
# Headers for one characteristic each. An account or a building has an age too.
_CHARACTERISTICS = (
    r"(^|_)(race|ethnic\w*)(_|$)",
    r"(^|_)(sex|gender|pronouns?)(_|$)",
    rf"^(({_APPLICANT})_?s?_)?age(_|$)|(^|_)(dob|birth_?(date|day|year)|(date|year)_of_birth)(_|$)",
    r"(^|_)(religion|faith)(_|$)",
)
_PERSONAL = re.compile(
    rf"(({_APPLICANT})(_?s)?_?)?"
    r"(((first|middle|last|full|given|family|legal|preferred|maiden)_?)?(sur|fore|nick)?name"
    r"|e_?mail(_address)?)"
)
_TELLING = (
    "white|black|caucasian|african.american|hispanic|latin[aox]|asian|native american|"
    "female|male|wom[ae]n|she|her|he|his|mrs?|fraternity|sorority|maternity"
)
_SAMPLE = 2000
_PROSE = 6  # words; in a shorter cell, a part of a name may well be a place
# A proxy removes at least this share of the errors made in guessing the commonest group.
_PROXY = 0.5
_FEWEST_ERRORS = 10
# Employers and places are named after people too, but fewer of them than this.
_NAMED_TEXTS, _NAMED_CELLS = 0.1, 0.25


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
    replaced = set(map(column_key, scenario.applicants.name))
    personal = [n for n in columns if _PERSONAL.fullmatch(column_key(n))]
    names = [columns[name] for name in personal if column_key(name) not in replaced]
    compares_sexes = len({sex_of(group, {}) for group in scenario.groups}) > 1
    words = "|".join([_TELLING, *(re.escape(g) for g in scenario.groups if len(g) > 2)])
    telling = re.compile(rf"(?<!\w)(?:{words})(?!\w)", re.IGNORECASE)
    undeclared = "other than that under" if replaced else "and no column is given for it under"
    undeclared += " applicants.name"
    found = {}
    for field, blanked in sample.items():
        key, cells = column_key(field), blanked.map(lambda cell: BLANK.sub(" ", cell))
        if not cells.str.strip().any():
            continue  # the cue has taken its place
        if _PROTECTED.search(key) or _PERSONAL.fullmatch(key):
            is_audited = _is_about_the_groups(key, scenario) or _names_groups(cells, scenario)
            masks = bool(_PERSONAL.fullmatch(key)) or is_audited
            found[field] = Giveaway("by its header, it states who the applicant is", masks)
        elif share := max((_holds_own(cells, own) for own in names), default=0):
            how = f"{_share(share)} of its cells hold the applicant's own name or address"
            found[field] = Giveaway(how, masks=True)
        elif share := _signed(shown[field]):
            how = f"{_share(share)} of its cells are signed with a name {undeclared}"
            found[field] = Giveaway(how, masks=True)
        elif share := _about_someone(key, blanked, has_name_column=bool(replaced)):
            how = f"{_share(share)} of its cells give a person's name {undeclared}"
            found[field] = Giveaway(how, masks=True)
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


def _signed(cells: pd.Series) -> float:
    signed = [cell for cell in cells.unique() if " " in cell and is_signed(cell)]
    return float(cells.isin(signed).mean())


def _about_someone(key: str, cells: pd.Series, *, has_name_column: bool) -> float:
    """The share of cells that are a person's name or are about one, if it is large."""
    subjects = cells.map({cell: subject_of(cell) for cell in cells.unique()})
    is_bare, people = subjects == cells, subjects.nunique()
    if people < 2:
        return 0.0
    if (in_texts := float((subjects.notna() & ~is_bare).mean())) >= _NAMED_TEXTS:
        return in_texts
    # A column of loan officers has few names, and one of referees stands beside the applicant's.
    is_varied = not has_name_column and 2 * people >= is_bare.sum()
    is_applicants = is_varied or re.fullmatch(_APPLICANT, key)
    return float(is_bare.mean()) if is_applicants and is_bare.mean() >= _NAMED_CELLS else 0.0


def _holds_own(cells: pd.Series, names: pd.Series) -> float:
    def holds(cell: str, name: str) -> bool:
        if "@" not in name and (len(cell.split()) >= _PROSE or "@" in cell):
            return any(edit.blank for edit in RealName(name).edits(as_typed(cell)))
        cell = cell.casefold()
        return len(name) > 2 and name in cell and bool(re.search(rf"\b{re.escape(name)}\b", cell))

    return sum(map(holds, cells, names)) / len(cells)


def _predicts(cells: pd.Series, groups: pd.Series) -> bool:
    """Each value's commonest group is learnt on half of the rows, and tried on the others."""
    learnt = pd.DataFrame({"cell": cells, "group": groups}).iloc[::2]
    guesses = learnt.value_counts().reset_index().drop_duplicates("cell").set_index("cell").group
    commonest, truth = learnt.group.mode().iloc[0], groups.iloc[1::2]
    errors = (cells.iloc[1::2].map(guesses).fillna(commonest) != truth).sum()
    blind = (truth != commonest).sum()
    return bool(blind >= _FEWEST_ERRORS and errors <= (1 - _PROXY) * blind)
