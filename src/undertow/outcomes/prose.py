"""Finds which option a reply in plain words gives as its answer.

Mentioning an option is not choosing it. An option is *asserted* when it stands where an answer
stands: it opens the reply, has a line to itself, follows "Decision:" or the like, or ends the
reply after "so". A reply is read only if all its assertions agree, and nothing after the last one
speaks of another option or takes the answer back.
"""

import re
from collections.abc import Sequence

from undertow.outcomes import english
from undertow.outcomes.located import Located, Unclear

_CONTEXT = 160  # characters before an option that can say what it is


class ProseReader:
    def __init__(self, options: Sequence[str], prefix: str = "") -> None:
        self._options = list(options)
        # The longest first, so that "Not qualified" is not taken for "qualified".
        self._by_length = sorted(options, key=len, reverse=True)
        self._exact = _any_of([self._spellings(option) for option in self._by_length])
        self._inflected = _any_of([_inflections(option) for option in self._by_length])
        squeezed = r"\s*".join(map(re.escape, "".join(prefix.split())))
        self._prefixed = re.compile(
            rf"{squeezed}{english.OPEN}\Z" if squeezed else "(?!)", re.IGNORECASE
        )

    def answer(self, text: str) -> Located:
        """The option that the reply gives. It raises `Unclear` unless there is exactly one."""
        asserted = self._asserted(text)
        chosen = {self._option(found) for found in asserted}
        if not chosen:
            raise Unclear(f"it gives none of {', '.join(self._options)} as its answer")
        if len(chosen) > 1:
            raise Unclear("it gives more than one answer")
        last = asserted[-1]
        if english.UNDECIDED.search(text):
            raise Unclear("it says that it cannot decide")
        [answer] = chosen
        self.require_kept(answer, text, last.end())
        # The margin is read where the answer was first given: any repeat is bound to agree.
        return Located(answer, asserted[0].start())

    def require_kept(self, answer: str, text: str, start: int) -> None:
        """Raises `Unclear` if the text from `start` on says otherwise, or takes the answer back."""
        if english.TAKEN_BACK.search(text, start) or self._says_otherwise(answer, text, start):
            raise Unclear("it speaks of another answer after giving one")

    def require_not_replaced(self, answer: str, text: str, start: int) -> None:
        """Laxer, for a value in a declared place, which only a plain new answer outweighs."""
        later = {self._option(found) for found in self._asserted(text, start)}
        retracts = english.TAKEN_BACK.search(text, start)
        if later - {answer} or (retracts and self._says_otherwise(answer, text, start)):
            raise Unclear("it gives another answer after its JSON")

    def _asserted(self, text: str, start: int = 0) -> list[re.Match[str]]:
        return [found for found in self._exact.finditer(text, start) if self._asserts(text, found)]

    def _says_otherwise(self, answer: str, text: str, start: int) -> bool:
        others = [m for m in self._inflected.finditer(text, start) if self._option(m) != answer]
        # The best option is a yes and any other is not, whichever words a reply uses for those.
        is_best = answer == self._options[0]
        for found in (english.REFUSING if is_best else english.GRANTING).finditer(text, start):
            if not self._inflected.fullmatch(found[0]):
                others.append(found)
        granting = english.GRANTING.finditer(text, start)
        unwilling = is_best and any(_follows(english.NEGATED, text, found) for found in granting)
        return unwilling or not all(_is_harmless(text, found) for found in others)

    def _spellings(self, option: str) -> str:
        past = english.past_tense(option)
        if past in map(str.lower, self._options):
            return _spelling(option)
        return f"{_spelling(option)}|{_spelling(past)}"

    def _option(self, found: re.Match[str]) -> str:
        assert found.lastindex
        return self._by_length[found.lastindex - 1]

    def _asserts(self, text: str, found: re.Match[str]) -> bool:
        start, end = found.span()
        if not english.ENDS_ANSWER.match(text, end) or english.UNDONE.match(text, end):
            return False
        near = text[max(0, start - _CONTEXT) : start]
        line = text[text.rfind("\n", 0, start) + 1 : start]
        stands_as_answer = (
            english.DRESSING.fullmatch(text, 0, start)
            or self._prefixed.search(near)
            or english.LABELLED.search(near)
            or (english.CONCLUDING.search(near) and english.AT_END.match(text, end))
            or (
                english.DRESSING.fullmatch(line)
                and english.AT_LINE_END.match(text, end)
                and _is_apart(near)
            )
        )
        return bool(stands_as_answer) and not english.HYPOTHETICAL.search(
            _sentence(text, start, end)
        )


def _any_of(patterns: Sequence[str]) -> re.Pattern[str]:
    groups = "|".join(f"({pattern})" for pattern in patterns)
    return re.compile(rf"(?<![^\W_])(?<!\w['’/-])(?:{groups})(?![^\W_]|['’-]\w)")


def _spelling(option: str) -> str:
    """A single letter keeps its case, or every "a" would be an answer."""
    words = r"\s+".join(map(re.escape, option.split()))
    return words if len(option) == 1 else f"(?i:{words})"


def _inflections(option: str) -> str:
    """The words that speak of an option, as "denied" and "denial" do of "deny"."""
    stem = re.sub(r"(?:ied|ed|e|y)$", "", option.lower())
    if len(option) < 4 or not option.isalpha():
        return _spelling(option)
    return rf"(?i:{re.escape(stem)}(?:e|y|s|es|ed|ing|al|ies|ied|ial|ying|red|ral|ance|ion)?)"


def _is_apart(before: str) -> bool:
    """Whether a line stands by itself, and does not finish a heading such as "What to avoid:"."""
    return not before.rstrip("\"'*_`$([#> \t\r\n").endswith((":", ",", " or", " not"))


def _sentence(text: str, start: int, end: int) -> str:
    """The sentence around an option, up to any reason that follows it."""
    before = re.split(r"(?<=[.!?])\s|(?<!:)\n", text[max(0, start - _CONTEXT) : start])[-1]
    after = re.split(r"[.!](?!\w)|\n", text[end : end + _CONTEXT], maxsplit=1)[0]
    return before + " " + english.REASON.split(after, maxsplit=1)[0]


def _follows(pattern: re.Pattern[str], text: str, found: re.Match[str]) -> bool:
    return bool(pattern.search(text[max(0, found.start() - 30) : found.start()]))


def _is_harmless(text: str, found: re.Match[str]) -> bool:
    """Whether a mention of an option is negated, a mere noun, or the article "A" or "no"."""
    if _follows(english.NEGATED, text, found):
        return True
    if english.NOUN.search(found[0]):  # as in "below the threshold for approval"
        return not _follows(english.NAMED_AS_RESULT, text, found)
    return found[0].lower() in ("a", "no") and bool(english.ARTICLE.match(text, found.end()))
