"""Settles which labels in a column of groups mean that the person's group is not known.

Such rows must not count as a group: if those who withheld their sex fare best, every group's rate
would be compared with theirs. A label is *unknown* if it plainly says so, in any of the many ways
that forms do. It is *in doubt* if it hints at that, or if it is the odd one out: it stands among
sexes, races, numbers, or a yes and a no, and is none of those. The user is asked about a label in
doubt, so a wording that no list foresees leads to a question, and not to a wrong figure.
"""

import re
from collections.abc import Sequence

from undertow.inputs.labels import is_missing, label_key

# The stems of verbs for giving or taking information, as in “not stated” and “undisclosed”.
_TELLING = (
    r"answer|respon[ds]|repl[yi]|say|stat[ei]|tell|disclos|identif|specif|provid|report|record|"
    r"shar|reveal|declar|indicat|give|know|collect|ask|captur|select|enter|list|determin|obtain"
)
_NEGATION = r"\b(not|no|never|unable|cannot|declin\w+|refus\w+|\w+n'?t)\b"
_PLAINLY_UNKNOWN = re.compile(
    rf".*{_NEGATION}( \S+){{0,4}} (self )?({_TELLING})\w*( (this|it|at|by|my|the)\b.*)?"
    rf"|(un|non ?)({_TELLING}|availab)\w*|no (data|info\w*|value|entry)"
    r"|declined?|refused|withheld|blank|empty|unk|opt(ed)? out|redacted|suppressed"
)
_HINT = re.compile(
    r"\b(unknown|missing|declin|refus|withh[eo]ld|unsure|prefer|rather not|wish|blank|pending|skip"
    r"|tb[acd]\b|invalid|(not|no \w+) (on|in) (file|record|system)"
    r"|unbekannt|keine? |inconnu|non renseign|desconocid|sin (dato|inform)"
    r"|no (contest|consta|sabe))"
)
_YES, _NO = re.compile(r"(y|yes|true)\b"), re.compile(r"(n|no|false)\b")
_CODE_FOR_NO_VALUE = re.compile(r"-\d+|9+|8{3,}")
# What joins several words for the same thing, as in `Missing/Unknown`.
_JOINER = re.compile(r"[/,;()|]| - | or | and ")
_SEX = re.compile(r"\b(f|m|w|(fe)?males?|(wo)?m[ae]n|girls?|boys?)\b")
_OTHER_GENDER = re.compile(
    r"binary|^(nb|x)$|trans|queer|fluid|gender|intersex|divers|spirit|self.descr"
)
_RACE = re.compile(
    r"white|black|asian|hispanic|latin|african|american|native|indigenous|islander|eastern|arab|"
    r"indian|european|caribbean|aboriginal"
)
# Words for a real group that gathers the rest, such as “Other” or “Two or more races”.
_REMAINDER = re.compile(r"other|joint|both|mixed|multi|more|races|minorit")


def is_unknown(label: str) -> bool:
    """Return whether a label plainly says that the group is not known.

    Example:
        >>> [is_unknown(x) for x in ("Missing/Unknown", "I don't wish to answer", "Not Hispanic")]
        [True, True, False]
    """
    text = _plain(label)
    parts = [part.strip() for part in _JOINER.split(text) if part.strip()]
    if is_missing(label) or (len(parts) > 1 and all(map(is_unknown, parts))):
        return True
    return bool(_PLAINLY_UNKNOWN.fullmatch(text)) and not _names_a_group(text)


def labels_in_doubt(labels: Sequence[str]) -> list[str]:
    """Return the labels that may be a group or may mean that there is none.

    Args:
        labels: A column's labels, without those that are plainly unknown.

    Example:
        >>> labels_in_doubt(["Women", "Men", "Non-binary", "Keine Angabe"])
        ['Keine Angabe']
    """
    texts = {label: _plain(label) for label in labels}
    holds_sexes = sum(bool(_SEX.search(text)) for text in texts.values()) >= 2
    holds_races = sum(bool(_RACE.search(text)) for text in texts.values()) >= 2
    holds_yes_and_no = all(any(map(answer.match, texts.values())) for answer in (_YES, _NO))
    with_digits = [text for text in texts.values() if re.search(r"\d", text)]
    holds_numbers = len(with_digits) > max(1, len(texts) / 2)

    def is_in_doubt(text: str) -> bool:
        if _HINT.search(text):
            return not _OTHER_GENDER.search(text)
        if _CODE_FOR_NO_VALUE.fullmatch(text):  # 9 is a real code where 8 is one too
            return str(int(text) - 1) not in with_digits
        if _names_a_group(text) or _REMAINDER.search(text):
            return False
        if holds_yes_and_no:
            return not (_YES.match(text) or _NO.match(text))
        if holds_numbers:
            return text not in with_digits
        # The world's peoples cannot be listed, but most have a name of one word.
        may_be_a_people = text.isalpha() and len(text) > 1 and text != "none"
        return holds_sexes or (holds_races and not may_be_a_people)

    return [label for label, text in texts.items() if is_in_doubt(text)]


def may_name_a_group(label: str) -> bool:
    """Return whether a label has a word for a sex or a race, or for the rest, as `Other` has."""
    text = _plain(label)
    return _names_a_group(text) or bool(_REMAINDER.search(text))


def _plain(label: str) -> str:
    """Return a label in lower case, with spaces between its words and no brackets around it."""
    return re.sub(r"(?<=\w)[_-](?=\w)|_", " ", label_key(label)).replace("’", "'").strip("[]<>* ")


def _names_a_group(text: str) -> bool:
    without_contractions = re.sub(r"'\w+", "", text)  # the m of "I'm" is no sex
    return any(words.search(without_contractions) for words in (_SEX, _OTHER_GENDER, _RACE))
