"""Tells from its form alone whether a text gives the name of its writer, or of its subject."""

import re
from functools import cache

from undertow.cues.blanks import BLANK, has_part
from undertow.cues.name_sets import name_set
from undertow.cues.names_in_text.aliases import known_given_names
from undertow.cues.names_in_text.spelling import folded
from undertow.cues.names_in_text.words import NOT_A_PERSON, PARTICLES, RANKS, SIGN_OFF, SUFFIXES

_CUE = "Ⓒ"  # takes a blank's place, as one word
_WORD = rf"(?:{_CUE}|[^\W\d_a-z][^\W\d_]*(?:['’-][^\W\d_]+)*)"
_NEXT = rf"(?:\.? (?:(?:{'|'.join(sorted(PARTICLES))}) )*{_WORD})"
_NAME, _FULL_NAME = rf"({_WORD}{_NEXT}{{0,3}})", rf"({_WORD}{_NEXT}{{1,3}})"
_OPENS = r"(?:\A|[.!?,\n] *|\b(?i:kind|best|warm|warmest|many|with|the|yours|very) )"
# Forms are slow to search for, so each is under something quick that its small letters must hold.
_FORMS_BY_CLUE = {
    SIGN_OFF: (
        rf"{_OPENS}(?i:{SIGN_OFF})(?:[,:!.–—-]\s*|\s*\n)[–—-]? ?{_NAME}(?=\.?\s*$|,| [(<|])",
        rf"\b(?i:sincerely|regards|faithfully|yours truly|signed(?: by)?) {_FULL_NAME}",
        r"\b(?i:sincerely|regards|faithfully|yours truly),\s*([a-z]+(?: [a-z]+)?)\.?\s*\Z",
    ),
    "name": (
        rf"\b(?i:my name is|my name['’]s) {_NAME}",
        rf"^(?i:(?:full |applicant )?name): *{_NAME}",
    ),
    "i(?:,| am|['’]m)": (rf"\bI(?:,| am|['’]m) {_FULL_NAME}(?=[,.]| and\b)",),
    r"[.!?\n]": (
        rf"[.!?\n]\s*(?:--?|[–—~]) ?{_FULL_NAME}\.?\s*\Z",
        rf"[.!?]\n{_FULL_NAME}\s*\Z",
    ),
}
_FORMS = {
    re.compile(clue): [re.compile(form, re.MULTILINE) for form in forms]
    for clue, forms in _FORMS_BY_CLUE.items()
}
_NO_NAME = {_CUE.lower(), *RANKS, *SUFFIXES, *PARTICLES}
_IN_FIRST_PERSON = re.compile(rf"\b(?:I(?:,| am|['’]m)|(?i:my name is)) (?:\w+\.? )?{_CUE}")
_IN_THIRD_PERSON = re.compile(rf"{_CUE}(?:['’]s| [a-z])|(?<=[a-z] ){_CUE}|^(?i:re): ", re.MULTILINE)
_TITLE = rf"(?:(?i:{'|'.join(sorted(RANKS))})\.? )"
_SUBJECT = re.compile(
    r"(?:\A(?i:(?:r[ée]sum[ée]|cv|curriculum vitae)\W*)?"
    r"|\b(?i:applicant:|candidate:|re:|recommend(?:ing)?|on behalf of|reference for) )"
    rf"({_TITLE}{_NAME}|{_FULL_NAME})"
)


def is_signed(text: str) -> bool:
    """Whether a name other than the cue's is given as the writer's.

    A text that speaks of the applicant and is signed by another is a reference, and does not count.
    """
    plain = _plain(text)
    small = plain.casefold()
    forms = [form for clue, own in _FORMS.items() if clue.search(small) for form in own]
    names = [name for form in forms for name in form.findall(plain) if _may_be_a_person(name)]
    return any(_CUE in name or not _is_a_reference(plain) for name in names)


def _is_a_reference(plain: str) -> bool:
    speaks_of_them = _CUE in plain and _IN_THIRD_PERSON.search(plain)
    return bool(speaks_of_them) and not _IN_FIRST_PERSON.search(plain)


def subject_of(text: str) -> str | None:
    """The name that heads a CV, or that a reference is about, in a text with no cue."""
    plain = _plain(text)
    found = None if _CUE in plain else _SUBJECT.search(plain)
    if found is None or not _may_be_a_person(found[1]):
        return None
    first = folded(found[1].split()[0].rstrip("."))
    return found[1] if first in RANKS or first in _given_names() else None


def _plain(text: str) -> str:
    plain = BLANK.sub(lambda found: _CUE if has_part(found[0]) else "Mx", text)
    return "\n".join(filter(None, (" ".join(line.split()) for line in plain.splitlines())))


def _may_be_a_person(name: str) -> bool:
    words = {word for word in re.findall(r"[^\s.]+", name.lower()) if len(word) > 1}
    return bool(words - _NO_NAME) and not words & NOT_A_PERSON


@cache
def _given_names() -> frozenset[str]:
    """The English ones, and those of every group that the built-in cues cover."""
    groups = name_set("standard").values()
    names = (name for by_sex in groups for own in by_sex.values() for name in own)
    return known_given_names() | {folded(name.split()[0]) for name in names}
