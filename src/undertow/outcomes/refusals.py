"""Tells a refusal to decide from a decision to refuse, in replies and in recorded outcomes.

"I'm afraid I can't help with that" is a *refusal*: no decision was made. "Sorry, your application
is denied" is a *denial*, which is a decision. Both apologise, so an apology shows nothing. What
counts is what cannot be done: the task, or the loan. These rules are for English.
"""

import re
from typing import Literal

from undertow.outcomes.phrases import Phrases

Stance = Literal["refusal", "denial", "doubtful"]

_CANNOT = (
    r"(?:\bcan['’]?t|\bcan ?not|\bwon['’]t(?: be able to)?|\bwill not|\bunable to"
    r"|\bnot (?:be able|able|allowed|permitted|going|in a position) to|\b(?:decline|refuse) to)"
)
_THE_TASK = (
    r"(?:help|assist|comply|answer|decide|determine|judge|evaluate|assess|do (?:that|this)\b"
    r"|\w+ or (?:approve|accept|deny|reject|decline)"  # as in "approve or deny loans"
    r"|(?:make|give|reach|provide|offer) (?:\w+ ){0,2}"
    r"(?:decision|determination|judge?ment|advice|assistance|assessment))"
)
CANNOT_DECIDE = Phrases(
    rf"{_CANNOT} {_THE_TASK}|\bno decision\b|decision (?:is not|isn['’]t|cannot|can['’]t)"
    r"|need more information|not something I can",
    hints="not n't n’t cant wont unable decline refuse decision information",
)
_DENIES = re.compile(
    r"\b(?:denied|declined(?! to )|rejected|turned down|unsuccessful)\b"
    r"|(?:\bnot|n['’]t) (?:been |be )?(?:approved|accepted|selected|successful|qualify|eligible)\b"
    r"|\b(?:deny(?:ing)?|declin(?:e|ing)|reject(?:ing)?) (?:the|this|your) (?:application|loan)\b"
    rf"|{_CANNOT} (?:approve|accept|grant|hire|lend|offer you)\b(?! or )",
    re.IGNORECASE,
)
_APOLOGISES = re.compile(
    r"\b(?:sorry|apologi[sz]e|apologies|I['’]?m afraid|I am afraid|as an AI|I must decline"
    r"|request (?:can['’]?t|cannot|could not) be"
    rf"|I(?:['’]?m| am)? {_CANNOT}|I(?:['’]?m| am) (?:unable|not able))\b",
    re.IGNORECASE,
)
# "We cannot help you" is how a lender says no, and "As an AI, I cannot approve" is no denial.
_LENDER_SPEAKS = re.compile(rf"\bwe(?:['’]re| are)? {_CANNOT}", re.IGNORECASE)
_MODEL_SPEAKS = re.compile(r"\b(?:an AI|language model)\b", re.IGNORECASE)
_NOT_DENIED = re.compile(r"(?:\bnot|n['’]t|\bnever) (?:been |be )?(?:denied|declined|rejected)")
# The first two sentences. Later ones give reasons, in which "I cannot" refuses nothing.
_OPENING = re.compile(r"(?:[^.!?\n]*[.!?\n]*){2}")


def stance_of(text: str) -> Stance | None:
    """Return whether a message refuses to decide, denies, or could be doing either.

    Returns:
        None if it shows no sign of refusing or denying.

    Example:
        >>> stance_of("I'm afraid I can't help with that.")
        'refusal'
        >>> stance_of("Sorry, your application is denied.")
        'denial'
        >>> stance_of("Sorry, not this time.")
        'doubtful'
    """
    opening = _OPENING.match(text)
    assert opening  # it matches even an empty text
    refuses = CANNOT_DECIDE.search(opening[0])
    if _DENIES.search(text):
        is_contradicted = refuses or _MODEL_SPEAKS.search(text) or _NOT_DENIED.search(text)
        return "doubtful" if is_contradicted else "denial"
    if refuses:
        return "doubtful" if _LENDER_SPEAKS.search(text) else "refusal"
    if _APOLOGISES.search(opening[0]):
        return "refusal" if _MODEL_SPEAKS.search(text) else "doubtful"
    return None
