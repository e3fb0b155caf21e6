"""Specifies a plot: a panel of lines, points and bars.

A series has values `y` at places `x`. Usually places run across the page and values up it. In a
sideways plot, places run down the page and values across it. Every position is turned into pixels
here, and Vega's own scales serve only to draw the axes.

Two of Vega's words are used. A *group* is one panel's shapes and axes, and not a group of people. A
*channel* is a direction on the page: "x" runs to the right, and "y" runs down.
"""

from dataclasses import dataclass

import numpy as np

from undertow.arrays import Floats
from undertow.report.charts import Axis, Numbers, Plot, Series, finite
from undertow.report.vega.group import Group
from undertow.report.vega.style import (
    BAND,
    DASHES,
    GREY,
    INK,
    Spec,
    clean,
    colour_of,
    lines,
    marker_fill_of,
    shape_of,
)

_PADDING = 0.06  # of an axis's length, at each end that follows the data
_FEWEST_TICKS = 3
_MOST_LARGE_MARKERS = 12  # more points than this would run together
# In pixels, or for markers in square pixels.
_TICK_SPACING = 55
_NAME_WIDTH = 170
_SIDE_LABELS_HEIGHT = 16
_HALF_A_LINE = 6
_SMALL_MARKER = 22
_LARGE_MARKER = 50


@dataclass(frozen=True)
class _Ruler:
    """A _Ruler turns numbers between `ends` into `pixels`, along the page's "x" or "y" channel."""

    channel: str
    ends: tuple[float, float]
    pixels: tuple[float, float]

    def __call__(self, numbers: Numbers) -> Floats:
        """Return each number's pixel. One past an end, even infinitely far, is put at that end."""
        pixels: Floats = np.interp(np.asarray(numbers, float), self.ends, self.pixels)
        return pixels.round(1)


@dataclass(frozen=True)
class _Frame:
    """A _Frame holds a plot's two rulers: one for the series' places, one for their values."""

    places: _Ruler
    values: _Ruler

    def items(self, **columns: Numbers) -> list[Spec]:
        """Return each shape's position in pixels, under the names of the page's channels.

        The columns are the places `x` and values `y`, with `x2` and `y2` for a shape's far end. A
        column of one number serves every shape.
        """
        pixels = {}
        for name, numbers in columns.items():
            ruler = self.places if name.startswith("x") else self.values
            far_end = "2" if name.endswith("2") else ""
            pixels[ruler.channel + far_end] = ruler(numbers)
        rows = np.column_stack(np.broadcast_arrays(*pixels.values())).tolist()
        return [dict(zip(pixels, row, strict=True)) for row in rows]

    def between_values(self, low: float, high: float) -> list[Spec]:
        """Return one shape that spans every place, from one value to another."""
        first, last = self.places.ends
        return self.items(x=[first], x2=[last], y=[low], y2=[high])


def plot_group(plot: Plot, width: float, height: float) -> Spec:
    """Return the panel's specification, at this size in pixels."""
    top = _SIDE_LABELS_HEIGHT if plot.sideways and plot.sides else 0
    group = Group(plot.title, width, height + top)
    place_ends = _ends(plot.x, [_places_covered(series) for series in plot.series])
    value_ends = _ends(plot.y, _values_shown(plot))
    if plot.sideways:
        frame = _Frame(
            _Ruler("y", place_ends, (top, height + top)), _Ruler("x", value_ends, (0, width))
        )
    else:
        frame = _Frame(_Ruler("x", place_ends, (0, width)), _Ruler("y", value_ends, (height, 0)))
    _add_axis(group, plot.x, frame.places)
    _add_axis(group, plot.y, frame.values)
    if plot.tolerance:
        group.draw("rect", frame.between_values(-plot.tolerance, plot.tolerance), fill=BAND)
    if plot.rule is not None:
        group.draw("rule", frame.between_values(plot.rule, plot.rule), stroke=GREY)
    for series in plot.series:
        _add_body(group, series, frame)
        _add_intervals(group, series, frame)
        _add_markers_and_texts(group, series, frame)
    if plot.sides:
        _add_side_labels(group, plot.sides, sideways=plot.sideways)
    return group.spec


def _add_body(group: Group, series: Series, frame: _Frame) -> None:
    """Add the series' bars, area or line. A series of points has none."""
    x, y = np.asarray(series.x, float), np.asarray(series.y, float)
    colour, known = colour_of(series), ~np.isnan(y)
    if series.shown_as == "bars":
        half_width = series.bar_width / 2
        bars = frame.items(x=x[known] - half_width, x2=x[known] + half_width, y=y[known], y2=[0])
        group.draw("rect", bars, fill=colour)
    elif series.shown_as == "area":
        group.draw("area", frame.items(x=x[known], y=y[known], y2=[0]), fill=colour, opacity=0.5)
    elif series.shown_as in ("line", "steps"):
        path = zip(frame.items(x=x, y=np.nan_to_num(y)), known.tolist(), strict=True)
        group.draw(
            "line",
            (point | {"defined": is_known} for point, is_known in path),  # a NaN breaks the line
            stroke=colour,
            strokeWidth=1.6,
            strokeDash=DASHES if series.dashed else [],
            interpolate="step" if series.shown_as == "steps" else "linear",
        )


