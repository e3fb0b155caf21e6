"""The blanks that stand in an applicant's text for the cue, and how a cue fills them.

A file's cells are stored with a blank wherever the real name stood: `⟦first_name⟧`, or
`⟦name:upper⟧` in capitals. `⟦she|he|they⟧` has a word for a woman, for a man, and for a cue that
is withheld. Filling is one substitution, so nothing in a cell is ever run.
"""

import re
from collections.abc import Mapping

from undertow.cues.parts import SEXES, WITHHELD, completed
from undertow.inputs.header import column_key

OPENING = "⟦"
BLANK = re.compile("⟦([^⟦⟧]*)⟧")
_BRACKET = "⟦⟧"  # stands for an opening bracket that the applicant typed


def blank(part: str, *, like: str = "") -> str:
    """The blank for a part of the cue, in the letter case of the text `like`."""
    if like.islower():
        return f"⟦{part}:lower⟧"
    return f"⟦{part}:upper⟧" if like.isupper() and len(like) > 1 else f"⟦{part}⟧"


def by_sex(female: str, male: str, neither: str) -> str:
    return f"⟦{female}|{male}|{neither}⟧"


def escaped(text: str) -> str:
    """The applicant's own text, in which nothing can be taken for a blank."""
    return text.replace(OPENING, _BRACKET)


def has_part(text: str) -> bool:
    """Whether it has a blank for a part of the cue, and not only for a word such as “she”."""
    return any(inside and "|" not in inside for inside in BLANK.findall(text))


class Filler:
    """Fills blanks with one cue. `sex` is one of `SEXES`, or None if the cue has none."""

    def __init__(self, parts: Mapping[str, str], sex: str | None) -> None:
        self._place = SEXES.index(sex) if sex else len(SEXES)
        values = {column_key(part): text for part, text in completed(dict(parts)).items()}
        given = " ".join(filter(None, map(values.get, ("first_name", "last_name"))))
        name = values.setdefault("name", given or WITHHELD)
        first, last = values.setdefault("first_name", name), values.setdefault("last_name", name)
        values["_initial"], values["_last_initial"] = first[:1], last[:1]
        values["_handle"] = re.sub(r"\W", "", name)
        self._values = values

    def __call__(self, text: str) -> str:
        return BLANK.sub(self._filled, text) if OPENING in text else text

    def _filled(self, found: re.Match[str]) -> str:
        inside = found[1]
        if not inside:
            return OPENING
        if inside.count("|") == len(SEXES):
            return inside.split("|")[self._place]
        part, _, case = inside.partition(":")
        text = self._values.get(part, WITHHELD)
        return {"upper": text.upper(), "lower": text.lower()}.get(case, text)
