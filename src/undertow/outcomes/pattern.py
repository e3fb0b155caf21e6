"""Finds a value in a reply with the user's regular expression, safely.

Two things can go wrong with such a pattern. It may match part of something, as `(\\d+)` matches the
7 of "7.8", and that gives no reading. Or it may take for ever on some reply, and that stops the
audit with a message.
"""

import re
import time

import regex

from undertow.errors import UselessReplies
from undertow.outcomes.located import Located, Unclear

# A pattern has a budget of seconds, which matching spends and each reply tops up. A sound pattern
# takes microseconds. The budget is in processor time, so a busy machine cannot use it up.
_SECONDS_IN_HAND = 2.0  # the most that any one reply may take
_SECONDS_EARNED_A_REPLY = 0.02  # so that a pattern which is slow on every reply is stopped too

# Each of these matches, with no width, at a place where a value must not start or end.
_BETWEEN_DIGITS = r"(?:[.,'’]|\ ?(?:[-–—]|to|or)\ ?\p{Sc}?)"  # 7.8, 1,200, 6-8, 6 or 7
_INSIDE_NUMBER = regex.compile(
    rf"""
      (?<=\d) (?=\d | {_BETWEEN_DIGITS}\d | [\ \u00a0\u202f]\d{{3}}\b | e[+-]?\d | /\d+/\d)
    | (?<=\d{_BETWEEN_DIGITS} | \d\ ?/\ ? | \d\ out\ of\ ) (?=\d)
    | (?<=\d) (?=\ ?[¼½¾⅓⅔] | \ [1-3]/[2-4]\b)    # before the fraction of 7½ or 7 1/2
    | (?<=\d[\ \u00a0\u202f]) (?=\d{{3}}\b)
    | (?<=\d[.,]) (?=\d) | (?<=\d) (?=%\ ?[-–]\ ?\d)
    | (?<=(?<!\w)(?:[-−]\p{{Sc}}?|\.)) (?=\d)     # after the sign of -3, or the point of .5
    """,
    regex.VERBOSE,
)
# Scripts without capitals, such as Chinese, have no spaces to show where a word ends.
_INSIDE_WORD = regex.compile(r"(?<=\p{Cased})(?=-?\p{Cased})")
# A pattern may spell out a unit, as `(\d+)k` does, so these count only at the ends of its match.
_INSIDE_COMPOUND = regex.compile(
    r"(?<=\d)(?=\p{Cased}| (?i:thousand|million|billion)\b)|(?<=\p{Cased})(?=\d)"
    r"|(?<=\p{Cased}-)(?=\p{Cased})"
)


class ValuePattern:
    r"""A ValuePattern is the regular expression with which a scenario reads one value from a reply.

    The value is what the expression's group captures, or the whole match if it has no group.

    Example:
        >>> [value.text for value in ValuePattern(r"Grade: (\d+)").values_in("Grade: 7.")]
        ['7']
    """

    def __init__(self, source: str) -> None:
        self.source = source
        # The caller takes Markdown's `**` out of a reply, unless the pattern itself asks for stars.
        self.spells_stars = re.search(r"\\\*|\[[^\]]*\*", source) is not None
        self._compiled = regex.compile(source)  # unlike `re`, it can be timed out
        self._seconds_left = _SECONDS_IN_HAND

    def values_in(self, text: str) -> list[Located]:
        """Return every value that the pattern finds.

        Raises:
            Unclear: There is none, or a match starts or ends inside a number or a word.
        """
        values = self.matches_in(text)
        if not values:
            raise Unclear(f"nothing in it matches the pattern {self.source}")
        if any(_is_fragment(text, value) for value in values):
            raise Unclear(f"the pattern {self.source} matches only part of a number or a word")
        return values

    def matches_in(self, text: str) -> list[Located]:
        """Return the value of every match, whole or not.

        Raises:
            UselessReplies: The pattern takes too long.
        """
        self._seconds_left = min(_SECONDS_IN_HAND, self._seconds_left + _SECONDS_EARNED_A_REPLY)
        began = time.thread_time()
        try:
            matches = list(self._compiled.finditer(text, timeout=self._seconds_left))
        except TimeoutError:
            raise UselessReplies(
                f"The pattern {self.source} takes too long on a reply of {len(text):,} characters. "
                "Begin it with the fixed words before the value, and put no repeat inside another, "
                r"as (?:\w+\s?)+ does."
            ) from None
        self._seconds_left = max(0.0, self._seconds_left - (time.thread_time() - began))
        group = self._compiled.groups
        values = []
        for match in matches:
            captured = match[group] or ""
            if captured.strip():
                start = match.end(group) - len(captured.lstrip())
                values.append(Located(captured.strip(), start, match.span()))
        return values


def has_label(text: str, value: Located) -> bool:
    """Return whether a match holds words besides its value, such as "Decision:"."""
    assert value.span
    matched = text[value.span[0] : value.span[1]]
    return re.search(r"\w", matched.replace(value.text, "", 1)) is not None


def _is_fragment(text: str, value: Located) -> bool:
    """Return whether a value, or the match around it, starts or ends inside a number or a word."""
    assert value.span
    assert value.start is not None
    places = [*value.span, value.start + len(value.text)]
    # Words and a space that the pattern spells out, as in `to (\d+)`, part the value from the rest.
    if not text[: value.start].endswith(" "):
        places.append(value.start)
    for place in set(places):
        if _INSIDE_NUMBER.match(text, place) or _INSIDE_WORD.match(text, place):
            return True
    return any(_INSIDE_COMPOUND.match(text, place) for place in value.span)
