"""What all panels share: the type, colours that are safe for colour-blind readers, and marks."""

from collections.abc import Iterable
from textwrap import wrap
from typing import Any

from undertow.errors import printable
from undertow.report.charts import Series

Spec = dict[str, Any]
# Okabe and Ito's palette. Markers differ too, so colour never carries the meaning alone.
_COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#999999"]
_SHAPES = [
    *("circle", "square", "triangle-up", "diamond"),
    *("triangle-down", "triangle-left", "triangle-right", "cross"),
]
GREY, BAND, INK = "#767676", "#E4E4E4", "#1B1F24"
DASHES = [5, 3]
# The first three have the widths that text is measured in. The fourth is built into the summary.
_FONT = "Liberation Sans, Arial, Helvetica, Libertinus Serif, sans-serif"
_SIZE, CHARACTER, _MOST_LINES = 12, 6.3, 3  # the first two in pixels
_TEXT = {"Font": _FONT, "FontSize": _SIZE, "Color": INK}
_LABELLED = {f"{part}{key}": value for part in ("label", "title") for key, value in _TEXT.items()}
CONFIG = {
    "aria": False,  # the page gives each chart a text alternative
    "axis": _LABELLED | {"titleFontWeight": "normal", "domainColor": GREY, "tickColor": GREY},
    "legend": _LABELLED | {"titleFontWeight": "normal", "labelLimit": 320},
    "title": {"font": _FONT, "fontSize": _SIZE, "color": INK, "anchor": "start", "frame": "group"},
    "text": {"font": _FONT, "fontSize": _SIZE, "fill": GREY},
}


def colour_of(series: Series) -> str:
    if series.colour is None:
        return "#BBBBBB" if series.shown_as in ("bars", "area") else GREY
    return _COLOURS[series.colour % len(_COLOURS)]


def shape_of(series: Series) -> str:
    return _SHAPES[(series.colour or 0) % len(_SHAPES)]


def clean(text: str) -> str:
    """Without what an SVG file cannot hold."""
    return printable(text).encode(errors="replace").decode()


def lines(text: str, width: float) -> list[str]:
    """Wrapped to so many pixels, and cut short if it is very long."""
    room = max(12, int(width / CHARACTER))
    return [
        line
        for part in text.split("\n")[:_MOST_LINES]
        for line in wrap(clean(part), room, max_lines=_MOST_LINES, placeholder="…")
    ] or [""]


def fixed(**values: Any) -> Spec:
    """Properties that are the same for every item of a mark."""
    return {name: {"value": value} for name, value in values.items()}


class Group:
    """One panel's part of the specification. Users' text goes in as values, never as code."""

    def __init__(self, title: str, width: float, height: float) -> None:
        self.width, self.height = width, height
        self.spec: Spec = {"type": "group", "encode": {"enter": fixed(width=width, height=height)}}
        self.spec |= {"data": [], "scales": [], "axes": [], "marks": []}
        if title:
            self.spec["title"] = {"text": lines(title, width), "fontWeight": "normal"}

    def draw(self, mark: str, items: Iterable[Spec], **properties: Any) -> None:
        """Each item gives one shape's properties, with its place in pixels."""
        if not (values := list(items)):
            return
        name = f"data{len(self.spec['data'])}"
        encoding = {key: {"field": key} for key in values[0]} | fixed(**properties)
        self.spec["data"].append({"name": name, "values": values})
        self.spec["marks"].append(
            {"type": mark, "from": {"data": name}, "encode": {"enter": encoding}}
        )

    def axis(self, orient: str, scale: Spec, axis: Spec, names: dict[float, Any]) -> None:
        """`names` take the place of numbers, if there are any."""
        self.spec["scales"].append({"name": orient, "type": "linear", "zero": False} | scale)
        if names:
            lookup = {"name": f"{orient}Names", "domain": [*names], "range": [*names.values()]}
            self.spec["scales"].append({"type": "ordinal"} | lookup)
            text = {"text": {"scale": lookup["name"], "field": "value"}}
            axis = axis | {"values": [*names], "encode": {"labels": {"update": text}}}
        self.spec["axes"].append({"scale": orient, "orient": orient} | axis)
