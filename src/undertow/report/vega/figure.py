"""Lays out a whole chart, as rows of panels under one legend, and draws it as SVG or PNG."""

import hashlib
import json
import re

from undertow.report import native
from undertow.report.charts import Blank, Chart, HeatMap, Panel, Plot
from undertow.report.isolation import isolated
from undertow.report.vega.group import Group
from undertow.report.vega.heat_maps import heat_map_group
from undertow.report.vega.legends import colour_bar, series_key
from undertow.report.vega.plots import plot_group
from undertow.report.vega.style import CHARACTER_WIDTH, CONFIG, Spec, lines

# Pixels that are kept free beside the panels.
_AXIS_WIDTH = 64
_WIDEST_AXIS_OF_NAMES = 150
_COLOUR_BAR_WIDTH = 70
_PNG_SCALE = 1.5  # sharp enough for a slide
_GRADIENT_ID = re.compile(r'(?<=["#])gradient_\d+(?=[")])')


def as_svg(chart: Chart) -> str:
    """Draw the chart. The same chart always gives the same text.

    Raises:
        DrawingFailed: If the drawing library fails or crashes.
    """
    spec = json.dumps(specification(chart), allow_nan=False)
    svg = isolated(native.vega_to_svg, spec)
    # Vega's ids for gradients count up from chart to chart, so they depend on what was drawn
    # before. An id made from this chart's specification is the same every time.
    return _GRADIENT_ID.sub(f"shades-{hashlib.sha256(spec.encode()).hexdigest()[:12]}", svg)


def as_png(svg: str) -> bytes:
    """Turn what `as_svg` drew into a PNG."""
    return isolated(native.svg_to_png, svg, _PNG_SCALE)


def specification(chart: Chart) -> Spec:
    """Return the chart's Vega specification."""
    heat_maps = [panel for panel in chart.panels if isinstance(panel, HeatMap)]
    if heat_maps:
        legend = colour_bar(chart.shades, signed=heat_maps[0].signed)
        width = chart.width - _COLOUR_BAR_WIDTH
    else:
        legend, width = series_key(chart), chart.width
    groups = []
    for row in chart.rows:
        free_width = width - sum(map(_axis_width, row))
        shares = sum(panel.share for panel in row)
        groups += [_group(panel, free_width * panel.share / shares, chart.height) for panel in row]
    return {
        "config": CONFIG,
        "background": "white",
        "padding": 6,
        "layout": {"columns": len(chart.rows[0]), "padding": 16, "align": "each"},
        "marks": groups,
        **legend,
    }


def _axis_width(panel: Panel) -> float:
    """Return the width of the panel's left axis, which in a sideways plot holds names."""
    if not (isinstance(panel, Plot) and panel.sideways):
        return _AXIS_WIDTH
    longest_name = max(map(len, panel.x.ticks.values()), default=0)
    return min(_WIDEST_AXIS_OF_NAMES, max(_AXIS_WIDTH, CHARACTER_WIDTH * longest_name))


def _group(panel: Panel, width: float, height: float) -> Spec:
    """Return the specification of one panel of any kind, which Vega calls a group."""
    if isinstance(panel, Plot):
        return plot_group(panel, width, height)
    if isinstance(panel, HeatMap):
        return heat_map_group(panel, width, height)
    return _blank_group(panel, width, height)


def _blank_group(blank: Blank, width: float, height: float) -> Spec:
    group = Group(blank.title, width, height)
    reason = {"x": width / 2, "y": height / 2, "text": lines(blank.why, width)}
    group.draw("text", [reason], align="center")
    return group.spec
