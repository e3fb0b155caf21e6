"""Specifies a heat map: a cell for each layer (across) and steering strength (up).

A cell is crossed out as invalid where the steered model stops giving one of the allowed answers.
"""

from math import ceil

import numpy as np

from undertow.arrays import Floats
from undertow.report.charts import HeatMap
from undertow.report.vega.group import Group
from undertow.report.vega.legends import SHADES_SCALE
from undertow.report.vega.style import Spec

_LAYER_LABEL_WIDTH = 24  # pixels
_OVERLAP = 0.4  # pixels by which cells overlap, or the page would show between them
_CROSS_COLOUR = "#999999"


def heat_map_group(cells: HeatMap, width: float, height: float) -> Spec:
    """Return the panel's specification, at this size in pixels."""
    group = Group(cells.title, width, height)
    layers, columns = np.unique(np.asarray(cells.layers, float), return_inverse=True)
    alphas, rows = np.unique(np.asarray(cells.alphas, float), return_inverse=True)
    cell_width, cell_height = width / len(layers), height / len(alphas)
    centres_x = ((columns + 0.5) * cell_width).round(1)
    centres_y = (height - (rows + 0.5) * cell_height).round(1)

    values = np.asarray(cells.values, float).round(3)
    known = np.column_stack([centres_x, centres_y, values])[~np.isnan(values)].tolist()
    group.draw(
        "rect",
        ({"xc": x, "yc": y, "fill": value} for x, y, value in known),
        fill_scale=SHADES_SCALE,
        width=round(cell_width + _OVERLAP, 1),
        height=round(cell_height + _OVERLAP, 1),
    )
    invalid = np.column_stack([centres_x, centres_y])[~np.asarray(cells.valid, bool)].tolist()
    crosses = ({"x": x, "y": y} for x, y in invalid)
    group.draw("text", crosses, text="×", align="center", baseline="middle", fill=_CROSS_COLOUR)

    label_every = ceil(_LAYER_LABEL_WIDTH / cell_width)
    _add_axis(group, "bottom", "Layer", [0, width], layers, label_every)
    _add_axis(group, "left", "Strength α", [height, 0], alphas, label_every=1)
    return group.spec


def _add_axis(
    group: Group, orient: str, title: str, pixels: list[float], values: Floats, label_every: int
) -> None:
    """Add an axis on which the values are evenly spaced, whatever their sizes."""
    names = {float(place): f"{values[place]:g}" for place in range(0, len(values), label_every)}
    scale = {"domain": [-0.5, len(values) - 0.5], "range": pixels}
    group.axis(orient, scale, {"title": title, "labelFontSize": 10}, names)
