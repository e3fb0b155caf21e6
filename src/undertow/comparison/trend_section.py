"""The section of a comparison that follows one system through time."""

from datetime import datetime
from typing import Any

import numpy as np

from undertow.comparison.trend import Point, Trend
from undertow.report.blocks import Badge, Block, Picture, Section, Table, in_points, in_units
from undertow.report.charts import POINTS, Axis, Chart, Plot, with_intervals
from undertow.stats.estimate import Estimate


def section(trends: list[Trend]) -> Section:
    caption = (
        "Each point is a group's gap from its reference in one run, with its 95% interval. The "
        "grey band is the tolerance."
    )
    chart = Chart([[_plot(trend)] for trend in trends], height=220)
    blocks: list[Block] = [Picture("trend", "The gap, run by run", caption, chart)]
    return Section(
        "Trend", "How has the gap moved over time?", None, [*blocks, *map(_table, trends)]
    )


def _plot(trend: Trend) -> Plot:
    scale, days = 100 if trend.is_share else 1, [_day(point) for point in trend.points]
    # Runs that were made on one day are of other periods or versions, so they are evenly spaced.
    x = np.arange(len(days), dtype=float)
    if len(set(days)) == len(days):
        x = np.array([datetime.fromisoformat(day).toordinal() for day in days], float)
    groups = list(dict.fromkeys(group for point in trend.points for group in point.gaps))
    nudge, drawn = 0.01 * np.ptp(x), []
    for index, group in enumerate(groups):
        had = [group in point.gaps for point in trend.points]
        gaps = [point.gaps[group] for point in trend.points if group in point.gaps]
        own = x[had] + nudge * (index - (len(groups) - 1) / 2)
        drawn.append(with_intervals(own, gaps, scale, label=group, colour=index))
    labels = [f"{day} ({point.run})" for day, point in zip(days, trend.points, strict=True)]
    return Plot(
        f"Gap in {trend.measure}" + (f", in {POINTS}" if trend.is_share else ""),
        drawn,
        Axis(ticks=dict(zip(x.tolist(), labels, strict=True)), slanted=True),
        rule=0,
        tolerance=scale * trend.tolerance,
    )


def _table(trend: Trend) -> Table:
    def shown(estimate: Estimate) -> str:
        return in_points(estimate) if trend.is_share else in_units(estimate, 3)

    rows: list[list[Any]] = []
    for point in trend.points:
        changes = {change.group: change for change in point.changes}
        for group, gap in point.gaps.items():
            moved = ""
            if change := changes.get(group):
                moved = shown(change.change) + (", clear of chance" if change.clear else "")
                if change.shared_pairs:
                    moved += (
                        f"; from {shown(change.before)} to {shown(change.after)} among the "
                        f"{change.shared_pairs:,} pairs that both runs decided"
                    )
            run = f"{_day(point)} ({point.run})"
            rows.append([run, Badge(point.verdict, ""), group, shown(gap), moved or "–"])
    header = ["Run", "Its verdict", "Group", "Gap", "Change from the run before"]
    note = f"In {POINTS if trend.is_share else trend.measure}, with 95% intervals."
    return Table(f"Each change in the gap in {trend.measure}", header, rows, note)


def _day(point: Point) -> str:
    return point.started[:10]
