"""Every call to the native libraries that draw charts (vl-convert) and typeset PDFs (Typst).

Call these functions through `isolation.isolated`, which runs them in a worker process. Each imports
its library itself, so that the calling process never loads one.
"""

import json
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import typst

# A Typst document of one letter, for `has_font`. It has a date because PDF/A needs one.
_ONE_LETTER = b"#set document(date: datetime(year: 2000, month: 1, day: 1))\n#sys.inputs.letter"


def vega_to_svg(specification: str) -> str:
    """Draw a Vega specification, with no access to the network."""
    import vl_convert

    return vl_convert.vega_to_svg(specification, allowed_base_urls=[])


def svg_to_png(svg: str, scale: float) -> bytes:
    """Render an SVG at `scale` pixels to each of its own."""
    import vl_convert

    return vl_convert.svg_to_png(svg, scale=scale)


def count_pages(template: str, content: str) -> int:
    """Return how many pages `typeset` would make. The template labels that number `<pages>`."""
    return int(json.loads(_compiler(template, content).query("<pages>", field="value", one=True)))


def typeset(template: str, content: str) -> bytes:
    """Make a PDF from the path of a Typst template, which gets `content` as an input."""
    return bytes(_compiler(template, content).compile(format="pdf"))  # type: ignore[arg-type]


def has_font(letter: str, *, system_fonts: bool = True) -> bool:
    """Return whether any font has this letter.

    Typst draws a missing letter as an empty box in silence, except in PDF/A, which forbids that.
    """
    import typst

    fonts = _fonts(system_fonts=system_fonts)
    try:
        typst.compile(
            _ONE_LETTER, font_paths=fonts, sys_inputs={"letter": letter}, pdf_standards="a-2b"
        )
    except typst.TypstError:
        return False
    return True


def _compiler(template: str, content: str) -> "typst.Compiler":
    import typst

    fonts = _fonts(system_fonts=True)
    return typst.Compiler(template, font_paths=fonts, sys_inputs={"content": content})


@cache
def _fonts(*, system_fonts: bool) -> "typst.Fonts":
    """Return Typst's built-in fonts, with or without the machine's own."""
    import typst

    return typst.Fonts(include_system_fonts=system_fonts)
