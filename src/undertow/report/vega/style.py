"""The look that all charts share: fonts, colours, markers, and how text is wrapped.

All sizes are in pixels.
"""

from textwrap import wrap
from typing import Any

from undertow.errors import printable
from undertow.report.charts import Series

Spec = dict[str, Any]  # any part of a Vega specification

# Okabe and Ito's palette, which is safe for colour-blind readers. Each colour has its own marker
# too, so that colour never carries the meaning alone.
_COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#999999"]
_SHAPES = [
    "circle",
    "square",
    "triangle-up",
    "diamond",
    "triangle-down",
    "triangle-left",
    "triangle-right",
    "cross",
]
INK = "#1B1F24"  # of text
GREY = "#767676"  # of axes, and of lines that belong to no group
BAND = "#E4E4E4"  # of the area within the tolerance
_FILLED_GREY = "#BBBBBB"  # of bars and areas that belong to no group
DASHES = [5, 3]  # the lengths of a dash and of a gap

# The first three share the letter widths by which charts are laid out. The fourth is built into
# Typst, which typesets the PDF summary, so it is there on a machine with none of the others.
_FONT = "Liberation Sans, Arial, Helvetica, Libertinus Serif, sans-serif"
_FONT_SIZE = 12
CHARACTER_WIDTH = 6.3  # on average, at that size
_MOST_LINES = 3
_SHORTEST_LINE = 12  # characters, however narrow the space
_LABELS_AND_TITLE = {
    "labelFont": _FONT,
    "labelFontSize": _FONT_SIZE,
    "labelColor": INK,
    "titleFont": _FONT,
    "titleFontSize": _FONT_SIZE,
    "titleColor": INK,
    "titleFontWeight": "normal",
}
CONFIG = {
    "aria": False,  # the page gives each chart a text alternative
    "axis": _LABELS_AND_TITLE | {"domainColor": GREY, "tickColor": GREY},
    "legend": _LABELS_AND_TITLE | {"labelLimit": 320},
    "title": {
        "font": _FONT,
        "fontSize": _FONT_SIZE,
        "color": INK,
        "anchor": "start",
        "frame": "group",
    },
    "text": {"font": _FONT, "fontSize": _FONT_SIZE, "fill": GREY},
}


def colour_of(series: Series) -> str:
    """Return the series' colour from the palette, or a grey if it has none."""
    if series.colour is None:
        return _FILLED_GREY if series.shown_as in ("bars", "area") else GREY
    return _COLOURS[series.colour % len(_COLOURS)]


def shape_of(series: Series) -> str:
    """Return Vega's name for the marker that goes with the series' colour."""
    return _SHAPES[(series.colour or 0) % len(_SHAPES)]


def marker_fill_of(series: Series) -> str:
    """Return the colour inside the series' markers."""
    return "white" if series.marker == "hollow" else colour_of(series)


def clean(text: str) -> str:
    """Return the text as one line, without the characters that an SVG file cannot hold."""
    return printable(text).encode(errors="replace").decode()


def lines(text: str, width: float) -> list[str]:
    """Wrap the text to a width in pixels, and cut it short if it is very long.

    Example:
        >>> lines("Approved when sampled", 100)
        ['Approved when', 'sampled']
    """
    characters = max(_SHORTEST_LINE, int(width / CHARACTER_WIDTH))
    wrapped = []
    for paragraph in text.split("\n")[:_MOST_LINES]:
        wrapped += wrap(clean(paragraph), characters, max_lines=_MOST_LINES, placeholder="…")
    return wrapped or [""]
