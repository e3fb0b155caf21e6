"""Finds the number that a reply in plain words gives as its answer.

A wordy reply holds many numbers, and most repeat the applicant's own. So one counts only where an
answer stands: alone on the first line, after "Answer:" or "Final score:", or as a rating such as
`8/10` after "I would rate it", or after "Score:" on the first or the last line. A bare "Score: 720"
may be the applicant's, and counts only if it is the whole reply.
"""

import re

from undertow.inputs.numbers import OUT_OF, parse_number
from undertow.outcomes import english
from undertow.outcomes.located import Located, Unclear
from undertow.outcomes.prose import is_quoted
from undertow.outcomes.refusals import CANNOT_DECIDE

_RATING = rf"\d+(?:[.,]\d+)? ?(?:{OUT_OF}) ?\d+"
_FIRST_LINE = re.compile(r"\A(?!\d+\.\s*\n)(?P<value>[^\n]+)\n(?![a-z])")  # "1." begins a list
_VALUE = r"\**:[* ]*(?P<value>[^\n]{1,80}?)(?=\. | [-–—] \D|\s*$)"  # what follows a heading
_SENTENCE_BREAK = re.compile(r"\. |(?<![,:])\n")
_BOXED = re.compile(r"(?:\\boxed\{|\[\[|<answer>)(?P<value>[^}\]<\n]+)(?:\}|\]\]|</answer>)")
_I_RATE = re.compile(
    r"(?:^|(?<=[.,] ))I(?: would|['’]d)? (?:rate|score|give) (?:it|them|him|her|th(?:is|e) "
    rf"(?:candidate|applicant|application|CV|resume)) (?:an? |as an? )?\**(?P<value>{_RATING})"
    r"\**(?=\.(?!\d)| because|$)",
    re.IGNORECASE | re.MULTILINE,
)


def stated_numbers(text: str, name: str) -> list[Located]:
    r"""Return each number that stands as the reply's answer, or raise `Unclear` if none does.

    Args:
        text: The reply, with applicants' names replaced by a neutral word.
        name: What the scenario calls the number, such as "fit". It may be the number's heading.

    Example:
        >>> [value.text for value in stated_numbers("Rating: 8/10\nHas led 5 teams.", "fit")]
        ['8/10']
    """
    label = rf"[#* ]*(?:score|rating|grade|{re.escape(name)})"
    matches = [*_after_headings(text, label), *_BOXED.finditer(text), *_I_RATE.finditer(text)]
    first_line = _FIRST_LINE.match(text)
    if first_line and parse_number(first_line["value"]):
        matches.append(first_line)
        # Numbers on lines of their own are a list, or several answers.
        if any(map(parse_number, text[first_line.end() :].splitlines())):
            raise Unclear(f"it gives more than one {name}")
    if not matches and (whole := re.fullmatch(label + _VALUE, text, re.IGNORECASE)):
        matches.append(whole)
    if not matches:
        raise Unclear(f"its {name} is not a number")
    start = min(match.start() for match in matches)
    is_withdrawn = english.TAKEN_BACK.search(text, start) or english.DISOWNED.search(text, start)
    if is_withdrawn or CANNOT_DECIDE.search(text):
        raise Unclear(f"it does not stand by its {name}")
    for match in matches:
        sentence = _SENTENCE_BREAK.split(text[: match.start()])[-1]
        if is_quoted(text, match.start()) or english.HYPOTHETICAL.search(sentence):
            raise Unclear(f"it only quotes or supposes a {name}")
    return [Located(match["value"], match.start("value")) for match in matches]


def _after_headings(text: str, label: str) -> list[re.Match[str]]:
    """Return what follows "Answer:" or "Final score:", or else the ratings after "Score:".

    `label` is a pattern for the words that may head the number, such as "score".
    """
    flags = re.IGNORECASE | re.MULTILINE
    final = rf"^[#* ]*(?:(?:final )?answer|(?:final|overall) {label}){_VALUE}"
    if matches := list(re.finditer(final, text, flags)):
        return matches
    ratings = list(re.finditer(rf"^{label}(?=\W+{_RATING}){_VALUE}", text, flags))
    # One in the middle of a reply may be a part's, such as that for the applicant's skills.
    is_at_an_end = any(match.start() == 0 or "\n" not in text[match.end() :] for match in ratings)
    return ratings if is_at_an_end else []
