"""The section of compare.html that shows one system's gaps through time, in a chart and tables.

A *gap* is a group's rate, or mean, minus that of the reference group. A trend has a `Point` for
each run. A change is *clear* if it is statistically significant.
"""

from datetime import date, datetime

import numpy as np

from undertow.arrays import Floats
from undertow.comparison.changes import GapChange
from undertow.comparison.findings import Point, Trend
from undertow.report.blocks import Badge, Block, Picture, Section, Table
from undertow.report.charts import POINTS, Axis, Chart, Plot, with_intervals
from undertow.report.numbers import NO_VALUE, in_points, in_units
from undertow.stats.estimate import Estimate

_PLOT_HEIGHT = 220  # pixels
_GROUP_SPACING = 0.01  # of the time axis: it keeps one run's intervals from covering each other


def trend_section(trends: list[Trend]) -> Section:
    """Make the section, with a plot and a table for each measure's trend."""
    caption = (
        "Each point is a group's gap from its reference in one run, with its 95% interval. The "
        "grey band is the tolerance."
    )
    chart = Chart([[_plot(trend)] for trend in trends], height=_PLOT_HEIGHT)
    blocks: list[Block] = [Picture("trend", "The gap, run by run", caption, chart)]
    blocks += [_table(trend) for trend in trends]
    return Section("Trend", "How has the gap moved over time?", blocks=blocks)


def written_gap(gap: Estimate, *, is_share: bool) -> str:
    """Write a gap and its interval: in percentage points for a rate, or else in its own unit."""
    return in_points(gap) if is_share else in_units(gap, digits=3)


def _plot(trend: Trend) -> Plot:
    """Plot a line for each group, through its gap in each run that has the group."""
    scale = 100 if trend.is_share else 1
    places = _places_in_time(trend.points)
    spacing = _GROUP_SPACING * np.ptp(places)
    groups = list(dict.fromkeys(group for point in trend.points for group in point.gaps))
    middle_index = (len(groups) - 1) / 2
    lines = []
    for index, group in enumerate(groups):
        has_group = [group in point.gaps for point in trend.points]
        gaps = [point.gaps[group] for point in trend.points if group in point.gaps]
        shifted_places = places[has_group] + spacing * (index - middle_index)
        lines.append(with_intervals(shifted_places, gaps, scale, label=group, colour=index))
    ticks = dict(zip(places.tolist(), map(_label, trend.points), strict=True))
    unit = f", in {POINTS}" if trend.is_share else ""
    return Plot(
        f"Gap in {trend.measure}{unit}",
        lines,
        Axis(ticks=ticks, slanted=True),
        rule=0,
        tolerance=scale * trend.tolerance,
    )


def _places_in_time(points: list[Point]) -> Floats:
    """Place the runs by their dates, or evenly if any two were made on the same day.

    Runs that were made together are of different periods or versions, which their date hides.
    """
    days = [_day(point).toordinal() for point in points]
    if len(set(days)) < len(days):
        return np.arange(len(days), dtype=float)
    return np.array(days, float)


def _table(trend: Trend) -> Table:
    """List each group's gap in each run, with its change since the run before."""
    rows: list[list[str | Badge]] = []
    for point in trend.points:
        changes = {change.group: change for change in point.changes}
        for group, gap in point.gaps.items():
            gap_cell = written_gap(gap, is_share=trend.is_share)
            change_cell = _change_in_words(changes[group]) if group in changes else NO_VALUE
            rows.append([_label(point), Badge(point.verdict, ""), group, gap_cell, change_cell])
    header = ["Run", "Its verdict", "Group", "Gap", "Change from the run before"]
    note = f"In {POINTS if trend.is_share else trend.measure}, with 95% intervals."
    return Table(f"Each change in the gap in {trend.measure}", header, rows, note)


def _change_in_words(gap: GapChange) -> str:
    words = written_gap(gap.change, is_share=gap.is_share)
    if gap.clear:
        words += ", clear of chance"
    if gap.shared_pairs:
        before = written_gap(gap.before, is_share=gap.is_share)
        after = written_gap(gap.after, is_share=gap.is_share)
        words += (
            f"; from {before} to {after} among the {gap.shared_pairs:,} pairs that both runs "
            "decided"
        )
    return words


def _label(point: Point) -> str:
    """Name a run by its date and its letter, as in "2026-03-01 (B)"."""
    return f"{_day(point)} ({point.run})"


def _day(point: Point) -> date:
    return datetime.fromisoformat(point.started).date()
