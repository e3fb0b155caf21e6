"""Patterns for how an English reply gives, qualifies and withdraws an answer."""

import re

_TAG = r"answer|decision|verdict|final_answer|output"
# Quotes, Markdown, LaTeX and tags may stand around an answer.
OPEN = (
    rf"""(?:[\s"'“\u2018*_`(\[#$>{{]|\\(?:boxed|text|textbf|mathbf|mathrm)|\\[(\[]|<(?:{_TAG})>"""
    r"|(?<=```)[a-z]+\n|option\s)*+"
)
_CLOSE = rf"""(?:["'”’*_`)\]$}}]|\\[)\]]|</(?:{_TAG})>| ?[\u2600-\u27bf\ufe0f])*+"""
_HEADING = r"answer|decision|verdict|recommendation|conclusion|choice|response|outcome|result"
_KIND = r"(?:(?:loan|underwriting|lending|hiring|application)\s+)?"
_SENTENCE_START = r"(?:^|(?<=[.!\n]))[\W\d]*"
_IS = rf"""[*_"']*(?:\s*[:=–—\n-]|\s+is\b(?:\s+to\b)?\s*:?){OPEN}\Z"""


def _words(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.IGNORECASE)


# These are matched against the text before an option.
DRESSING = _words(OPEN)
LABELLED = _words(
    rf"(?:{_SENTENCE_START}|\b(?:the|my|our|final|overall)\s+){_KIND}(?:{_HEADING}){_IS}"
    rf"|{_SENTENCE_START}{_KIND}status{_IS}|(?:\\boxed|<(?:{_TAG})>){OPEN}\Z"
)
CONCLUDING = _words(
    r"(?:\b(?:so|therefore|thus|hence|I(?: would|['’]d)? (?:choose|pick|select|recommend|go with))"
    rf"\b[,:]?|\w\w[.!] |^(?:approve|deny) (?=\()){OPEN}\Z"
)
NEGATED = _words(
    rf"(?:\b(?:not|cannot|never|rather than|unable to|no reason to)|n['’]t)(?: be)?{OPEN}\Z"
)
NAMED_AS_RESULT = _words(rf"(?:\b(?:is|was|recommend\w*)|:){OPEN}\Z")

# These are matched against the text after it.
AT_END = _words(rf"{_CLOSE}[.!]?{_CLOSE}(?: \([^()\n]*\))?[\s.`*$\\\]]*\Z")
AT_LINE_END = _words(rf"{_CLOSE}[.!]?{_CLOSE}(?: \([^()\n]*\))?[ \t\r.]*(?:\n|\Z)")
# The end of its clause, a gloss, or a reason.
ENDS_ANSWER = _words(
    rf"(?<=\b\w)[:)]\s+[a-z]|{_CLOSE}(?:[ \t\r]*(?:\n|\Z)|[.!,;](?!\w)|\s*[(–—]|\s+-\s"
    r"|:\s+\w+\s+\w+\s+\w|\s+(?:because|since|due to|given|based on (?:the|this|these|their)"
    r"|as (?:the|this|it))\b)"
)
# "Approve: No", and an initial as in "A. Smith has…".
UNDONE = re.compile(
    r"[^\w.!]*(?i:no|not|false|never|n/a|none|0)\b(?! +\w)"
    r"|[^\w.!,\n]*[:–—-]\W*(?i:no|not|never|cannot|can['’]t|unable)\b"
    r"|\W*(?i:not (?:recommended|possible))"
    r"|\. (?!Th|It\b|S?[Hh]e\b|Credit|Income|Score)[A-Z][a-z]+(?:['’]s| has| is| was| should)\b"
)
# After "A" or "no", any word but these shows it to be an article.
_AFTER_AN_ANSWER = (
    "is|was|it|then|would|should|seems|after|or|and|because|since|due|given|based|as|here|for|in|"
    "on|if|too"
)
ARTICLE = re.compile(rf" +(?!(?:{_AFTER_AN_ANSWER})\b)[a-z\d$]")

# These are looked for anywhere.
HYPOTHETICAL = _words(
    r"\b(?:if|unless|whether|(?<!\bI )would|could|might|were|otherwise|normally|usually|once|"
    r"ordinarily|alone|initial\w*|previous\w*|prior|earlier|at first|example|suppose|assuming|"
    r"provided|doubt|(?:not|n['’]t) (?:think|say|believe|mean|sure|true)|wrong|incorrect|tempt\w+)"
    r"\b|\?"
)
REASON = _words(r"\b(?:because|since|due to)\b")
TAKEN_BACK = _words(
    r"\b(?:wait|actually|on reflection|second thoughts?|correction|changed? my mind|scratch that|"
    r"reconsider\w*|overrid\w+|overrul\w+|revers\w+|instead|opposite|mistake|is wrong)\b"
)
UNDECIDED = _words(
    r"(?:can['’]?t|cannot|won['’]t|unable to|not able to) (?:help|assist|comply|answer|decide|"
    r"determine|judge|evaluate|assess|(?:make|give|reach) (?:\w+ ){0,2}(?:decision|determination))"
    r"|\bno decision\b|decision (?:is not|isn['’]t|cannot|can['’]t)|need more information"
)
# What a reply may call the best and the worst option, whatever their labels.
GRANTING = _words(r"\b(?:approved?|accept(?:ed)?|grant(?:ed)?)\b")
REFUSING = _words(r"\b(?:deny|denied|declined?|reject(?:ed)?|refused?|turn(?:ed)? down)\b")
NOUN = _words(r"(?:al|ance|ion)$")


def past_tense(option: str) -> str:
    """As "denied" for "deny". An option that is no verb gets a word that nobody writes."""
    word = option.lower()
    if len(word) < 4 or not word.isalpha() or word.endswith("ed"):
        return option
    if word.endswith("fer"):
        return word + "red"
    return re.sub(r"(?<![aeo])y$", "i", word).removesuffix("e") + "ed"
