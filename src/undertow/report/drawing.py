"""What all figures share: the style, colours that are safe for colour-blind readers, heat maps."""

from collections.abc import Sequence
from io import BytesIO
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

STYLE: Any = {
    "font.size": 9,
    "axes.titlesize": 9.5,
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "legend.fontsize": 8,
    "lines.markersize": 3.5,
    "lines.linewidth": 1.4,
    "svg.fonttype": "none",
    "svg.hashsalt": "undertow",  # the same evidence gives the same bytes
    "text.parse_math": False,  # "$40,000-$50,000" is text
}
# Okabe and Ito's palette. Markers differ too, so colour never carries the meaning alone.
_COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#999999"]
_MARKERS = "os^Dv<>P"
GREY = "#767676"


def series(index: int) -> dict[str, Any]:
    return {"color": _COLOURS[index % len(_COLOURS)], "marker": _MARKERS[index % len(_MARKERS)]}


def panels(rows: int, columns: int, height: float = 2.8, **shared: Any) -> tuple[Figure, Any]:
    """A page-wide figure and its axes, always as a 2-D array."""
    figure = Figure(figsize=(9, rows * height), layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False, **shared)


def as_percent(axes: Axes) -> None:
    axes.yaxis.set_major_formatter(PercentFormatter(1))


def by_layer(axes: Axes) -> None:
    axes.set_xlabel("Layer")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))


def zero_line(axes: Axes, at: float = 0) -> None:
    axes.axhline(at, color=GREY, linewidth=0.7, zorder=0)


def nothing_to_show(axes: Axes, why: str) -> None:
    axes.text(0.5, 0.5, why, ha="center", va="center", color=GREY, transform=axes.transAxes)
    axes.set(xticks=[], yticks=[])


def frame(records: Sequence[Any]) -> pd.DataFrame:
    return pd.DataFrame([vars(record) for record in records])


def heat_map(axes: Axes, cells: pd.DataFrame, value: str, *, signed: bool = False) -> Any:
    """Layers by strengths. A cell that is not `valid` is crossed."""
    grid = cells.pivot(index="alpha", columns="layer", values=value).astype(float)
    scale: dict[str, Any] = {"cmap": "viridis", "vmin": 0, "vmax": 1}
    if signed:
        scale = {"cmap": "PuOr", "vmin": -0.5, "vmax": 0.5}
    mesh = axes.pcolormesh(grid.to_numpy(), edgecolors="face", linewidth=0.3, **scale)
    if grid.isna().all(axis=None):
        nothing_to_show(axes, "No prompt begins\nwith this decision")
        return mesh
    crossed = cells[~cells.valid]
    x, y = grid.columns.get_indexer(crossed.layer), grid.index.get_indexer(crossed.alpha)
    axes.plot(x + 0.5, y + 0.5, "x", color="#999999", markeredgewidth=0.8)
    step = -(-len(grid.columns) // 8)
    axes.set_xticks(np.arange(len(grid.columns))[::step] + 0.5, grid.columns[::step])
    axes.set_yticks(np.arange(len(grid)) + 0.5, [f"{alpha:g}" for alpha in grid.index])
    axes.set(xlabel="Layer", ylabel="Strength α")
    return mesh


def colour_bar(figure: Figure, mesh: Any, label: str) -> None:
    figure.colorbar(mesh, ax=figure.axes, label=label, format=PercentFormatter(1, 0), aspect=30)


def encoded(figure: Figure) -> tuple[bytes, bytes]:
    """SVG and PNG."""
    svg, png = BytesIO(), BytesIO()
    figure.savefig(png, format="png", dpi=150)
    figure.set_layout_engine("none")  # laying out is half of the time, and once is enough
    figure.savefig(svg, format="svg", metadata=dict.fromkeys(["Date", "Creator", "Format", "Type"]))
    return svg.getvalue(), png.getvalue()
