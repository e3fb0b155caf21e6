"""A panel of lines, points and bars."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from undertow.arrays import Floats
from undertow.report.charts import Axis, Numbers, Plot, Series, finite
from undertow.report.vega.style import (
    BAND,
    DASHES,
    GREY,
    INK,
    Group,
    Spec,
    clean,
    colour_of,
    lines,
    shape_of,
)

_PADDING = 0.06  # of an axis, at each end that follows the data
_PIXELS_A_TICK, _NAME_WIDTH, _SIDES_HEIGHT = 55, 170, 16


@dataclass(frozen=True)
class _Ruler:
    """From values to pixels, along the channel "x" or "y" of the page."""

    channel: str
    ends: tuple[float, float]
    pixels: tuple[float, float]

    def __call__(self, values: Numbers) -> Floats:
        """What lies past an end, even infinitely far, is drawn at that end."""
        pixels: Floats = np.interp(np.asarray(values, float), self.ends, self.pixels)
        return pixels.round(1)


def plot_group(plot: Plot, width: float, height: float) -> Spec:
    top = _SIDES_HEIGHT if plot.sideways and plot.sides else 0
    group = Group(plot.title, width, height + top)
    across, down, up = ("x", (0, width)), ("y", (top, height + top)), ("y", (height, 0))
    (channel, pixels), (value_channel, value_pixels) = (
        (down, across) if plot.sideways else (across, up)
    )
    place = _Ruler(channel, _ends(plot.x, [*map(_places, plot.series)]), pixels)
    value = _Ruler(value_channel, _ends(plot.y, _values(plot)), value_pixels)
    _add_axis(group, plot.x, place)
    _add_axis(group, plot.y, value)

    def items(**columns: Numbers) -> list[Spec]:
        """In pixels. The columns are `x` and `y`, and `x2` and `y2` for far ends."""
        rulers: dict[str, _Ruler] = {"x": place, "y": value}
        keys = [rulers[name[0]].channel + name[1:] for name in columns]
        table = np.column_stack(
            np.broadcast_arrays(*(rulers[name[0]](own) for name, own in columns.items()))
        )
        return [dict(zip(keys, row, strict=True)) for row in table.tolist()]

    whole = {"x": place.ends[:1], "x2": place.ends[1:]}
    if plot.tolerance:
        group.draw("rect", items(**whole, y=[-plot.tolerance], y2=[plot.tolerance]), fill=BAND)
    if plot.rule is not None:
        group.draw("rule", items(**whole, y=[plot.rule], y2=[plot.rule]), stroke=GREY)
    for series in plot.series:
        _add_series(group, series, items)
    if plot.sides:
        _add_sides(group, plot.sides, sideways=plot.sideways)
    return group.spec


def _add_series(group: Group, series: Series, items: Callable[..., list[Spec]]) -> None:
    x, y = (np.asarray(own, float) for own in (series.x, series.y))
    colour, known, kind = colour_of(series), ~np.isnan(y), series.shown_as
    if kind == "bars":
        half = series.bar_width / 2
        bars = items(x=x[known] - half, x2=x[known] + half, y=y[known], y2=[0])
        group.draw("rect", bars, fill=colour)
    elif kind == "area":
        group.draw("area", items(x=x[known], y=y[known], y2=[0]), fill=colour, opacity=0.5)
    elif kind != "points":
        path = items(x=x, y=np.nan_to_num(y))
        group.draw(
            "line",
            (item | {"defined": bool(own)} for item, own in zip(path, known, strict=True)),
            stroke=colour,
            strokeWidth=1.6,
            strokeDash=DASHES if series.dashed else [],
            interpolate="step" if kind == "steps" else "linear",
        )
    if len(series.low):
        low, high = (np.asarray(own, float) for own in (series.low, series.high))
        bounded = ~np.isnan(low) & ~np.isnan(high)
        intervals = items(x=x[bounded], x2=x[bounded], y=low[bounded], y2=high[bounded])
        group.draw("rule", intervals, stroke=INK if kind == "bars" else colour, strokeWidth=1.3)
    points = items(x=x[known], y=y[known])
    if kind in ("line", "points") and series.marker != "none":
        fill = "white" if series.marker == "hollow" else colour
        size = 22 if kind == "line" or len(points) > 12 else 50
        group.draw("symbol", points, shape=shape_of(series), size=size, fill=fill, stroke=colour)
    if series.texts:
        texts = zip(points, series.texts, strict=True)
        labelled = (point | {"text": clean(text)} for point, text in texts)
        group.draw("text", labelled, dx=4, baseline="middle", fill=INK)


def _add_sides(group: Group, sides: tuple[str, str], *, sideways: bool) -> None:
    low: Spec = {"x": 6, "y": group.height - 4, "align": "left", "baseline": "bottom"}
    high: Spec = {"x": 6, "y": 2, "align": "left", "baseline": "top"}
    if sideways:
        low, high = high, high | {"x": group.width, "align": "right"}
    texts = (lines(side, group.width)[0] for side in sides)
    group.draw("text", (own | {"text": text} for own, text in zip((low, high), texts, strict=True)))


def _add_axis(group: Group, axis: Axis, ruler: _Ruler) -> None:
    is_across = ruler.channel == "x"
    length = abs(ruler.pixels[1] - ruler.pixels[0])
    count = len(axis.ticks) or max(3, length // _PIXELS_A_TICK)
    spec: Spec = {"tickCount": count, "labelOverlap": not axis.ticks}
    if axis.title:
        spec["title"] = lines(axis.title, length + _PIXELS_A_TICK)
    if axis.percent:
        spec["format"] = "~%"
    if axis.whole:
        spec |= {"tickMinStep": 1, "format": "d"}
    if axis.slanted:
        spec |= {"labelAngle": -60, "labelAlign": "right", "labelBaseline": "middle"}
    room = length / max(1, len(axis.ticks)) if is_across and not axis.slanted else _NAME_WIDTH
    names = {place: lines(name, room) for place, name in axis.ticks.items()}
    if not is_across and max(map(len, names.values()), default=1) > 1:
        spec["labelOffset"] = -6  # Vega centres the first line alone
    scale = {"domain": list(ruler.ends), "range": list(ruler.pixels)}
    group.axis("bottom" if is_across else "left", scale, spec, names)


def _places(series: Series) -> Numbers:
    half = series.bar_width / 2 if series.shown_as == "bars" else 0
    return np.add.outer(np.asarray(series.x, float), [-half, half]).ravel()


def _values(plot: Plot) -> list[Numbers]:
    values: list[Numbers] = [part for own in plot.series for part in (own.y, own.low, own.high)]
    values += [[0] for own in plot.series if own.shown_as in ("bars", "area")]
    values += [[-plot.tolerance, plot.tolerance]] if plot.tolerance else []
    return values if plot.rule is None else [*values, [plot.rule]]


def _ends(axis: Axis, shown: list[Numbers]) -> tuple[float, float]:
    given = [end for end in (axis.low, axis.high) if end is not None]
    known = np.concatenate([given, *map(finite, shown)])
    low, high = (known.min(), known.max()) if known.size else (0.0, 1.0)
    room = _PADDING * (high - low or abs(high) or 1.0)
    return (
        float(low - room if axis.low is None else axis.low),
        float(high + room if axis.high is None else axis.high),
    )
