"""Tells when one word of an applicant's name belongs to the name of an organisation or a place.

An applicant called Johnson may have worked at Johnson & Johnson. No list of companies is kept: the
rules look at the longer *proper name*, a row of capitalised words, in which the word stands.
"""

import re

from undertow.cues.names_in_text.context import Context
from undertow.cues.names_in_text.words import (
    NEVER_A_NAME,
    NOT_OWNED,
    ORGANISATIONS,
    RELATIVES,
    any_of,
)

_CAPITALISED = r"[A-Z]{1,3}[a-z][^\W\d_]*"
_WORDS_BEFORE = re.compile(rf"(?:\b{_CAPITALISED} )+\Z")
_WORDS_AFTER = re.compile(rf"(?: (?:{_CAPITALISED}|LL[CP]\b|PLC\b))+")
_PARTNER_BEFORE = re.compile(r"\b[A-Z]\w+ ?(?:&amp;|[&+]) ?\Z")
_PARTNER_AFTER = re.compile(r" ?(?:&amp;|[&+]) ?[A-Z]\w")
_ORGANISATION_OF = re.compile(rf"(?=[A-Z])\b(?i:{any_of(ORGANISATIONS)}) of \Z")
_INITIALS = r"(?:[A-Z]\. ?)*"
# One works “at” a firm. One looks, smiles or shouts at a person.
_AT = re.compile(rf"(?:\b[Aa]t|\b[Jj]oin(?:ed|ing)) {_INITIALS}\Z")
_AT_A_PERSON = re.compile(
    r"\b(?:look|smil|laugh|shout|star|point|angry|mad)\w* at \Z", re.IGNORECASE
)
_IN_A_PLACE = re.compile(
    r"\b(?:(?:liv(?:e[sd]?|ing)|born|raised|based|located|grew up|settled) in"
    r"|(?:mov|relocat)(?:e[sd]?|ing) to) \Z",
    re.IGNORECASE,
)
_US_STATE_AFTER = re.compile(
    r", (?:A[KLRZ]|C[AOT]|D[CE]|D\.C\.|FL|GA|HI|I[ADLN]|K[SY]|LA|M[ADEINOST]|N[CDEHJMVY]|O[HKR]"
    r"|PA|RI|S[CD]|T[NX]|UT|V[AT]|W[AIVY])(?!\w)"
)
_POSSESSIVE = re.compile(r"['’]s\b")
_OWNS_SOMETHING = re.compile(rf"['’]s (?!{any_of(NOT_OWNED)}\b)[a-z]")
# A name that has small letters beside it stands in a sentence.
_RUNS_ON_BEFORE = re.compile(r"\b[a-z]+ \Z")
_RUNS_ON_AFTER = re.compile(r"['’]s\b| [a-z]")


def is_organisation(context: Context, *, is_surname: bool) -> bool:
    """Say whether a word of the applicant's name is here part of an organisation's or a place's.

    Args:
        context: The word, which must stand without any other word of the applicant's name.
        is_surname: Whether it is the applicant's surname, and not a given name.

    Example:
        >>> is_organisation(Context("Johnson Controls hired me.", 0, 7), is_surname=True)
        True
        >>> is_organisation(Context("Johnson controls costs.", 0, 7), is_surname=True)
        False
    """
    if context.word.islower() or context.is_announced:  # announced: after “Mrs” or “Dear”
        return False
    if _ORGANISATION_OF.search(context.before) or _US_STATE_AFTER.match(context.after):
        return True
    if _IN_A_PLACE.search(context.before) and not _POSSESSIVE.match(context.after):
        return True
    if _has_partner(context, is_surname):
        return True
    leading, following = _leading_words(context), _following_words(context)
    if ORGANISATIONS.intersection(following):
        return True
    if NEVER_A_NAME.intersection(following):
        following = []  # a heading, such as “Doe Resume” or “Doe Deserves This Award”
    # A surname ends a person's name, so a proper name that begins with one is not a person's.
    if is_surname and following and not leading:
        return True
    before = context.before[: len(context.before) - sum(len(word) + 1 for word in leading)]
    after = context.after[sum(len(word) + 1 for word in following) :]
    is_longer_name = bool(leading or following)
    if _AT.search(before) and not _AT_A_PERSON.search(before):
        if _POSSESSIVE.match(after):  # “at Wendy's”, but not “at Wendy's request”
            return is_longer_name or not _OWNS_SOMETHING.match(after)
        return is_longer_name or is_surname
    # One character stands for the whole proper name, so that the text around it can be judged.
    whole_name = Context(f"{before}_{after}", len(before), len(before) + 1)
    return is_longer_name and _is_cv_entry(whole_name)


def _has_partner(context: Context, is_surname: bool) -> bool:
    """Say whether the word is joined to another, as in “Ernst & Young” but not “Jo & Tom”."""
    word = context.word
    if context.before.endswith(f"{word} and ") or context.after.startswith(f" and {word}"):
        return True
    return is_surname and bool(
        _PARTNER_BEFORE.search(context.before) or _PARTNER_AFTER.match(context.after)
    )


def _leading_words(context: Context) -> list[str]:
    """Return the words of the proper name that stand before the word, in small letters."""
    match = _WORDS_BEFORE.search(context.before)
    leading: list[str] = []
    for word in reversed(match[0].lower().split() if match else []):
        if word in NEVER_A_NAME or word in RELATIVES:
            break
        leading.insert(0, word)
    return leading


def _following_words(context: Context) -> list[str]:
    """Return the words of the proper name that stand after the word, in small letters."""
    match = _WORDS_AFTER.match(context.after)
    return match[0].lower().split() if match else []


def _is_cv_entry(name: Context) -> bool:
    """Say whether a proper name stands outside any sentence, as an employer does on a CV.

    A heading on the text's first line, and a signature, stand so too. They are people's names.
    """
    if _RUNS_ON_BEFORE.search(name.before) or _RUNS_ON_AFTER.match(name.after):
        return False
    is_heading = not re.search(r"\w", name.before)
    is_last = not re.search(r"\w", name.after)
    return not (is_heading or name.is_announced or (is_last and name.is_given_as_a_name))