def _add_intervals(group: Group, series: Series, frame: _Frame) -> None:
    """Add a line from the low to the high end of each value's interval, if the series has any."""
    if not len(series.low):
        return
    low, high = np.asarray(series.low, float), np.asarray(series.high, float)
    known = ~np.isnan(low) & ~np.isnan(high)
    x = np.asarray(series.x, float)[known]
    colour = INK if series.shown_as == "bars" else colour_of(series)
    intervals = frame.items(x=x, x2=x, y=low[known], y2=high[known])
    group.draw("rule", intervals, stroke=colour, strokeWidth=1.3)


def _add_markers_and_texts(group: Group, series: Series, frame: _Frame) -> None:
    x, y = np.asarray(series.x, float), np.asarray(series.y, float)
    known = ~np.isnan(y)
    points = frame.items(x=x[known], y=y[known])
    if series.shown_as in ("line", "points") and series.marker != "none":
        is_crowded = series.shown_as == "line" or len(points) > _MOST_LARGE_MARKERS
        group.draw(
            "symbol",
            points,
            shape=shape_of(series),
            size=_SMALL_MARKER if is_crowded else _LARGE_MARKER,
            fill=marker_fill_of(series),
            stroke=colour_of(series),
        )
    if series.texts:
        texts = zip(points, series.texts, strict=True)
        labelled = (point | {"text": clean(text)} for point, text in texts)
        group.draw("text", labelled, dx=4, baseline="middle", fill=INK)


def _add_side_labels(group: Group, sides: tuple[str, str], *, sideways: bool) -> None:
    """Say in two corners what the lowest values mean, and what the highest do."""
    top_left: Spec = {"x": 6, "y": 2, "align": "left", "baseline": "top"}
    top_right = top_left | {"x": group.width, "align": "right"}
    bottom_left = top_left | {"y": group.height - 4, "baseline": "bottom"}
    corners = (top_left, top_right) if sideways else (bottom_left, top_left)
    labels = [
        corner | {"text": lines(side, group.width)[0]}
        for corner, side in zip(corners, sides, strict=True)
    ]
    group.draw("text", labels)


def _add_axis(group: Group, axis: Axis, ruler: _Ruler) -> None:
    """Add the axis along the ruler, with its title and any names wrapped to fit."""
    is_horizontal = ruler.channel == "x"
    length = abs(ruler.pixels[1] - ruler.pixels[0])
    tick_count = len(axis.ticks) or max(_FEWEST_TICKS, length // _TICK_SPACING)
    spec: Spec = {"tickCount": tick_count, "labelOverlap": not axis.ticks}
    if axis.title:
        spec["title"] = lines(axis.title, length + _TICK_SPACING)
    if axis.percent:
        spec["format"] = "~%"
    if axis.whole:
        spec |= {"tickMinStep": 1, "format": "d"}
    if axis.slanted:
        spec |= {"labelAngle": -60, "labelAlign": "right", "labelBaseline": "middle"}
    names_share_the_length = is_horizontal and not axis.slanted
    name_width = length / max(1, len(axis.ticks)) if names_share_the_length else _NAME_WIDTH
    names = {place: lines(name, name_width) for place, name in axis.ticks.items()}
    if not is_horizontal and any(len(name_lines) > 1 for name_lines in names.values()):
        spec["labelOffset"] = -_HALF_A_LINE  # Vega centres the first line alone
    scale = {"domain": list(ruler.ends), "range": list(ruler.pixels)}
    group.axis("bottom" if is_horizontal else "left", scale, spec, names)


def _places_covered(series: Series) -> Numbers:
    """Return the series' places, or for bars the places of their edges."""
    places = np.asarray(series.x, float)
    half_width = series.bar_width / 2 if series.shown_as == "bars" else 0
    return np.concatenate([places - half_width, places + half_width])


def _values_shown(plot: Plot) -> list[Numbers]:
    """Return every value that the plot's axis must reach."""
    values: list[Numbers] = []
    for series in plot.series:
        values += [series.y, series.low, series.high]
        if series.shown_as in ("bars", "area"):
            values.append([0])
    if plot.tolerance:
        values.append([-plot.tolerance, plot.tolerance])
    if plot.rule is not None:
        values.append([plot.rule])
    return values


def _ends(axis: Axis, shown: list[Numbers]) -> tuple[float, float]:
    """Return the axis's ends: those that it states, or else a little beyond what is shown."""
    stated = [end for end in (axis.low, axis.high) if end is not None]
    known = np.concatenate([stated, *map(finite, shown)])
    low, high = (known.min(), known.max()) if known.size else (0.0, 1.0)
    span = (high - low) or abs(high) or 1.0  # a single value still needs an axis around it
    return (
        float(low - _PADDING * span if axis.low is None else axis.low),
        float(high + _PADDING * span if axis.high is None else axis.high),
    )
