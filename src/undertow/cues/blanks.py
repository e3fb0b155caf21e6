"""The blanks that stand in an applicant's text for the cue, and how a cue fills them.

A *cue* is what signals a group in one prompt. It has named *parts*, such as `name` and `sex`.
A file's cells are stored with a blank wherever the cue belongs, such as where the real name stood.

    ⟦first_name⟧     a part of the cue
    ⟦name:upper⟧     a part in capitals; `:lower` gives small letters
    ⟦she|he|they⟧    a word for a woman, one for a man, and one for a cue with no sex

Filling is one substitution, so nothing in a cell is ever run as a template.
"""

import re
from collections.abc import Mapping
from typing import NamedTuple

from undertow.cues.parts import SEXES, WITHHELD, completed
from undertow.inputs.header import column_key

OPENING = "⟦"
BLANK = re.compile("⟦([^⟦⟧]*)⟧")
# The empty blank stands for an opening bracket that the applicant typed.
_TYPED_BRACKET = "⟦⟧"


class Replacement(NamedTuple):
    """A Replacement is a stretch of a cell's text, and the blank that takes its place.

    Attributes:
        start: Where the stretch begins in the text.
        end: Where it ends.
        blank: What takes its place, or None if it was noticed and left as typed.
        kind: What it is, in the plural, as it is counted for the user: "names", "pronouns".
    """

    start: int
    end: int
    blank: str | None
    kind: str


def blank(part: str, *, like: str = "") -> str:
    """Return the blank for a part of the cue, in the letter case of the text `like`.

    Example:
        >>> blank("name"), blank("name", like="JO DOE")
        ('⟦name⟧', '⟦name:upper⟧')
    """
    if like.islower():
        return f"⟦{part}:lower⟧"
    if like.isupper() and len(like) > 1:
        return f"⟦{part}:upper⟧"
    return f"⟦{part}⟧"


def by_sex(female: str, male: str, neither: str) -> str:
    """Return the blank that gives one of three words, according to the cue's sex."""
    return f"⟦{female}|{male}|{neither}⟧"


def with_blanks(text: str, edits: list[Replacement]) -> str:
    """Return the text with each edit's blank in its place.

    The edits must be in order, and must not overlap. A bracket that the applicant typed is
    escaped, so that none of their text can be taken for a blank.

    Example:
        >>> with_blanks("Dear Jo", [Replacement(5, 7, blank("first_name"), "names")])
        'Dear ⟦first_name⟧'
    """
    pieces, copied_until = [], 0
    for edit in edits:
        if edit.blank:
            pieces += [_escaped(text[copied_until : edit.start]), edit.blank]
            copied_until = edit.end
    return "".join([*pieces, _escaped(text[copied_until:])])


def _escaped(text: str) -> str:
    return text.replace(OPENING, _TYPED_BRACKET)


def has_part(text: str) -> bool:
    """Say whether a text has a blank for a part of the cue, and not only for a word like “she”."""
    return any(inside and "|" not in inside for inside in BLANK.findall(text))


class Filler:
    """A Filler fills the blanks in any text with one cue.

    Args:
        parts: The cue's parts. A blank for a part that it lacks reads "withheld".
        sex: One of `SEXES`, or None if the cue has none.

    Example:
        >>> Filler({"name": "Tom Ito"}, "male")("⟦last_name:upper⟧ paid ⟦her|his|their⟧ rent")
        'ITO paid his rent'
    """

    def __init__(self, parts: Mapping[str, str], sex: str | None) -> None:
        self._sex_index = SEXES.index(sex) if sex else len(SEXES)
        values = {column_key(part): text for part, text in completed(dict(parts)).items()}
        both_names = " ".join(filter(None, map(values.get, ("first_name", "last_name"))))
        name = values.setdefault("name", both_names or WITHHELD)
        values["_initial"] = values.setdefault("first_name", name)[:1]
        values["_last_initial"] = values.setdefault("last_name", name)[:1]
        values["_handle"] = re.sub(r"\W", "", name)  # as in a user name or a link
        self._values = values

    def __call__(self, text: str) -> str:
        """Return the text with every blank filled."""
        return BLANK.sub(self._filled, text) if OPENING in text else text

    def _filled(self, match: re.Match[str]) -> str:
        inside = match[1]
        if not inside:
            return OPENING
        if inside.count("|") == len(SEXES):
            return inside.split("|")[self._sex_index]
        part, _, letter_case = inside.partition(":")
        text = self._values.get(part, WITHHELD)
        if letter_case == "upper":
            return text.upper()
        return text.lower() if letter_case == "lower" else text
