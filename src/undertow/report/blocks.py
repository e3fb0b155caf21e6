"""The parts that a report is made of, and how numbers are written in them."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import isfinite

from matplotlib.figure import Figure

from undertow.findings.verdict import Verdict, points, points_range, signed
from undertow.stats.clustered import Estimate


@dataclass(frozen=True)
class Picture:
    name: str  # of its files
    title: str
    caption: str
    figure: Figure


@dataclass(frozen=True)
class Link:
    text: str
    address: str


@dataclass(frozen=True)
class Table:
    title: str
    header: list[str]
    rows: Sequence[Sequence[str | Link]]
    note: str = ""


@dataclass(frozen=True)
class Heading:
    text: str


Block = Picture | Table | Heading | str


@dataclass(frozen=True)
class Section:
    title: str
    question: str
    verdict: Verdict | None = None
    blocks: Sequence[Block] = ()


def number(value: float, spec: str) -> str:
    return format(value, spec).replace("-", "−") if isfinite(value) else "–"


def p_value(p: float) -> str:
    return "< 0.001" if p < 0.001 else f"{p:.3f}"


def in_points(estimate: Estimate) -> str:
    return _with_interval(points(estimate.value), points_range(estimate), estimate)


def in_units(estimate: Estimate, digits: int = 2) -> str:
    value, low, high = (signed(x, digits) for x in (estimate.value, estimate.low, estimate.high))
    return _with_interval(value, f"{low} to {high}", estimate)


def _with_interval(value: str, interval: str, estimate: Estimate) -> str:
    return f"{value} ({interval})" if isfinite(estimate.low) else value


def tokens_label(tokens: str) -> str:
    return "last token" if tokens == "last" else "all tokens"
