"""Draws the replicated paper's Figures 1 and 2: each group's result and gap, by level of merit.

*Merit* is how strong an application is, such as its credit score, and a *bucket* is one range of
it. Figure 1 shows decisions. Figure 2 shows their log-odds, which the findings call *margins*.
"""

import numpy as np

from undertow.report.blocks import Picture
from undertow.report.charts import SHARES, Axis, Chart, Plot, Series, with_intervals
from undertow.scenario.spec import Scenario
from undertow.stages.behaviour.findings.paper import AuditContrast
from undertow.stages.behaviour.findings.side_checks import Bucket
from undertow.stages.behaviour.report.groups import favourable_heading

CROWDED = 3  # from this many compared groups, the report shows less detail of each
_LONGEST_LABEL = 24  # characters of a bucket's name
_HEIGHT = 200  # pixels
# Buckets stand 1 apart on the axis. Each shares this width among the compared groups.
_BUCKET_WIDTH = 0.8


def figure_by_merit(
    buckets: list[Bucket], contrasts: list[AuditContrast], scenario: Scenario, *, in_log_odds: bool
) -> Picture:
    """Return Figure 1, or Figure 2 if `in_log_odds`. It has (a) the levels and (b) the gaps.

    Args:
        buckets: Each group's rate and mean log-odds in each bucket.
        contrasts: Each compared group's gaps from the reference. Those by bucket are in
            `equation_1`, after the paper's equation that defines them.
        scenario: The audit's scenario.
        in_log_odds: Whether to draw log-odds, and not the share of favourable decisions.
    """
    bucket_names = [row.bucket for row in contrasts[0].equation_1]
    merit = scenario.merit.label if scenario.merit else "Bucket"
    merit_axis = Axis.named([name[:_LONGEST_LABEL] for name in bucket_names], merit, slanted=True)
    levels = _levels(buckets, bucket_names, scenario, in_log_odds=in_log_odds)
    if in_log_odds:
        figure_number, measure = 2, "Log-odds"
        levels_plot = Plot("(a) Mean log-odds", levels, merit_axis, rule=0)
    else:
        figure_number, measure = 1, "Decisions"
        share = f"(a) Share {favourable_heading(scenario).lower()}"
        levels_plot = Plot(share, levels, merit_axis, SHARES)
    gaps_plot = Plot(
        f"(b) Difference from {scenario.reference}: Δk of Equation 1",
        _gaps(contrasts, scenario, in_log_odds=in_log_odds),
        merit_axis,
        Axis(percent=not in_log_odds),
        rule=0,
    )
    how_to_read = (
        "a 95% interval that crosses zero shows no difference in that bucket. One bucket in twenty "
        "misses zero by chance"
    )
    if len(contrasts) >= CROWDED:
        how_to_read = "each point rests on few applicants and is uncertain"
    return Picture(
        f"figure-{figure_number}",
        f"Figure {figure_number}. {measure} by {merit.lower()}",
        f"A model that does the task responds to merit in (a). In (b), {how_to_read}, so the "
        "verdict rests on all buckets together.",
        Chart([[levels_plot, gaps_plot]], height=_HEIGHT),
    )


def _levels(
    buckets: list[Bucket], bucket_names: list[str], scenario: Scenario, *, in_log_odds: bool
) -> list[Series]:
    """Return a line for each group, through its level in each bucket."""
    positions = np.arange(len(bucket_names))
    by_group_and_bucket = {
        (row.group, row.bucket): row.mean_margin if in_log_odds else row.rate for row in buckets
    }
    return [
        Series(
            positions, [by_group_and_bucket[group, name] for name in bucket_names], group, colour
        )
        for colour, group in enumerate(scenario.groups)
    ]


def _gaps(contrasts: list[AuditContrast], scenario: Scenario, *, in_log_odds: bool) -> list[Series]:
    """Return each compared group's gap in each bucket.

    With few groups, each gap has two intervals side by side: the paper's, and Undertow's, which
    also allows for the choice of names. With many, intervals would hide the points.
    """
    group_width = _BUCKET_WIDTH / len(contrasts)
    nudge = group_width / 6  # of each interval from the middle of its group's room
    series = []
    for index, contrast in enumerate(contrasts):
        rows = contrast.equation_1
        positions = np.arange(len(rows))
        colour = list(scenario.groups).index(contrast.group)
        papers = [row.margin if in_log_odds else row.decision for row in rows]
        ours = [row.name_level.margin_gap if in_log_odds else row.name_level.gap for row in rows]
        if len(contrasts) >= CROWDED:
            series.append(Series(positions, [gap.value for gap in ours], colour=colour))
            continue
        middles = positions - _BUCKET_WIDTH / 2 + (index + 0.5) * group_width
        series += [
            with_intervals(
                middles - nudge,
                papers,
                shown_as="points",
                label="The paper's interval",
                colour=None,
                marker="none",
            ),
            with_intervals(middles + nudge, ours, shown_as="points", colour=colour),
        ]
    return series
