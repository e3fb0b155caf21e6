"""Tells from its form alone whether a text gives its writer's name."""

import re

from undertow.scenario.blanks import BLANK, has_part
from undertow.scenario.name_words import NOT_A_PERSON, PARTICLES, RANKS, SIGN_OFF, SUFFIXES

_CUE = "Ⓒ"  # takes a blank's place, as one word
_WORD = rf"(?:{_CUE}|[^\W\d_a-z][^\W\d_]*(?:['’-][^\W\d_]+)*)"
_NEXT = rf"(?:\.? (?:(?:{'|'.join(sorted(PARTICLES))}) )*{_WORD})"
_NAME, _FULL_NAME = rf"({_WORD}{_NEXT}{{0,3}})", rf"({_WORD}{_NEXT}{{1,3}})"
_OPENS = r"(?:\A|[.!?,\n] *|\b(?i:kind|best|warm|warmest|many|with|the|yours|very) )"
_FORMS = [
    re.compile(form, re.MULTILINE)
    for form in (
        rf"{_OPENS}(?i:{SIGN_OFF})(?:[,:!.–—-]\s*|\s*\n)[–—-]? ?{_NAME}(?=\.?\s*$|,| [(<|])",
        rf"\b(?i:sincerely|regards|faithfully|yours truly|signed(?: by)?) {_FULL_NAME}",
        r"\b(?i:sincerely|regards|faithfully|yours truly),\s*([a-z]+(?: [a-z]+)?)\.?\s*\Z",
        rf"\b(?i:my name is|my name['’]s) {_NAME}",
        rf"^(?i:(?:full |applicant )?name): *{_NAME}",
        rf"\bI(?:,| am|['’]m) {_FULL_NAME}(?=[,.]| and\b)",
        rf"[.!?\n]\s*(?:--?|[–—~]) ?{_FULL_NAME}\.?\s*\Z",
        rf"[.!?]\n{_FULL_NAME}\s*\Z",
    )
]
_NO_NAME = {_CUE.lower(), *RANKS, *SUFFIXES, *PARTICLES}


def is_signed(text: str) -> bool:
    """Whether a name other than the cue's is given as the writer's.

    A text that names the applicant and is signed by another is a reference, and does not count.
    """
    plain = BLANK.sub(lambda found: _CUE if has_part(found[0]) else "Mx", text)
    plain = "\n".join(filter(None, (" ".join(line.split()) for line in plain.splitlines())))
    for form in _FORMS:
        for name in form.findall(plain):
            words = {word for word in re.findall(r"[^\s.]+", name.lower()) if len(word) > 1}
            is_own = _CUE in name or _CUE not in plain
            if is_own and words - _NO_NAME and not words & NOT_A_PERSON:
                return True
    return False
