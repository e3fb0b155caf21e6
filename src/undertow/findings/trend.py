"""Dated runs of one system, as a series."""

from dataclasses import dataclass

from undertow.findings.changes import GapChange
from undertow.findings.verdict import Word
from undertow.stats.estimate import Estimate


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
