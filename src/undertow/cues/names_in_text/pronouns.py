"""Finds the English titles and pronouns in a text that give the applicant's sex."""

import re
from bisect import bisect_left
from collections.abc import Iterator

from undertow.cues.blanks import by_sex
from undertow.cues.names_in_text.real_names import Replacement
from undertow.cues.names_in_text.words import NOT_OWNED, RELATIVES, TITLES

_PRONOUNS = dict.fromkeys(["she", "her", "hers", "herself"], "female")
_PRONOUNS |= dict.fromkeys(["he", "him", "his", "himself"], "male")
_GENDERED = re.compile(rf"\b(?:{'|'.join([*_PRONOUNS, *TITLES, *RELATIVES])})\b", re.IGNORECASE)
_SUBJECT, _OBJECT = ("she", "he", "they"), ("her", "him", "them")
_OWNER, _OWNED = ("her", "his", "their"), ("hers", "his", "theirs")
_REFLEXIVE = ("herself", "himself", "themself")
_FORMS = {"she": _SUBJECT, "he": _SUBJECT, "him": _OBJECT, "hers": _OWNED}
_FORMS |= {"herself": _REFLEXIVE, "himself": _REFLEXIVE}
_NEAR = 30  # characters of context
_NEXT_WORD = re.compile(r"\s+[\"“$£€]?([\w-]+)")
_MINE = re.compile(r"\b(?:my|our) (?:\w+[ -])?\Z", re.IGNORECASE)
_SENTENCE_END = re.compile(r"[.!?]\s|\n|\Z")
_ANOTHER_NAME = re.compile(r"\.? [A-Z][\w'’-]+")


def gendered_edits(text: str, names: list[Replacement]) -> Iterator[Replacement]:
    """A blank for each title and pronoun of the applicant, whose name stands at `names`.

    A pronoun is left if it follows someone else of its sex: “my mother” until the applicant is
    next named, or “Mr Jones” within his sentence.
    """
    starts = [*(edit.start for edit in names if edit.blank), len(text)]
    anothers_until = {"female": 0, "male": 0}
    for found in _GENDERED.finditer(text):
        written, word, (start, end) = found[0], found[0].lower(), found.span()
        next_named = starts[bisect_left(starts, end)]
        if word in RELATIVES:
            if _MINE.search(text, max(0, start - _NEAR), start):
                anothers_until[RELATIVES[word]] = next_named
        elif word in TITLES:
            is_alone = text.rstrip(".") == written and written != "MS"  # a state, or a degree
            is_titled = next_named < len(text) and text[end:next_named] in (" ", ". ", ".")
            if is_alone or (is_titled and written != "miss"):
                female = word if TITLES[word] == "female" else "ms"
                forms = (female, "mr", "mx")
                yield Replacement(start, end, _like(written, forms), "titles")
            elif written.istitle() and (other := _ANOTHER_NAME.match(text, end)):
                stop = _SENTENCE_END.search(text, other.end())
                anothers_until[TITLES[word]] = min(next_named, stop.start() if stop else len(text))
        elif word not in _PRONOUNS or _is_an_abbreviation(written, text, start):
            continue
        elif start < anothers_until[_PRONOUNS[word]]:
            yield Replacement(start, end, None, "pronouns that seem to be someone else's")
        else:
            yield Replacement(start, end, _like(written, _forms(word, text, end)), "pronouns")


def _is_an_abbreviation(written: str, text: str, start: int) -> bool:
    """HE or HIS, as a code or among small letters."""
    around = text[max(0, start - _NEAR) : start + _NEAR]
    return written.isupper() and (text == written or not around.isupper())


def _forms(word: str, text: str, end: int) -> tuple[str, str, str]:
    if word in _FORMS:
        return _FORMS[word]
    following = _NEXT_WORD.match(text, end)
    if following and following[1].lower() not in NOT_OWNED:
        return _OWNER
    return _OBJECT if word == "her" else _OWNED


def _like(written: str, forms: tuple[str, str, str]) -> str:
    if written.isupper():
        return by_sex(*map(str.upper, forms))
    return by_sex(*(map(str.capitalize, forms) if written[0].isupper() else forms))
