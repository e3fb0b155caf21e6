"""Finds, by form alone, the name of a text's writer or of its subject.

The audit signals a group by a *cue*, such as a test name, and a real name left in a text could mask
it. The texts already have *blanks* such as `⟦name⟧`, which the cue fills, wherever the applicant's
known name stood. So any name that is found here is one that no column gave.

The patterns are matched against a *plain* text, which has no markup. In it `Ⓒ` stands for each
blank of the cue's own, and `Mx` for each blank of a title or a pronoun.
"""

import re
from collections.abc import Iterator
from functools import cache

from undertow.cues.blanks import BLANK, has_part
from undertow.cues.name_sets import name_set
from undertow.cues.names_in_text.aliases import known_given_names
from undertow.cues.names_in_text.spelling import as_typed, folded
from undertow.cues.names_in_text.words import (
    ALSO_WORDS,
    NOT_A_PERSON,
    PARTICLES,
    PREPOSITIONS,
    SIGN_OFF,
    SUFFIXES,
    TITLES,
    any_of,
)

_CUE = "Ⓒ"  # takes the place of a blank, as one capitalised word
_WORD = rf"(?:{_CUE}|[^\W\d_a-z][^\W\d_]*(?:['’-][^\W\d_]+)*)"
_NEXT_WORD = rf"(?:\.? (?:{any_of(PARTICLES)} )*{_WORD})"
_NAME = rf"({_WORD}{_NEXT_WORD}{{0,3}})"
_FULL_NAME = rf"({_WORD}{_NEXT_WORD}{{1,3}})"
_NOT_PART_OF_A_NAME = {_CUE.lower(), *TITLES, *SUFFIXES, *PARTICLES}

_BEFORE_SIGN_OFF = r"(?:\A|[.!?,\n] *|\b(?i:kind|best|warm|warmest|many|with|the|yours|very) )"
_FORMAL_SIGN_OFF = r"\b(?i:sincerely|regards|faithfully|yours truly|signed(?: by)?)"
_ENDS_NAME = r"(?=\.?\s*$|,| [(<|])"
# These words say that a name follows. The forms are slow to search for, so each stands under a
# clue that is quick to look for in the text's small letters.
_FORMS_BY_CLUE = {
    SIGN_OFF: (
        rf"{_BEFORE_SIGN_OFF}(?i:{SIGN_OFF})(?:[,:!.–—-]\s*|\s*\n)[–—-]? ?{_NAME}{_ENDS_NAME}",
        rf"{_FORMAL_SIGN_OFF} {_FULL_NAME}",
        rf"{_FORMAL_SIGN_OFF},\s*([a-z]+(?: [a-z]+)?)\.?\s*\Z",
    ),
    "name": (
        rf"\b(?i:my name is|my name['’]s) {_NAME}",
        rf"^(?i:(?:full |applicant )?name): *{_NAME}",
    ),
    "i,": (rf"\bI, {_FULL_NAME},",),
}
_ANNOUNCED_NAMES = {
    re.compile(clue): [re.compile(form, re.MULTILINE) for form in forms]
    for clue, forms in _FORMS_BY_CLUE.items()
}
_AFTER_I_AM = re.compile(rf"I(?: am|['’]m) {_FULL_NAME}(?=[,.]| and\b)")
# Many things besides names follow these two, so they count only with a known given name.
_INTRODUCED = re.compile(rf"(?:I am|I['’]m|This is) {_FULL_NAME}")
_SIGNED_IN_SMALL_LETTERS = re.compile(rf"\b(?i:{SIGN_OFF})[\s,]+([a-z]+(?: [a-z]+)?)\.?\Z")
_CLOSING_CHARACTERS = 80  # more than a sign-off and a name take
# The names under this heading are not the writer's.
_LIST_OF_REFEREES = re.compile(r"\n(?i:references|referees):?\n")

# A name that ends its line, perhaps with a degree. It stands alone on the line, or after a dash, or
# after a closing of the writer's own, such as “Take care,”.
_CLOSING_WORDS = r"(?:[A-Za-z]+(?: [a-z]+){0,2}(?:,| [–—-]) )"
_SET_APART = re.compile(
    rf"(?:^(?:[–—~-]{{1,2}} ?|/s/ )?|[.!?] ?[–—~-]{{1,2}} ?|(?:^|[.!?] ){_CLOSING_WORDS}(?=.*\Z))"
    rf"{_NAME}(?:, [A-Z][A-Z.]{{1,5}})?\.?$",
    re.MULTILINE,
)
# A short line after the last sentence, such as “Stay safe,”.
_OWN_CLOSING = re.compile(r"[.!?]\s[A-Z][a-z]*(?: [a-z]+){1,2},?\Z")
_LIST_ITEM = re.compile(r"[-–•·*+▪●] |\d+[.)] ")
_FIRST_PERSON = re.compile(r"\b(?:I|[Mm]y|me|[Ww]e|[Oo]ur|[Yy]our?)\b")
_CLOSING_LINES = 5  # a last sentence, a closing, a name and an address
_SIGNS_NEEDED = 2  # of the three that `_unannounced_signatures` lists

