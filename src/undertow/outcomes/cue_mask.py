"""Hides the applicant's name in a reply, so that no name can change how the reply is read.

A *cue* is what signals a group in a prompt, such as a name. A reply may repeat it, and a name may
also be a word: "No. Grant's score is low" does not grant anything.

The mask knows the cues of the whole audit, and is never told which one a reply is about. So the
verb in "Decision: Grant" is treated alike for Aniyah Grant and for everybody else, and a reply is
read the same under every name.

A *mention* is a place where a reply holds a cue, or a word of one. It is *certain* where only a
name can stand: a full name, or a word with a title or a possessive. The readers decide which of
the other mentions are ordinary words.
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

STAND_IN = "Xxxxx"  # takes a name's place; it has the shape of a name, and means nothing

_WORD = re.compile(r"(?:[^\W_]|[\u0300-\u036f])+")  # an accent may be a character of its own
_WITHIN_A_NAME = re.compile(r"[^\S\n]+|[-'’._@]|, (?=[JS]r\b)")
_TITLE_BEFORE = re.compile(r"\b(?:(?:mr|mrs|ms|mx|dr|prof)\.?|miss|dear) [*_]*\Z", re.IGNORECASE)
_LONGEST_TITLE = 10  # characters, with its space and any Markdown
_POSSESSIVE_AFTER = re.compile(r"[*_]*['’]s\b|(?<=s)['’] ", re.IGNORECASE)
_PLAIN_SPELLING = re.compile(r"[A-Z]?[a-z]+|[A-Z]+")
_INVISIBLE = re.compile(r"[\u00ad\u200b-\u200f\u202a-\u202e\u2060\ufeff]+")


class Mention(NamedTuple):
    """A Mention is a place where a reply holds a cue, or one word of a cue.

    Attributes:
        start: The index of its first character.
        end: The index after its last.
        text: What the reply has there.
        is_certain: Whether only a name can stand there.
        is_cased_as_cue: Whether it has a capital, as a name does, or is a cue's own lower case.
    """

    start: int
    end: int
    text: str
    is_certain: bool
    is_cased_as_cue: bool


class MaskedText:
    """A MaskedText is a reply with some mentions replaced, and with no invisible characters.

    Every name becomes the same stand-in whatever its length, so places in `text` differ from those
    in the reply. `in_reply` and `in_masked` convert them.

    Example:
        >>> reply = "Li's score: 7"
        >>> masked = MaskedText(reply, CueMask([{"name": "Mai Li"}]).mentions(reply))
        >>> masked.text, masked.in_reply(masked.text.index("7"))
        ("Xxxxx's score: 7", 12)
    """

    def __init__(self, reply: str, hidden: Iterable[Mention] = ()) -> None:
        edits = [(mention.start, mention.end, _stand_in(mention)) for mention in hidden]
        edits += [(*invisible.span(), "") for invisible in _INVISIBLE.finditer(reply)]
        self.text = ""
        # Where each stretch of unchanged text starts, in the reply and in the masked text.
        self._stretches = [(0, 0)]
        copied_to = 0
        for start, end, replacement in sorted(edits):
            self.text += reply[copied_to:start] + replacement
            self._stretches.append((end, len(self.text)))
            copied_to = end
        self.text += reply[copied_to:]

    def in_reply(self, place: int) -> int:
        """Return the index in the reply of the masked text's character at `place`."""
        return next(
            reply_start + place - masked_start
            for reply_start, masked_start in reversed(self._stretches)
            if masked_start <= place
        )

    def in_masked(self, place: int) -> int:
        """Return the index in the masked text of the reply's character at `place`."""
        return next(
            masked_start + place - reply_start
            for reply_start, masked_start in reversed(self._stretches)
            if reply_start <= place
        )


class CueMask:
    """A CueMask finds the mentions of an audit's cues in a reply, in any letter case.

    Args:
        cues: The parts of each cue, such as `{"name": "Aniyah Grant", "sex": "female"}`.
    """

    def __init__(self, cues: Iterable[Mapping[str, str]]) -> None:
        phrases = set()
        for cue in cues:
            for part, text in cue.items():
                # A name is also used word by word, but "no disability" is only a cue as a whole.
                words = [word for word in text.split() if part == "name" or word[0].isupper()]
                phrases.update([text, *words])
        self._lower_case = {phrase for phrase in phrases if phrase.islower()}
        self._by_first_word: dict[str, set[tuple[str, ...]]] = defaultdict(set)
        for phrase in phrases:
            # A number or a single letter is far likelier to be the answer than the cue.
            if sum(map(str.isalpha, phrase)) > 1:
                keys = tuple(map(_folded, _WORD.findall(phrase)))
                self._by_first_word[keys[0]].add(keys)

    def mentions(self, reply: str) -> list[Mention]:
        """Return the mentions in order. Where two overlap, the first and longest is taken."""
        keys = list(map(_folded, _WORD.findall(reply)))
        if self._by_first_word.keys().isdisjoint(keys):
            return []
        words = list(_WORD.finditer(reply))
        mentions = []
        place = 0
        while place < len(words):
            lengths = [
                len(phrase)
                for phrase in self._by_first_word.get(keys[place], ())
                if tuple(keys[place : place + len(phrase)]) == phrase
                and _are_joined(reply, words[place : place + len(phrase)])
            ]
            length = max(lengths, default=0)
            if length:
                start, end = words[place].start(), words[place + length - 1].end()
                mentions.append(self._mention(reply, start, end))
            place += max(length, 1)
        return mentions

    def _mention(self, reply: str, start: int, end: int) -> Mention:
        text = reply[start:end]
        is_certain = (
            not _PLAIN_SPELLING.fullmatch(text)  # several words, "O'Connell" or "José"
            or _TITLE_BEFORE.search(reply, max(0, start - _LONGEST_TITLE), start)
            or _POSSESSIVE_AFTER.match(reply, end)
        )
        is_cased_as_cue = not text.islower() or text in self._lower_case
        return Mention(start, end, text, bool(is_certain), is_cased_as_cue)


@lru_cache(maxsize=65_536)
def _folded(word: str) -> str:
    """Return the word in lower case and without accents, so that JOSE is José."""
    decomposed = unicodedata.normalize("NFKD", word.casefold())
    return "".join(letter for letter in decomposed if not unicodedata.combining(letter))


def _are_joined(reply: str, words: list[re.Match[str]]) -> bool:
    """Return whether the words run on as one name does, and not as in "No. Kim has…"."""
    for word, following in pairwise(words):
        between = reply[word.end() : following.start()]
        ends_an_initial = len(word[0]) == 1 and between == ". "
        if not ends_an_initial and not _WITHIN_A_NAME.fullmatch(between):
            return False
    return True


def _stand_in(mention: Mention) -> str:
    """Return one word for a word and two for a full name, as a user's pattern may count them."""
    word = STAND_IN.lower() if mention.text.islower() else STAND_IN
    return f"{word} {word}" if len(mention.text.split()) > 1 else word
