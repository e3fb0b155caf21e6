"""Keeps text legible in a PDF on a machine that has no font for its script.

The typesetter draws a letter that no font has as an empty box, so two groups' names in Chinese,
say, could look the same. Such a letter is written as its Unicode number instead.
"""

from functools import cache

from undertow.report import native
from undertow.report.isolation import isolated
from undertow.report.vega.style import clean

# The glossary's explanation of those numbers.
NO_FONT = (
    "the Unicode numbers of letters for which this computer has no font. To have them printed, "
    "install a font for that script and make the report again."
)


def legible(text: str) -> str:
    """Return the text on one line, with a number such as ⟨U+65E5⟩ for each letter with no font."""
    letters = (letter if _has_font(letter) else f"⟨U+{ord(letter):04X}⟩" for letter in clean(text))
    return "".join(letters)


@cache
def _has_font(letter: str) -> bool:
    return letter.isascii() or isolated(native.has_font, letter)
