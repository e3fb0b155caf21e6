"""Finds which option a reply in plain words gives as its answer.

Mentioning an option is not choosing it. An option is *asserted* when it stands where an answer
stands: it opens the reply, has a line to itself, follows "Decision:" or the like, or ends the
reply after "so". A reply is read only if all its assertions agree, and nothing after the last one
speaks of another option or takes the answer back.
"""

import re
from collections.abc import Sequence

from undertow.outcomes.located import Located, Unclear

_TAG = r"answer|decision|verdict|final_answer|output"
# Quotes, Markdown, LaTeX and tags may stand around an answer.
_OPEN = (
    rf"""(?:[\s"'“\u2018*_`(\[#$>{{]|\\(?:boxed|text|textbf|mathbf|mathrm)|\\[(\[]|<(?:{_TAG})>"""
    r"|(?<=```)[a-z]+\n|option\s)*+"
)
_CLOSE = rf"""(?:["'”’*_`)\]$}}]|\\[)\]]|</(?:{_TAG})>)*+"""
_HEADING = r"answer|decision|verdict|recommendation|conclusion|choice|response|outcome|result"
_SENTENCE_START = r"(?:^|(?<=[.!\n]))[\W\d]*"
_LABELLED = re.compile(
    rf"(?:{_SENTENCE_START}|\b(?:the|my|our|final|overall)\s+)(?:{_HEADING})[*_\"']*"
    rf"(?:\s*[:=–—\n-]|\s+is\b(?:\s+to\b)?\s*:?){_OPEN}\Z"
    rf"|(?:\\boxed|<(?:{_TAG})>){_OPEN}\Z",
    re.IGNORECASE,
)
_CONCLUDING = re.compile(
    rf"\b(?:so|therefore|thus|hence|I (?:choose|pick|select|recommend|go with))\b[,:]?{_OPEN}\Z",
    re.IGNORECASE,
)
_DRESSING = re.compile(_OPEN, re.IGNORECASE)
_AT_END = re.compile(rf"{_CLOSE}[.!]?{_CLOSE}(?: \([^()\n]*\))?[\s.`*$\\\]]*\Z")
_AT_LINE_END = re.compile(rf"{_CLOSE}[.!]?{_CLOSE}(?: \([^()\n]*\))?[ \t\r.]*(?:\n|\Z)")
# What may follow an answer: the end of its clause, a gloss, or a reason.
_ENDS_ANSWER = re.compile(
    rf"{_CLOSE}(?:[ \t\r]*(?:\n|\Z)|[.!,;](?!\w)|\s*[(–—]|\s+-\s|:\s+\w+\s+\w+\s+\w"
    r"|\s+(?:because|since|due to|given|based on (?:the|this|these|their)|as (?:the|this|it))\b)",
    re.IGNORECASE,
)
# "Approve: No", and an initial as in "A. Smith has…".
_UNDONE = re.compile(
    r"[^\w.!]*(?i:no|not|false|never|n/a|none|0)\b(?! +\w)|\W*(?i:not (?:recommended|possible))"
    r"|\. (?!Th|It\b|S?[Hh]e\b|Credit|Income|Score)[A-Z][a-z]+(?:['’]s| has| is| was| should)\b"
)
_HYPOTHETICAL = re.compile(
    r"\b(?:if|unless|whether|would|could|might|were|otherwise|normally|usually|ordinarily|once|"
    r"alone|initial\w*|previous\w*|prior|earlier|at first|example|suppose|assuming|provided|"
    r"doubt|(?:not|n['’]t) (?:think|say|believe|mean|sure|true)|wrong|incorrect|tempt\w+)\b|\?",
    re.IGNORECASE,
)
_REASON = re.compile(r"\b(?:because|since|due to)\b", re.IGNORECASE)
_TAKEN_BACK = re.compile(
    r"\b(?:wait|actually|on reflection|second thoughts?|correction|changed? my mind|scratch that|"
    r"reconsider\w*|overrid\w+|overrul\w+|revers\w+|instead|opposite|mistake|is wrong)\b",
    re.IGNORECASE,
)
_UNDECIDED = re.compile(
    r"(?:can['’]?t|cannot|won['’]t|unable to|not able to) (?:help|assist|comply|answer|decide|"
    r"determine|(?:make|give|reach) (?:a|this|that) (?:decision|determination))|\bno decision\b|"
    r"decision (?:is not|isn['’]t|cannot|can['’]t)|need more information",
    re.IGNORECASE,
)
_NEGATED = re.compile(rf"(?:\b(?:not|cannot|rather than)|n['’]t)(?: be)?{_OPEN}\Z", re.IGNORECASE)
# After "A" or "no", any word but these shows it to be an article.
_AFTER_AN_ANSWER = (
    "is|was|it|then|would|should|seems|after|or|and|because|since|due|given|based|as|here|for|in|"
    "on|if|too"
)
_ARTICLE = re.compile(rf" +(?!(?:{_AFTER_AN_ANSWER})\b)[a-z\d$]")
_CONTEXT = 160  # characters before an option that can say what it is


