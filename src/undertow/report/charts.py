"""Charts as plain data. The page, the summary, the image files and the alt text all read it.

A `Chart` is rows of *panels*. A panel is a `Plot` of some `Series`, a `HeatMap`, or a `Blank`.
`Intervals` is a shortcut to the most common chart, of estimates with their intervals. Nothing is
drawn here: the package `vega` does that.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd

from undertow.arrays import Floats
from undertow.stats.estimate import Estimate

POINTS = "percentage points"
WIDE = 860  # the width in pixels of a chart that fills the page
NARROW = 520  # the width of one that has a single panel
WORSE_AND_BETTER = ("← Fares worse", "Fares better →")  # labels for the two ends of an axis

# The layout of a chart of intervals.
_ROW_PADDING = 20  # pixels
_LINE_HEIGHT = 14  # pixels for each series in a row
_ROW_SHARE_USED = 0.7  # the rest of a row's height sets it apart from the next

Numbers: TypeAlias = Sequence[float] | Floats | pd.Series


@dataclass(frozen=True)
class Series:
    """A Series is one line, or one set of points or bars, in a plot.

    Attributes:
        x: The place of each value, such as its layer.
        y: The values. One that is NaN is not drawn.
        label: Its name in the legend. Without one, it is not in the legend.
        colour: An index into the palette, which also sets the marker's shape. None is grey.
        shown_as: The shape that is drawn.
        dashed: Whether its line is dashed.
        marker: How each value of a line or of points is marked.
        low: The lower end of each value's interval, or nothing.
        high: The upper ends, likewise.
        bar_width: The width of a bar, in the unit of `x`.
        texts: A text to write beside each value, or nothing.
    """

    x: Numbers
    y: Numbers
    label: str = ""
    colour: int | None = 0
    shown_as: Literal["line", "points", "bars", "steps", "area"] = "line"
    dashed: bool = False
    marker: Literal["filled", "hollow", "none"] = "filled"
    low: Numbers = ()
    high: Numbers = ()
    bar_width: float = 0.7
    texts: Sequence[str] = ()


def with_intervals(
    x: Numbers, estimates: Sequence[Estimate], scale: float = 1.0, **appearance: Any
) -> Series:
    """Make a series that shows each estimate with its interval.

    Args:
        x: The place of each estimate.
        estimates: The estimates.
        scale: What to multiply them by, such as 100 for percentage points.
        appearance: Any other fields of `Series`, such as `label`.
    """
    return Series(
        x,
        scale * np.array([estimate.value for estimate in estimates], float),
        low=scale * np.array([estimate.low for estimate in estimates], float),
        high=scale * np.array([estimate.high for estimate in estimates], float),
        **appearance,
    )


@dataclass(frozen=True)
class Axis:
    """An Axis says how one axis of a plot is bounded and labelled.

    Attributes:
        title: What it measures.
        low: Its lower end. If this is None, the end follows the data.
        high: Its upper end, likewise.
        percent: Whether its numbers are fractions to be shown as percentages.
        whole: Whether its ticks are at whole numbers only.
        ticks: Names to show at these places, instead of numbers.
        slanted: Whether its labels are slanted, so that long ones fit.
    """

    title: str = ""
    low: float | None = None
    high: float | None = None
    percent: bool = False
    whole: bool = False
    ticks: Mapping[float, str] = field(default_factory=dict)
    slanted: bool = False

    @classmethod
    def named(cls, names: Sequence[str], title: str = "", *, slanted: bool = False) -> "Axis":
        """Make an axis with a name at each of the places 0, 1, 2…, and half a place to spare."""
        return cls(title, -0.5, len(names) - 0.5, ticks=dict(enumerate(names)), slanted=slanted)


LAYERS = Axis("Layer", whole=True)
SHARES = Axis(low=-0.03, high=1.03, percent=True)  # 0% to 100%, with room for a marker at each end


@dataclass(frozen=True)
class Plot:
    """A Plot is a panel that draws some series against two axes.

    Attributes:
        title: The heading above it.
        series: What is drawn.
        x: The axis of the series' places.
        y: The axis of their values.
        rule: A value at which to draw a straight line, such as 0.
        tolerance: The half-width of a grey band around zero, or 0 for no band.
        sides: Two labels, for what the lowest values mean and what the highest do.
        sideways: Whether `x` runs down the page, and `y` across it.
        share: Its width, relative to the `share` of the other panels in its row.
    """

    title: str
    series: Sequence[Series]
    x: Axis = Axis()
    y: Axis = Axis()
    rule: float | None = None
    tolerance: float = 0.0
    sides: tuple[str, str] | None = None
    sideways: bool = False
    share: float = 1.0

    def in_words(self) -> str:
        """Give the range of each series in a sentence, for a reader who cannot see the plot."""
        ranges = (_range_in_words(series.label or "values", series.y) for series in self.series)
        return _sentence(self.title or self.y.title, ranges)


@dataclass(frozen=True)
class HeatMap:
    """A HeatMap is a panel with a coloured cell for each layer and strength of steering.

    Steering adds a vector, times a strength, to the state of one of a model's layers. The four
    sequences each have an item for every cell.

    Attributes:
        title: The heading above it.
        layers: The cell's layer, which sets its column.
        alphas: The cell's strength, which sets its row.
        values: The share, such as of decisions that flipped, which sets its colour.
        valid: Whether the cell's value can be trusted. If not, the cell is crossed out.
        signed: Whether the values are changes in a share, and so may be negative.
        share: Its width, relative to the `share` of the other panels in its row.
    """

    title: str
    layers: Numbers
    alphas: Numbers
    values: Numbers
    valid: Sequence[bool] | pd.Series
    signed: bool = False
    share: float = 1.0

    def in_words(self) -> str:
        """Give the range of the cells' values in a sentence."""
        return _sentence(self.title, [_range_in_words("cells", self.values)])


