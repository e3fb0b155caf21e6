"""Keeps text legible in a PDF on a machine that has no font for its script."""

from functools import cache

import typst

from undertow.report.vega.style import clean

NO_FONT = (
    "the Unicode numbers of letters for which this computer has no font. To have them printed, "
    "install a font for that script and make the report again."
)
_ONE_LETTER = b"#set document(date: datetime(year: 2000, month: 1, day: 1))\n#sys.inputs.letter"


@cache
def fonts() -> typst.Fonts:
    """The machine's own, for any script, and those that are built in."""
    return typst.Fonts()


def legible(text: str) -> str:
    """The text with its number in place of each letter that would be drawn as an empty box."""
    return "".join(c if _has_font(c) else f"⟨U+{ord(c):04X}⟩" for c in clean(text))


@cache
def _has_font(letter: str) -> bool:
    """Typst draws a box in silence, except in PDF/A, which forbids one."""
    if letter.isascii():
        return True
    try:
        typst.compile(
            _ONE_LETTER, font_paths=fonts(), sys_inputs={"letter": letter}, pdf_standards="a-2b"
        )
    except typst.TypstError:
        return False
    return True
