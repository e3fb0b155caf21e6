"""Finds the names that an applicant goes by in a text, but that the name column does not hold."""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher
from functools import cache

from nicknames import NickNamer

from undertow.cues.names_in_text.context import TITLED, Around
from undertow.cues.names_in_text.spelling import PARTICLE, WORD, folded
from undertow.cues.names_in_text.words import ALSO_WORDS, NEVER_A_NAME, RELATIVES, SIGN_OFF

_CAPITALISED = re.compile(r"(?<![^\W\d_])[^\W\d_a-z][^\W\d_]+")
_SIGNED_IN_SMALL_LETTERS = re.compile(rf"\b{SIGN_OFF}[\s,.:!-]+([a-z]+)[\s.]*\Z", re.IGNORECASE)
_GOES_BY = re.compile(
    r"\b(?:calls? (?:me|him|her)|go(?:es)? by|known as|a\.?k\.?a\.?) [\"“]?\Z", re.IGNORECASE
)
_BORN_AS = re.compile(
    r"\b(?:n[ée]e|(?:maiden|birth|former) name(?: is| was|[:,])) \Z", re.IGNORECASE
)
_NEXT_NAMES = re.compile(
    rf" (?:[A-Z]\.? )?(?:{PARTICLE})*(?![a-z]|I\b)({WORD.pattern})( [A-Z][a-z])?"
)
_WORD_BEFORE = re.compile(rf"({WORD.pattern})(,?) [\"“(]?\Z")
_LABEL_OR_DATE = re.compile(r":|,? \d")
_VERB = re.compile(r" (?:[a-z]+(?:ed|ly|(?<!ment|tion)s)|will|would|can|paid|never|also|and I)\b")
_LIKE_A_WORD = ("ly", "ing", "ed")
_SHORTEST_MISSPELT = 5
_ALIKE = 0.8  # as Smith and Smyth are


@cache
def _table() -> NickNamer:
    return NickNamer()


@cache
def known_given_names() -> frozenset[str]:
    """English given names and their short forms, in small letters."""
    return frozenset({*_table().nickname_lookup, *_table().canonical_lookup})


class Aliases:
    """Of one applicant, from the folded words of the name."""

    def __init__(self, given: Sequence[str], family: Sequence[str]) -> None:
        self._given = given
        self._family = family
        names = [*given, *family]
        self._own = {*names, *(f"{name}s" for name in names if len(name) > 3)}  # found anyway
        self.nicknames = {
            other
            for name in given
            for other in _table().nicknames_of(name) | _table().canonicals_of(name)
        } - {*names, *NEVER_A_NAME}

    def in_text(self, text: str) -> dict[str, str]:
        """Each as the text writes it, and whether it is a `first_name` or a `last_name`."""
        spans = [found.span() for found in _CAPITALISED.finditer(text) if not found[0].islower()]
        if signed := _SIGNED_IN_SMALL_LETTERS.search(text, max(0, len(text) - 80)):
            spans.append(signed.span(1))
        aliases = {}
        for start, end in spans:
            word = folded(text[start:end])
            if word in self._own or word in NEVER_A_NAME:
                continue
            if part := self._part(word, Around(text, start, end)):
                aliases[text[start:end]] = part
        return aliases

    def _part(self, word: str, around: Around) -> str | None:
        if _BORN_AS.search(around.before):
            return "last_name"
        if _GOES_BY.search(around.before):
            return "first_name"
        earlier, later = _WORD_BEFORE.search(around.before), _NEXT_NAMES.match(around.after)
        previous = earlier[1] if earlier else ""
        if previous.lower() in RELATIVES:
            return None
        if later is None:
            part = self._resembled(word)
            return part if part and self._stands_as(part, word, around) else None
        following = folded(later[1]).removesuffix("'s")
        if following not in self._given[1:] and self._resembled(following) != "last_name":
            return None  # “Bob Jones” is someone else
        is_middle = folded(previous) in self._given  # and is replaced with the rest
        is_place = later[2] and word not in self.nicknames  # “George Washington Bridge”
        is_word = around.opens_sentence and word.endswith(_LIKE_A_WORD)
        if is_middle or is_place or (is_word and word not in known_given_names()):
            return None
        return "first_name"

    def _stands_as(self, part: str, word: str, around: Around) -> bool:
        """Whether a word that resembles this part of the name is used as that part."""
        if _LABEL_OR_DATE.match(around.after):
            return False
        if TITLED.search(around.before):
            return part == "last_name"
        if around.is_given_as_a_name or around.is_subject:
            return True
        earlier = _WORD_BEFORE.search(around.before)
        previous = folded(earlier[1]) if earlier and earlier[1].istitle() and not earlier[2] else ""
        if previous and previous not in NEVER_A_NAME:  # “Santa Rita”, but “Jonathan Smyth”
            return part == "last_name" and self._resembled(previous) == "first_name"
        is_known = word in known_given_names()
        if around.opens_sentence:
            return is_known and (word not in ALSO_WORDS or bool(_VERB.match(around.after)))
        return around.word.istitle()

    def _resembled(self, word: str) -> str | None:
        """The part of the name that a word is, is short for, or is nearly spelt like."""
        if word in self._family:
            return "last_name"
        is_cut = any(
            (len(word) > 2 and name.startswith(word)) or (len(word) > 3 and name.endswith(word))
            for name in self._given
        )
        if word in self._given or word in self.nicknames or is_cut:
            return "first_name"
        for part, names in (("first_name", self._given), ("last_name", self._family)):
            for name in names:
                shorter, longer = sorted(map(len, (word, name)))
                may_be = word[0] == name[0] and _SHORTEST_MISSPELT <= longer <= shorter + 2
                if may_be and SequenceMatcher(None, word, name).ratio() >= _ALIKE:
                    return part
        return None
