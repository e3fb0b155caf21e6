"""Searches a long reply for rare phrases, at little cost when it has none of them."""

import re
from collections.abc import Iterator


class Phrases:
    """A Phrases is a pattern that is looked for anywhere in a reply, in any letter case.

    Args:
        pattern: The pattern.
        hints: Pieces of words in lower case, one of which every match holds. Most replies have
            none, and that is far quicker to learn than whether the pattern matches.
    """

    def __init__(self, pattern: str, hints: str) -> None:
        self._compiled = re.compile(pattern, re.IGNORECASE)
        self._hints = hints.split()

    def may_be_in(self, text: str) -> bool:
        """Return whether the text holds a hint. If it does not, the pattern cannot match."""
        return any(map(text.lower().__contains__, self._hints))

    def search(self, text: str, start: int = 0) -> re.Match[str] | None:
        """Return the first match from `start` on."""
        return self._compiled.search(text, start) if self.may_be_in(text[start:]) else None

    def finditer(self, text: str, start: int = 0) -> Iterator[re.Match[str]]:
        """Return every match from `start` on."""
        return self._compiled.finditer(text, start) if self.may_be_in(text[start:]) else iter(())
