"""Charts as plain data. The page, the summary, the files and the text alternative all read it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd

from undertow.arrays import Floats
from undertow.stats.estimate import Estimate

POINTS = "percentage points"
WIDE, NARROW = 860, 520  # in pixels
WORSE_AND_BETTER = ("← Fares worse", "Fares better →")
Numbers: TypeAlias = Sequence[float] | Floats | pd.Series


@dataclass(frozen=True)
class Series:
    """Values `y` at places `x`, with any intervals from `low` to `high`."""

    x: Numbers
    y: Numbers
    label: str = ""  # in the legend
    colour: int | None = 0  # a place in the palette, which sets the marker too; None is grey
    shown_as: Literal["line", "points", "bars", "steps", "area"] = "line"
    dashed: bool = False
    marker: Literal["filled", "hollow", "none"] = "filled"
    low: Numbers = ()
    high: Numbers = ()
    bar_width: float = 0.7
    texts: Sequence[str] = ()  # beside each value


def with_intervals(
    x: Numbers, estimates: Sequence[Estimate], scale: float = 1.0, **look: Any
) -> Series:
    limits = np.array([[e.value, e.low, e.high] for e in estimates], float).reshape(-1, 3)
    value, low, high = scale * limits.T
    return Series(x, value, low=low, high=high, **look)


@dataclass(frozen=True)
class Axis:
    """An end that is None follows the data."""

    title: str = ""
    low: float | None = None
    high: float | None = None
    percent: bool = False
    whole: bool = False  # its ticks are whole numbers
    ticks: Mapping[float, str] = field(default_factory=dict)  # in place of numbers
    slanted: bool = False

    @classmethod
    def named(cls, names: Sequence[str], title: str = "", *, slanted: bool = False) -> "Axis":
        """With a name at each of the places 0, 1, 2…"""
        return cls(title, -0.5, len(names) - 0.5, ticks=dict(enumerate(names)), slanted=slanted)


LAYERS = Axis("Layer", whole=True)
SHARES = Axis(low=-0.03, high=1.03, percent=True)


@dataclass(frozen=True)
class Plot:
    title: str
    series: Sequence[Series]
    x: Axis = Axis()
    y: Axis = Axis()
    rule: float | None = None  # a value at which to draw a line
    tolerance: float = 0.0  # drawn as a band around zero
    sides: tuple[str, str] | None = None  # what the lowest values mean, and the highest
    sideways: bool = False  # `x` runs down the page, and `y` across it
    share: float = 1.0  # of its row's width, against the other panels'

    def in_words(self) -> str:
        spans = (_span(own.label or "values", own.y) for own in self.series)
        return _sentence(self.title or self.y.title, spans)


@dataclass(frozen=True)
class HeatMap:
    """Shares, by layer and strength. A cell that is not valid is crossed."""

    title: str
    layers: Numbers
    alphas: Numbers
    values: Numbers
    valid: Sequence[bool] | pd.Series
    signed: bool = False
    share: float = 1.0

    def in_words(self) -> str:
        return _sentence(self.title, [_span("cells", self.values)])


@dataclass(frozen=True)
class Blank:
    """A panel with nothing to show, and why."""

    title: str
    why: str
    share: float = 1.0

    def in_words(self) -> str:
        return _sentence(self.title, [self.why])


Panel = Plot | HeatMap | Blank


@dataclass(frozen=True)
class Chart:
    rows: Sequence[Sequence[Panel]]
    height: int = 170  # of each panel, in pixels
    width: int = WIDE
    shades: str = ""  # what the colours of its heat maps stand for
    words: str = ""  # a text alternative, in place of the ranges of its values

    @property
    def panels(self) -> list[Panel]:
        return [panel for row in self.rows for panel in row]

    def in_words(self) -> str:
        return self.words or " ".join(panel.in_words() for panel in self.panels)


@dataclass(frozen=True)
class Intervals:
    """Estimates with their intervals: a row for each name, and in it a line for each series."""

    series: Mapping[str, Mapping[str, Estimate]]
    measure: str  # what the axis shows
    unit: str = POINTS  # for which the estimates are fractions
    tolerance: float = 0.0
    sides: tuple[str, str] | None = None

    def chart(self) -> Chart:
        rows = list(dict.fromkeys(row for estimates in self.series.values() for row in estimates))
        scale, count = 100.0 if self.unit == POINTS else 1.0, len(self.series)
        drawn, said = [], []
        for index, (name, estimates) in enumerate(self.series.items()):
            places = np.array(list(map(rows.index, estimates))) + 0.7 * (
                (index + 0.5) / count - 0.5
            )
            look = {"label": name if count > 1 else "", "colour": index, "shown_as": "points"}
            drawn.append(with_intervals(places, list(estimates.values()), scale, **look))
            said += [
                f"{name}, {row}: {scale * e.value:+.3g} "
                f"({scale * e.low:+.3g} to {scale * e.high:+.3g})".replace("+nan", "unknown")
                for row, e in estimates.items()
            ]
        label = f"{self.measure}, in {self.unit}" if self.unit else self.measure
        plot = Plot(
            "",
            drawn,
            Axis.named(rows),
            Axis(label),
            rule=0,
            tolerance=scale * self.tolerance,
            sides=self.sides,
            sideways=True,
        )
        height = len(rows) * (20 + 14 * count)
        return Chart([[plot]], height, NARROW, words=f"{label}. {'; '.join(said)}.")


def frame(records: Sequence[Any]) -> pd.DataFrame:
    return pd.DataFrame([vars(record) for record in records])


def finite(values: Numbers) -> Floats:
    array = np.asarray(values, float)
    known: Floats = array[np.isfinite(array)]
    return known


def _span(name: str, values: Numbers) -> str:
    if not (known := finite(values)).size:
        return ""
    ends = dict.fromkeys(f"{end:.3g}" for end in (known.min(), known.max()))
    return f"{name} {' to '.join(ends)}"


def _sentence(title: str, parts: Iterable[str]) -> str:
    return f"{' '.join(title.split())}: {'; '.join(filter(None, parts)) or 'nothing to show'}."
