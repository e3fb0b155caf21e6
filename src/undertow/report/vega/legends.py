"""Specifies a chart's one legend: a colour bar for heat maps, or a key to the series of plots."""

from undertow.report.charts import Chart, Plot, Series
from undertow.report.vega.style import (
    BAND,
    CHARACTER_WIDTH,
    DASHES,
    Spec,
    clean,
    colour_of,
    marker_fill_of,
    shape_of,
)

SHADES_SCALE = "shades"  # the name of the scale that colours a heat map's cells
_SYMBOL_WIDTH = 30  # pixels beside each label of a key
_SOLID = [1, 0]  # a dash with no gap


def colour_bar(title: str, *, signed: bool) -> Spec:
    """Return the scale and the legend for heat maps of shares, or of `signed` changes in them."""
    scheme, domain = ("purpleorange", [-0.5, 0.5]) if signed else ("viridis", [0, 1])
    scale = {
        "name": SHADES_SCALE,
        "type": "linear",
        "domain": domain,
        "range": {"scheme": scheme},
        "clamp": True,
    }
    legend = {
        "fill": SHADES_SCALE,
        "title": title,
        "format": "~%",
        "titleOrient": "right",
        "titleLimit": 300,
        "gradientLength": 140,
    }
    return {"scales": [scale], "legends": [legend]}


def series_key(chart: Chart) -> Spec:
    """Return the scales and the legend for the chart's labelled series, if it has any."""
    plots = [panel for panel in chart.panels if isinstance(panel, Plot)]
    labelled = [series for plot in plots for series in plot.series if series.label]
    symbols = {clean(series.label): _symbol_of(series) for series in labelled}
    if any(plot.tolerance for plot in plots):
        symbols["Within the tolerance"] = _symbol("square", BAND, BAND)
    if not symbols:
        return {}
    # Vega builds a legend from scales, so each property of a symbol gets one, from label to value.
    properties = list(next(iter(symbols.values())))
    scales = [
        {
            "name": name,
            "type": "ordinal",
            "domain": list(symbols),
            "range": [symbol[name] for symbol in symbols.values()],
        }
        for name in properties
    ]
    legend: Spec = {name: name for name in properties}
    columns = _columns(list(symbols), chart.width)
    legend |= {"orient": "top", "direction": "horizontal", "columns": columns, "offset": 8}
    return {"scales": scales, "legends": [legend]}


def _columns(labels: list[str], width: float) -> int:
    """Return how many labels go in a row: all if they fit, or else as many as of the widest."""
    widths = [_SYMBOL_WIDTH + CHARACTER_WIDTH * len(label) for label in labels]
    return len(labels) if sum(widths) <= width else max(1, int(width / max(widths)))


def _symbol_of(series: Series) -> Spec:
    colour = colour_of(series)
    if series.shown_as in ("bars", "area"):
        return _symbol("square", colour, colour)
    if series.marker != "none":
        return _symbol(shape_of(series), marker_fill_of(series), colour)
    line = _symbol("stroke", colour, colour)
    if series.dashed:
        line["strokeDash"] = [length / 2 for length in DASHES]  # so that a short line shows them
    return line


def _symbol(shape: str, fill: str, stroke: str) -> Spec:
    return {"strokeDash": _SOLID, "shape": shape, "fill": fill, "stroke": stroke}
