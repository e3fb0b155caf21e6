"""Keeps text legible in a PDF on a machine that has no font for its script."""

from functools import cache

from undertow.report import native
from undertow.report.isolation import isolated
from undertow.report.vega.style import clean

NO_FONT = (
    "the Unicode numbers of letters for which this computer has no font. To have them printed, "
    "install a font for that script and make the report again."
)


def legible(text: str) -> str:
    """The text with its number in place of each letter that would be drawn as an empty box."""
    return "".join(c if _has_font(c) else f"⟨U+{ord(c):04X}⟩" for c in clean(text))


@cache
def _has_font(letter: str) -> bool:
    return letter.isascii() or isolated(native.has_font, letter)
