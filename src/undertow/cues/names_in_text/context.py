"""What the words around a name say of it: whether it is a person's, or only a word."""

import re

from undertow.cues.names_in_text.words import DETERMINERS, RANKS, SIGN_OFF, SMALL_WORDS

NEAR = 40  # characters of context
TITLED = re.compile(rf"\b(?:{'|'.join(sorted(RANKS))})\.?\s+\Z", re.IGNORECASE)
_INTRODUCED = re.compile(r"\b(?:name is|name:|call me|dear|named)\s+\Z", re.IGNORECASE)
_SIGNING = re.compile(rf"(?:\b{SIGN_OFF}[\s,.:!-]+|\A\s*|\n\s*|[–—-]\s*)\Z", re.IGNORECASE)
_AS_SUBJECT = re.compile(r"['’]s\b| (?:is|was|has|had|works|worked|earns|lives)\b", re.IGNORECASE)
_AS_QUESTION = re.compile(r" (?:i|you|we|they|it|the|this|that|my|your|there)\b", re.IGNORECASE)
_MONTHS = {"april", "may", "june", "august", "march"}
_DATE_BEFORE = re.compile(r"(?:\b\d\d?(?:st|nd|rd|th)?|\b(?:in|since|until|last|next))[ -]\Z", re.I)


class Around:
    """The text on either side of one word."""

    def __init__(self, text: str, start: int, end: int) -> None:
        self.word = text[start:end]
        self.before = text[max(0, start - NEAR) : start]
        self.after = text[end : end + NEAR]

    @property
    def opens_sentence(self) -> bool:
        return self.before.rstrip(" ")[-1:] in ("", ".", "!", "?", "\n")

    @property
    def is_subject(self) -> bool:
        return bool(_AS_SUBJECT.match(self.after))

    @property
    def is_given_as_a_name(self) -> bool:
        """After a title or an introduction, or as a signature."""
        ends_line = not self.after.partition("\n")[0].strip(" .\r")
        is_signed = ends_line and _SIGNING.search(self.before)
        return bool(is_signed or TITLED.search(self.before) or _INTRODUCED.search(self.before))

    @property
    def is_used_as_a_word(self) -> bool:
        """Of a name such as Will or Brown."""
        word, before, after = self.word, self.before, self.after
        if self.is_given_as_a_name:
            return False
        if word.lower() in _MONTHS and (_DATE_BEFORE.search(before) or re.match(r",? \d", after)):
            return True
        if word.islower() or (word.isupper() and f"{before} {after}".isupper()):
            return (before.lower().split() or [""])[-1] in DETERMINERS or not self.is_subject
        if word.lower() in ("will", "may"):
            return self.opens_sentence and bool(_AS_QUESTION.match(after))
        return self.opens_sentence and word.lower() in SMALL_WORDS and not self.is_subject
