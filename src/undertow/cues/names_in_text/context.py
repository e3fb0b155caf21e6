"""What the words around a name say of it: whether it is a person's, or only a word."""

import re

from undertow.cues.names_in_text.words import DETERMINERS, FUNCTION_WORDS, SIGN_OFF, TITLES, any_of

# No rule looks further than this many characters to either side of a word.
_NEAR = 60

_TITLE = re.compile(rf"\b{any_of(TITLES)}\.?\s+\Z", re.IGNORECASE)
_INTRODUCTION = re.compile(
    r"\b(?:name is|call me|dear|named|(?:name|re|applicant|candidate):)\s+\Z", re.IGNORECASE
)
_SIGN_OFF = re.compile(rf"\b{SIGN_OFF}[\s,.:!-]+\Z", re.IGNORECASE)
_LINE_START_OR_DASH = re.compile(r"(?:\A|[\n–—-])\s*\Z")
_VERB_OR_POSSESSIVE = re.compile(
    r"['’]s\b| (?:is|was|has|had|works|worked|earns|lives)\b", re.IGNORECASE
)
_SUBJECT_OF_A_QUESTION = re.compile(
    r" (?:i|you|we|they|it|the|this|that|my|your|there)\b", re.IGNORECASE
)
_MONTHS_THAT_ARE_NAMES = {"april", "may", "june", "august", "march"}
_DATE_BEFORE = re.compile(
    r"(?:\b\d\d?(?:st|nd|rd|th)?|\b(?:in|since|until|last|next))[ -]\Z", re.IGNORECASE
)
_DATE_AFTER = re.compile(r",? \d")


class Context:
    """A Context is one word of a text, with a little of the text on either side.

    Attributes:
        word: The word, as it is written.
        before: The text that ends where the word begins.
        after: The text that begins where the word ends.
    """

    def __init__(self, text: str, start: int, end: int) -> None:
        self.word = text[start:end]
        self.before = text[max(0, start - _NEAR) : start]
        self.after = text[end : end + _NEAR]

    @property
    def opens_sentence(self) -> bool:
        """Say whether the word is the first of its sentence or its line."""
        return self.before.rstrip(" ")[-1:] in ("", ".", "!", "?", "\n")

    @property
    def is_subject(self) -> bool:
        """Say whether the word does or owns something, as in “Will has” and “Will's”."""
        return bool(_VERB_OR_POSSESSIVE.match(self.after))

    @property
    def has_title(self) -> bool:
        """Say whether the word follows a title, such as Mrs or Dr."""
        return bool(_TITLE.search(self.before))

    @property
    def is_announced(self) -> bool:
        """Say whether the word follows a title, a sign-off, or an introduction like “Dear”."""
        follows_sign_off = _SIGN_OFF.search(self.before)
        return self.has_title or bool(follows_sign_off or _INTRODUCTION.search(self.before))

    @property
    def is_given_as_a_name(self) -> bool:
        """Say whether the word follows a title or an introduction, or stands as a signature.

        This differs from `is_announced` in what counts as a signature. The word must end its line,
        so “Thanks, will do” has none, and a dash or a line of its own serves as a sign-off does.
        """
        if self.has_title or _INTRODUCTION.search(self.before):
            return True
        ends_line = not self.after.partition("\n")[0].strip(" .\r")
        is_set_apart = _SIGN_OFF.search(self.before) or _LINE_START_OR_DASH.search(self.before)
        return ends_line and bool(is_set_apart)

    @property
    def is_used_as_a_word(self) -> bool:
        """Say whether a name that is also a word, such as Will or Brown, is only the word here."""
        if self.is_given_as_a_name:
            return False
        word = self.word.lower()
        is_in_a_date = _DATE_BEFORE.search(self.before) or _DATE_AFTER.match(self.after)
        if word in _MONTHS_THAT_ARE_NAMES and is_in_a_date:
            return True
        is_among_capitals = self.word.isupper() and f"{self.before} {self.after}".isupper()
        if self.word.islower() or is_among_capitals:
            # Its letter case does not mark it as a name, so only acting as a subject can.
            previous_words = self.before.lower().split()
            follows_determiner = bool(previous_words) and previous_words[-1] in DETERMINERS
            return follows_determiner or not self.is_subject
        if word in ("will", "may"):
            return self.opens_sentence and bool(_SUBJECT_OF_A_QUESTION.match(self.after))
        return self.opens_sentence and word in FUNCTION_WORDS and not self.is_subject