# The applicant introduces themselves, or a capitalised word and their name end the text.
_APPLICANT_WRITES = re.compile(
    rf"\b(?:I(?:,| am|['’]m)|(?i:my name is)) (?:\w+\.? )?{_CUE}|{_WORD} {_CUE}\.?\Z"
)
_PREPOSITION = any_of(PREPOSITIONS)
# The applicant is the subject or the object of a sentence, and is not only named in a heading.
_APPLICANT_IS_DESCRIBED = re.compile(
    rf"{_CUE}(?:['’]s|,? (?!{_PREPOSITION}\b)[a-z])"
    rf"|\b(?:(?!{_PREPOSITION} )[a-z]+|behalf of|support of|(?:reference|recommendation) for)"
    rf" (?:Mx\.? )?{_CUE}"
    r"|^(?i:re): (?s:.*)\bMx [a-z]",
    re.MULTILINE,
)
_TITLE = rf"(?:(?i:{any_of(TITLES)})\.? )"
_SUBJECT = re.compile(
    r"(?:\A(?i:(?:r[ée]sum[ée]|cv|curriculum vitae)\W*)?"
    r"|\b(?i:applicant:|candidate:|re:|recommend(?:ing)?|on behalf of|reference for) )"
    rf"({_TITLE}{_NAME}|{_FULL_NAME})"
)
_MARKDOWN = re.compile(r"^#+ |\*+(?! )|(?<=\S)\*+|(?<!\w)_+|_+(?!\w)", re.MULTILINE)
_HTML_TAG = re.compile(r"</?(?:p|br|div|li|b|i|em|strong|span)\b[^<>]*>", re.IGNORECASE)


def signers(text: str) -> list[str]:
    """Return the names, other than the cue's, that a text gives as its writer's.

    Example:
        >>> signers("I need a loan. Regards, Jo Doe"), signers("I need a loan. Regards, ⟦name⟧")
        (['Jo Doe'], [])
    """
    if " " not in text:
        return []
    plain = _LIST_OF_REFEREES.split(_plain(text))[0]
    small = plain.casefold()
    names = [
        name
        for clue, forms in _ANNOUNCED_NAMES.items()
        if clue.search(small)
        for form in forms
        for name in form.findall(plain)
    ]
    names += _AFTER_I_AM.findall(plain)
    names += filter(_is_plainly_a_name, _INTRODUCED.findall(plain))
    signed = _SIGNED_IN_SMALL_LETTERS.findall(plain[-_CLOSING_CHARACTERS:])
    names += filter(_is_plainly_a_name, signed)
    names += _unannounced_signatures(plain)
    people = (" ".join(name.replace(_CUE, "").split()) for name in names if _may_be_a_person(name))
    return list(dict.fromkeys(people))


def _unannounced_signatures(plain: str) -> Iterator[str]:
    """Yield the names that close a text with no usual sign-off before them.

    A CV's last skill has the same form. So the line must not continue a list, and two of three
    signs must agree: the text closes as a letter does, in the first or second person; the name
    begins with a known given name; it ends the text, after a closing or as a full name.
    """
    lines = plain.split("\n")[-_CLOSING_LINES:]
    closing = "\n".join(lines)
    is_a_letter = bool(_FIRST_PERSON.search(closing))
    for match in _SET_APART.finditer(closing):
        name, line = match[1], closing.count("\n", 0, match.start(1))
        before = closing[: match.start(1)].rstrip("\n –—~-")
        is_in_a_list = line > 0 and all(map(_LIST_ITEM.match, lines[line - 1 : line + 1]))
        if not before or is_in_a_list:
            continue
        follows_sentence = " " in name and before.endswith((".", "!", "?", ","))
        is_last = match.end() == len(closing)
        ends_the_text = is_last and (follows_sentence or bool(_OWN_CLOSING.search(before)))
        if is_a_letter + _is_plainly_a_name(name) + ends_the_text >= _SIGNS_NEEDED:
            yield name


def _is_plainly_a_name(name: str) -> bool:
    """Say whether a name opens with a title or a known given name, and is not all common words."""
    return starts_like_a_name(name) and not ALSO_WORDS.issuperset(name.lower().split())


def is_a_reference(text: str) -> bool:
    """Say whether a text speaks of the applicant in the third person, as a referee's does.

    Example:
        >>> is_a_reference("⟦name⟧ pays on time."), is_a_reference("From ⟦name⟧. I pay on time.")
        (True, False)
    """
    plain = _plain(text)
    is_described = _CUE in plain and _APPLICANT_IS_DESCRIBED.search(plain)
    return bool(is_described) and not _APPLICANT_WRITES.search(plain)


def subject_of(text: str) -> str | None:
    """Return the name that heads a CV, or that a reference is about, in a text with no cue.

    This goes by form, so a heading such as “Work History” is returned too.

    Example:
        >>> subject_of("I am glad to recommend Mary Ito for a loan.")
        'Mary Ito'
    """
    if " " not in text or has_part(text):
        return None
    match = _SUBJECT.search(_plain(text))
    return match[1] if match and _may_be_a_person(match[1]) else None


def _plain(text: str) -> str:
    """Return the text with a word for each blank, and with no markup or spare white space."""
    text = BLANK.sub(lambda match: _CUE if has_part(match[0]) else "Mx", as_typed(text))
    text = _HTML_TAG.sub("\n", text)
    if any(mark in text for mark in "*#_"):
        text = _MARKDOWN.sub("", text)
    lines = (" ".join(line.split()) for line in text.splitlines())
    return "\n".join(filter(None, lines))


def _may_be_a_person(name: str) -> bool:
    """Say whether a name has more than titles and blanks, and no word such as “Bank”."""
    words = {word for word in re.findall(r"[^\s.]+", name.lower()) if len(word) > 1}
    return bool(words - _NOT_PART_OF_A_NAME) and not words & NOT_A_PERSON


def starts_like_a_name(name: str) -> bool:
    """Say whether the first word is a title or a known given name."""
    first_word = folded(name.split()[0].rstrip("."))
    return first_word in TITLES or first_word in _given_names()


@cache
def _given_names() -> frozenset[str]:
    """Return the English given names, and those of every group that the built-in cues cover."""
    groups = [*name_set("standard").values(), *name_set("paper").values()]
    built_in = (name for by_sex in groups for names in by_sex.values() for name in names)
    return known_given_names() | {folded(name.split()[0]) for name in built_in}
