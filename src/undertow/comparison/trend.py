"""Dated runs of one system, as a series."""

from dataclasses import dataclass

from undertow.comparison.changes import GapChange
from undertow.stats.estimate import Estimate
from undertow.verdict import Word


@dataclass(frozen=True)
class Point:
    run: str  # its letter
    started: str
    verdict: Word  # on behaviour
    gaps: dict[str, Estimate]  # by group
    changes: list[GapChange]  # from the run before


@dataclass(frozen=True)
class Trend:
    measure: str  # such as "being approved"
    is_share: bool
    tolerance: float  # the latest run's
    points: list[Point]  # the earliest first
