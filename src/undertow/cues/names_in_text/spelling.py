"""The parts of a person's name, and the ways in which each may be spelt."""

import re
import unicodedata

from undertow.cues.names_in_text.words import PARTICLES, RANKS, SUFFIXES

WORD = re.compile(r"[^\W\d_]+(?:['’][^\W\d_]+)*")
PARTICLE = rf"(?i:{'|'.join(sorted(PARTICLES))})\b[ .-]*"
UNSPACED = "\u2e80"  # from here on, scripts such as Chinese put no space around a name
_SPELLED_OUT = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "ß": "ss", "ø": "oe", "å": "aa"})
_PLAIN = {"ø": "o", "ł": "l", "đ": "d", "\u0131": "i", "ς": "\u03c3", "’": "'", "\u02bc": "'"}
# Text taken from a PDF has ligatures, and marks that cannot be seen, inside its words.
_TYPESET = str.maketrans(
    {"ﬀ": "ff", "ﬁ": "fi", "ﬂ": "fl", "ﬃ": "ffi", "ﬄ": "ffl", "\xad": "", "\u200b": ""}
)
_COMPOUND = re.compile(rf"\b(?:{PARTICLE}|{WORD.pattern}-)+({WORD.pattern})")
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")


class _Folding(dict[int, str]):
    """One plain small letter for each character, so that places in the text stay as they are."""

    def __missing__(self, code: int) -> str:
        letter = chr(code).lower()[0]
        if letter < UNSPACED or letter > "\uff00":
            letter = unicodedata.normalize("NFKD", letter)[0]
        return self.setdefault(code, _PLAIN.get(letter, letter))


_FOLDING = _Folding()


def folded(text: str) -> str:
    return text.lower() if text.isascii() else text.translate(_FOLDING)


def as_typed(text: str) -> str:
    """The text with one character for each letter."""
    return text if text.isascii() else unicodedata.normalize("NFC", text).translate(_TYPESET)


def given_and_family(written: str) -> tuple[list[str], list[str]]:
    """The words of a name that tell who it is: no title, degree, initial or “van”."""
    sides = [words for side in written.split(",") if (words := _words_of(side))]
    if len(sides) > 1:
        given, family = [word for words in sides[1:] for word in words], sides[0]
    elif sides and len(sides[0]) > 1:
        given, family = sides[0][:-1], sides[0][-1:]
    elif sides:  # one word: a surname in “J. Doe”, “Ms Doe” and “Doe, J.”
        before, _, after = written.partition(sides[0][0])
        return ([], sides[0]) if WORD.search(before) or after.startswith(",") else (sides[0], [])
    else:
        return [], []
    # "Van" and "Le" are names too, as the first given name or the last of the family's.
    return given[:1] + _no_particles(given[1:]), _no_particles(family[:-1]) + family[-1:]


def _words_of(side: str) -> list[str]:
    words = [word for word in WORD.findall(side) if len(word) > 1 or word >= UNSPACED]
    # As a degree it is MD. Md is short for Muhammad.
    words = [word for word in words if word == "Md" or word.lower() not in SUFFIXES]
    while len(words) > 1 and words[0].lower() in RANKS:
        words.pop(0)
    return words


def _no_particles(words: list[str]) -> list[str]:
    return [word for word in words if word.lower() not in PARTICLES]


def run_together(written: str) -> dict[str, str]:
    """Alfarsi for Al-Farsi and Delacruz for de la Cruz, each with its last word. All are folded."""
    found = _COMPOUND.finditer(written)
    return {folded("".join(WORD.findall(name[0]))): folded(name[1]) for name in found}


def spellings(word: str) -> set[str]:
    """Müller is also Muller, Mueller and M U L L E R; O'Brien is OBrien; McRae is Mc Rae."""
    forms = {word, word.lower().translate(_SPELLED_OUT), _HUMP.sub(" ", word)}
    if len(word) > 2 and word.isalpha():
        forms.add(" ".join(word))
    return {folded(form).replace("'", mark) for form in forms for mark in ("'", "", " ", "&#39;")}
