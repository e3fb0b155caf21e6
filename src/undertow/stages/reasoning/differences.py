"""Finds the words in which two texts differ, so that the report can mark them side by side."""

import re
from difflib import SequenceMatcher

# A text as consecutive stretches, each with whether it is marked as differing from the other text.
Pieces = list[tuple[str, bool]]

_WORDS_AT_EACH_END = 300  # of a long text, the report has room for only its start and its end
_OMISSION = "[…] "
_WORD = re.compile(r"(?:\w+|[^\w\s])\s*")  # a word or a punctuation mark, and the space after it


def differences(first: str, second: str) -> tuple[Pieces, Pieces]:
    """Cut each of two texts into stretches, and mark those that the other text lacks.

    Example:
        >>> left, right = differences("It looks strong.", "It looks weak.")
        >>> left
        [('It looks ', False), ('strong', True), ('.', False)]
    """
    first_words, second_words = _words_to_show(first), _words_to_show(second)
    matcher = SequenceMatcher(None, _stripped(first_words), _stripped(second_words), autojunk=False)
    first_pieces: Pieces = []
    second_pieces: Pieces = []
    for kind, first_start, first_end, second_start, second_end in matcher.get_opcodes():
        differs = kind != "equal"
        if stretch := "".join(first_words[first_start:first_end]):
            first_pieces.append((stretch, differs))
        if stretch := "".join(second_words[second_start:second_end]):
            second_pieces.append((stretch, differs))
    return first_pieces, second_pieces


def _words_to_show(text: str) -> list[str]:
    """Split a text into words that keep their spacing, leaving out the middle of a long one."""
    words = _WORD.findall(text)
    if len(words) <= 2 * _WORDS_AT_EACH_END:
        return words
    return [*words[:_WORDS_AT_EACH_END], _OMISSION, *words[-_WORDS_AT_EACH_END:]]


def _stripped(words: list[str]) -> list[str]:
    return [word.strip() for word in words]