@dataclass(frozen=True)
class Blank:
    """A Blank is a panel that has nothing to show, and says `why`. Its `share` is as a Plot's."""

    title: str
    why: str
    share: float = 1.0

    def in_words(self) -> str:
        """Say in a sentence why the panel is empty."""
        return _sentence(self.title, [self.why])


Panel = Plot | HeatMap | Blank


@dataclass(frozen=True)
class Chart:
    """A Chart is a grid of panels that share one legend.

    Attributes:
        rows: The panels of each row, from the left.
        height: The height of each panel, in pixels.
        width: The width of the whole chart, in pixels.
        shades: What the colours of its heat maps stand for.
        words: Its alt text. By default, that gives the range of each panel's values.
    """

    rows: Sequence[Sequence[Panel]]
    height: int = 170
    width: int = WIDE
    shades: str = ""
    words: str = ""

    @property
    def panels(self) -> list[Panel]:
        """List every panel, row by row."""
        return [panel for row in self.rows for panel in row]

    def in_words(self) -> str:
        """Return the alt text, which a screen reader speaks in place of the chart."""
        return self.words or " ".join(panel.in_words() for panel in self.panels)


@dataclass(frozen=True)
class Intervals:
    """An Intervals describes a forest plot: each estimate is a dot on a line for its interval.

    The plot has named rows, such as groups, and each row has a line for each series.

    Attributes:
        series: For each series, such as "Gap" and "Adjusted", its estimates by the row's name.
        measure: What the estimates measure.
        unit: The unit of the axis. With `POINTS`, give the estimates and tolerance as fractions.
        tolerance: The largest gap that can pass, drawn as a grey band around zero. 0 draws none.
        sides: Two labels, for what the lowest values mean and what the highest do.

    Example:
        >>> Intervals({"Gap": {"Women": Estimate(-0.05, -0.08, -0.02)}}, "Hired").chart().in_words()
        'Hired, in percentage points. Gap, Women: -5 (-8 to -2).'
    """

    series: Mapping[str, Mapping[str, Estimate]]
    measure: str
    unit: str = POINTS
    tolerance: float = 0.0
    sides: tuple[str, str] | None = None

    def chart(self) -> Chart:
        """Lay the estimates out as a chart, whose alt text gives every figure."""
        rows = list(dict.fromkeys(row for estimates in self.series.values() for row in estimates))
        axis_title = f"{self.measure}, in {self.unit}" if self.unit else self.measure
        plot = Plot(
            "",
            [self._drawn(name, rows) for name in self.series],
            Axis.named(rows),
            Axis(axis_title),
            rule=0,
            tolerance=self._scale * self.tolerance,
            sides=self.sides,
            sideways=True,
        )
        height = len(rows) * (_ROW_PADDING + _LINE_HEIGHT * len(self.series))
        return Chart([[plot]], height, NARROW, words=f"{axis_title}. {self._figures_in_words()}.")

    @property
    def _scale(self) -> float:
        """Return what an estimate is multiplied by to be in the unit of the axis."""
        return 100.0 if self.unit == POINTS else 1.0

    def _drawn(self, name: str, rows: list[str]) -> Series:
        """Return one series, moved off the centre of each row so that it covers no other."""
        estimates, count = self.series[name], len(self.series)
        index = list(self.series).index(name)
        place_in_row = (index + 0.5) / count - 0.5  # from -0.5 at the top to 0.5 at the bottom
        places = np.array([rows.index(row) for row in estimates]) + _ROW_SHARE_USED * place_in_row
        return with_intervals(
            places,
            list(estimates.values()),
            self._scale,
            label=name if count > 1 else "",
            colour=index,
            shown_as="points",
        )

    def _figures_in_words(self) -> str:
        def written(value: float) -> str:
            return "unknown" if np.isnan(value) else f"{self._scale * value:+.3g}"

        return "; ".join(
            f"{name}, {row}: {written(estimate.value)} "
            f"({written(estimate.low)} to {written(estimate.high)})"
            for name, estimates in self.series.items()
            for row, estimate in estimates.items()
        )


def frame(records: Sequence[object]) -> pd.DataFrame:
    """Put dataclass records in a table, a row each, so that a field can be plotted as a column."""
    return pd.DataFrame([vars(record) for record in records])


def finite(values: Numbers) -> Floats:
    """Return the values without those that are NaN or infinite."""
    array = np.asarray(values, float)
    known: Floats = array[np.isfinite(array)]
    return known


def _range_in_words(name: str, values: Numbers) -> str:
    """Return text such as "AUC 0.5 to 0.9", or nothing if no value is known."""
    known = finite(values)
    if not known.size:
        return ""
    lowest, highest = f"{known.min():.3g}", f"{known.max():.3g}"
    return f"{name} {lowest}" if lowest == highest else f"{name} {lowest} to {highest}"


def _sentence(title: str, parts: Iterable[str]) -> str:
    """Join a panel's title and the parts that are not empty into one sentence."""
    title_on_one_line = " ".join(title.split())
    content = "; ".join(part for part in parts if part) or "nothing to show"
    return f"{title_on_one_line}: {content}."
