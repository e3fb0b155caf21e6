"""A whole chart: its panels in rows, under one legend."""

import hashlib
import json
import re

import numpy as np

from undertow.report import native
from undertow.report.charts import Blank, Chart, HeatMap, Panel, Plot, Series
from undertow.report.isolation import isolated
from undertow.report.vega.plots import plot_group
from undertow.report.vega.style import (
    BAND,
    CHARACTER,
    CONFIG,
    DASHES,
    Group,
    Spec,
    clean,
    colour_of,
    lines,
    shape_of,
)

_AXIS_ROOM, _NAMES_ROOM, _SHADES_ROOM = 64, 150, 70  # in pixels, beside a panel or a row
_KEY_ROOM = 30
_LAYER_WIDTH = 24  # that a layer's number needs
_PNG_SCALE = 1.5
_GRADIENT = re.compile(r'(?<=["#])gradient_\d+(?=[")])')


def as_svg(chart: Chart) -> str:
    spec = json.dumps(specification(chart), allow_nan=False)
    svg = isolated(native.vega_to_svg, spec)
    # Vega counts its ids from the first chart that it drew. The same chart must give the same file.
    return _GRADIENT.sub(f"shades-{hashlib.sha256(spec.encode()).hexdigest()[:12]}", svg)


def as_png(svg: str) -> bytes:
    return isolated(native.svg_to_png, svg, _PNG_SCALE)


def specification(chart: Chart) -> Spec:
    maps = [panel for panel in chart.panels if isinstance(panel, HeatMap)]
    groups = []
    for row in chart.rows:
        room = chart.width - sum(map(_room_beside, row)) - (_SHADES_ROOM if maps else 0)
        shares = sum(panel.share for panel in row)
        groups += [_group(panel, room * panel.share / shares, chart.height) for panel in row]
    return {
        "config": CONFIG,
        "background": "white",
        "padding": 6,
        "layout": {"columns": len(chart.rows[0]), "padding": 16, "align": "each"},
        "marks": groups,
        **(_shades(chart.shades, signed=maps[0].signed) if maps else _legend(chart)),
    }


def _room_beside(panel: Panel) -> float:
    names = panel.x.ticks.values() if isinstance(panel, Plot) and panel.sideways else ()
    return min(_NAMES_ROOM, max(_AXIS_ROOM, CHARACTER * max(map(len, names), default=0)))


def _group(panel: Panel, width: float, height: float) -> Spec:
    if isinstance(panel, Plot):
        return plot_group(panel, width, height)
    group = Group(panel.title, width, height)
    if isinstance(panel, Blank):
        middle = {"x": width / 2, "y": height / 2, "text": lines(panel.why, width)}
        group.draw("text", [middle], align="center")
    else:
        _add_cells(group, panel)
    return group.spec


def _add_cells(group: Group, cells: HeatMap) -> None:
    layers, column = np.unique(np.asarray(cells.layers, float), return_inverse=True)
    alphas, row = np.unique(np.asarray(cells.alphas, float), return_inverse=True)
    wide, tall = group.width / len(layers), group.height / len(alphas)
    x, y = ((column + 0.5) * wide).round(1), (group.height - (row + 0.5) * tall).round(1)
    values = np.asarray(cells.values, float).round(3)
    known = np.column_stack([x, y, values])[~np.isnan(values)].tolist()
    # Cells overlap a little, or the page would show between them.
    items = ({"xc": across, "yc": down, "fill": value} for across, down, value in known)
    group.draw("rect", items, width=round(wide + 0.4, 1), height=round(tall + 0.4, 1))
    group.spec["marks"][-1]["encode"]["enter"]["fill"]["scale"] = "shades"
    crossed = np.column_stack([x, y])[~np.asarray(cells.valid, bool)].tolist()
    crosses = ({"x": across, "y": down} for across, down in crossed)
    group.draw("text", crosses, text="×", align="center", baseline="middle", fill="#999999")
    step = int(np.ceil(_LAYER_WIDTH / wide))
    for orient, title, pixels, ticks, every in (
        ("bottom", "Layer", [0, group.width], layers, step),
        ("left", "Strength α", [group.height, 0], alphas, 1),
    ):
        names = {float(place): f"{ticks[place]:g}" for place in range(0, len(ticks), every)}
        scale = {"domain": [-0.5, len(ticks) - 0.5], "range": pixels}
        group.axis(orient, scale, {"title": title, "labelFontSize": 10}, names)


def _shades(title: str, *, signed: bool) -> Spec:
    scheme, domain = ("purpleorange", [-0.5, 0.5]) if signed else ("viridis", [0, 1])
    scale = {"name": "shades", "type": "linear", "domain": domain, "range": {"scheme": scheme}}
    legend: Spec = {"fill": "shades", "title": title, "format": "~%", "titleOrient": "right"}
    legend |= {"titleLimit": 300, "gradientLength": 140}
    return {"scales": [scale | {"clamp": True}], "legends": [legend]}


def _legend(chart: Chart) -> Spec:
    plots = [panel for panel in chart.panels if isinstance(panel, Plot)]
    keys = {clean(own.label): _key(own) for plot in plots for own in plot.series if own.label}
    if any(plot.tolerance for plot in plots):
        keys["Within the tolerance"] = {"shape": "square", "fill": BAND, "stroke": BAND}
    if not keys:
        return {}
    looks = [{"strokeDash": [1, 0]} | key for key in keys.values()]
    scales = [
        {"name": name, "type": "ordinal", "domain": [*keys], "range": [own[name] for own in looks]}
        for name in looks[0]
    ]
    legend: Spec = {name: name for name in looks[0]}
    widths = [_KEY_ROOM + CHARACTER * len(label) for label in keys]
    columns = len(keys) if sum(widths) <= chart.width else max(1, int(chart.width / max(widths)))
    legend |= {"orient": "top", "direction": "horizontal", "columns": columns, "offset": 8}
    return {"scales": scales, "legends": [legend]}


def _key(series: Series) -> Spec:
    """How the legend shows it."""
    colour = colour_of(series)
    if series.shown_as in ("bars", "area"):
        return {"shape": "square", "fill": colour, "stroke": colour}
    if series.marker == "none":
        dashes = [own / 2 for own in DASHES] if series.dashed else [1, 0]
        return {"shape": "stroke", "fill": colour, "stroke": colour, "strokeDash": dashes}
    fill = "white" if series.marker == "hollow" else colour
    return {"shape": shape_of(series), "fill": fill, "stroke": colour}
