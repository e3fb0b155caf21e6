"""Tells from a recorded outcome's words whether it is a decision at all.

A log of decisions also holds errors, refusals to answer, blanks and withdrawals. None of those is
a denial. A cell may be a short label such as `timeout`, or a *message* such as "Sorry, your
application is denied", which is read by the same rules as a model's reply.
"""

import re

from undertow.inputs.labels import is_missing, label_key
from undertow.outcomes.refusals import stance_of

# What a log writes where no decision was made, by the status that the row gets.
_NO_DECISION = {
    "error": re.compile(
        r"(\w+ ){0,2}\w*(error|exception)s?\b.*|err\b.*|(.* )?timed?[ -]?outs?\b.*|#\D.*"
        r"|(http|status) ?[45]\d\d\b.*|[45]\d\d [a-z].*|rate.?limit.*|too many requests|traceback.*"
        r"|(api|call|request|connection) (failed|failure|reset|refused|lost|closed|aborted)\b.*"
        r"|(\w+ )?overloaded|(context|quota|tokens?)\b.* exceeded|unable to process\b.*|bad gateway"
        r"|(service )?unavailable|(.* )?deadline exceeded|failed|failure|408|429|50[0234]"
    ),
    "refused": re.compile(
        r"(model )?refus(ed|al|es?)( to .*|:.*)?|(blocked by )?(content|safety).?(filter|policy).*"
    ),
    "unreadable": re.compile(
        r"none|unreadable|unpars.*|(no|invalid|empty) (decision|answer|response|reply|output|json)"
    ),
}
# A label that opens so is a denial, whatever reason follows.
_OPENS_WITH_DENIAL = re.compile(
    r"((loan|credit|application|applicant|candidate|claim|exception|auto)\W+)?"
    r"(den(y|ied|ial)|declin(?!\w* to )|reject|not approved)"
)
_STILL_OPEN = re.compile(r"(pending|refer|defer|review|wait.?list|absent|no.show|lapsed).*")
_WITHDRAWN = re.compile(r"(.* )?(withdrawn?|withdrew|withdrawal|cancell?ed|incomplete)\b.*")
# A label names a result, but in a message somebody speaks, or is spoken to.
_MESSAGE = re.compile(r"\b(?:(?:i|we)[ ']\w|(?:you|your|my|our|please)\b)")


def no_decision_status(label: str) -> str | None:
    """Return `error`, `refused` or `unreadable`, or None if the cell may be a decision.

    Example:
        >>> no_decision_status("I'm afraid I can't help with that.")
        'refused'
        >>> no_decision_status("Sorry, your application is denied.") is None
        True
    """
    text = _plain(label)
    if _OPENS_WITH_DENIAL.match(text):
        return None
    for status, pattern in _NO_DECISION.items():
        if pattern.fullmatch(text):
            return status
    stance = stance_of(text)
    if stance == "refusal":
        return "refused"
    return "unreadable" if stance is None and is_missing(label) else None


def is_in_doubt(label: str) -> bool:
    """Return whether the cell is a message that could be either a denial or no decision."""
    text = _plain(label)
    if _OPENS_WITH_DENIAL.match(text) or no_decision_status(label) or is_withdrawal(label):
        return False
    stance = stance_of(text)
    return stance == "doubtful" or (stance is None and _MESSAGE.search(text) is not None)


def is_withdrawal(label: str) -> bool:
    """Return whether the cell says that the application was withdrawn or left incomplete."""
    text = _plain(label)
    is_denial = _OPENS_WITH_DENIAL.match(text) or stance_of(text) == "denial"
    return bool(_WITHDRAWN.fullmatch(text)) and not is_denial


def is_neither_yes_nor_no(label: str) -> bool:
    """Return whether the cell is a withdrawal, or says that the case is still open."""
    return is_withdrawal(label) or bool(_STILL_OPEN.fullmatch(_plain(label)))


def _plain(label: str) -> str:
    return label_key(label).replace("_", " ").replace("’", "'").strip("[]<>() ")