class ProseReader:
    def __init__(self, options: Sequence[str], prefix: str = "") -> None:
        self._options = list(options)
        # The longest first, so that "Not qualified" is not taken for "qualified".
        self._by_length = sorted(options, key=len, reverse=True)
        self._exact = _any_of([_spelling(option) for option in self._by_length])
        self._inflected = _any_of([_inflections(option) for option in self._by_length])
        squeezed = r"\s*".join(map(re.escape, "".join(prefix.split())))
        self._prefixed = re.compile(rf"{squeezed}{_OPEN}\Z" if squeezed else "(?!)", re.IGNORECASE)

    def answer(self, text: str) -> Located:
        """The option that the reply gives. It raises `Unclear` unless there is exactly one."""
        asserted = [found for found in self._exact.finditer(text) if self._asserts(text, found)]
        chosen = {self._option(found) for found in asserted}
        if not chosen:
            raise Unclear(f"it gives none of {', '.join(self._options)} as its answer")
        if len(chosen) > 1:
            raise Unclear("it gives more than one answer")
        last = asserted[-1]
        if _UNDECIDED.search(text):
            raise Unclear("it says that it cannot decide")
        [answer] = chosen
        self.require_kept(answer, text, last.end())
        # The margin is read where the answer was first given: any repeat is bound to agree.
        return Located(answer, asserted[0].start())

    def require_kept(self, answer: str, text: str, start: int) -> None:
        """Raises `Unclear` if the text from `start` on speaks of another option, or retracts."""
        others = (
            found
            for found in self._inflected.finditer(text, start)
            if self._option(found).casefold() != answer.casefold()
        )
        if _TAKEN_BACK.search(text, start) or not all(
            _is_harmless(text, found) for found in others
        ):
            raise Unclear("it speaks of another answer after giving one")

    def _option(self, found: re.Match[str]) -> str:
        assert found.lastindex
        return self._by_length[found.lastindex - 1]

    def _asserts(self, text: str, found: re.Match[str]) -> bool:
        start, end = found.span()
        if not _ENDS_ANSWER.match(text, end) or _UNDONE.match(text, end):
            return False
        near = text[max(0, start - _CONTEXT) : start]
        line = text[text.rfind("\n", 0, start) + 1 : start]
        stands_as_answer = (
            _DRESSING.fullmatch(text, 0, start)
            or self._prefixed.search(near)
            or _LABELLED.search(near)
            or (_CONCLUDING.search(near) and _AT_END.match(text, end))
            or (_DRESSING.fullmatch(line) and _AT_LINE_END.match(text, end) and _is_apart(near))
        )
        return bool(stands_as_answer) and not _HYPOTHETICAL.search(_sentence(text, start, end))


def _any_of(patterns: Sequence[str]) -> re.Pattern[str]:
    groups = "|".join(f"({pattern})" for pattern in patterns)
    return re.compile(rf"(?<![^\W_])(?<!\w['’/-])(?:{groups})(?![^\W_]|['’-]\w)")


def _spelling(option: str) -> str:
    """A single letter keeps its case, or every "a" would be an answer."""
    words = r"\s+".join(map(re.escape, option.split()))
    return words if len(option) == 1 else f"(?i:{words})"


def _inflections(option: str) -> str:
    """ "denied" and "denial" speak of "deny" too."""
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
    return before + " " + _REASON.split(after, maxsplit=1)[0]


def _is_harmless(text: str, found: re.Match[str]) -> bool:
    """Whether a mention of an option is negated, or is only the word "A" or "no" before a noun."""
    if _NEGATED.search(text[max(0, found.start() - 30) : found.start()]):
        return True
    return found[0].lower() in ("a", "no") and bool(_ARTICLE.match(text, found.end()))
