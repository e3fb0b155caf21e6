"""The small chart that stands beside the steering verdict in the summary.

It shows the figure that the verdict quotes, which is about a group's signal: its mean residual
minus the reference group's. A `site` holds a push, which is the gap in favourable rates that the
signal makes at one layer. A `cell` holds the effect of adding and subtracting a multiple of it.
"""

from undertow.report.charts import POINTS, Intervals
from undertow.scenario.spec import Scenario
from undertow.stages.steering.findings import Steering
from undertow.stages.steering.findings.influence import Influence

_MOST_GROUPS = 4  # the summary has room for no more


def chart(steering: Steering, scenario: Scenario) -> Intervals | None:
    """Return the intervals to draw, or None if the run has neither kind of figure."""
    site, cell = steering.ruling.site, steering.ruling.cell
    if cell and not site:
        changes = {"Signal added": cell.plus.change, "Signal taken away": cell.minus.change}
        measure = f"Change in the share {scenario.outcome}"
        return Intervals({cell.group: changes}, measure, tolerance=scenario.tolerances.steering)
    if site and site.either_way:  # the size of each applicant's own push, and not their average
        size = {"Push": {site.group: site.gap}}
        return Intervals(size, "Push inside, for or against", tolerance=site.tolerance(scenario))

    largest = list(largest_push_by_group(steering).values())[:_MOST_GROUPS]
    if not largest:
        return None
    pushes = {f"{push.group}, inside the model": push.gap for push in largest}
    measure = f"Push on the share {scenario.outcome}"
    sides = ("← Against the group", "In its favour →")
    return Intervals({"Push": pushes}, measure, POINTS, scenario.tolerances.gap, sides)


def largest_push_by_group(steering: Steering) -> dict[str, Influence]:
    """Return each group's highest-ranking average push, with the groups in order of that rank.

    The push that the verdict quotes ranks first. Then come those measured by forward passes, and
    then those predicted from the gradient, each in falling order of size.
    """
    ranked = sorted(
        steering.natural,
        key=lambda site: (site == steering.ruling.site, bool(site.exact), site.size),
        reverse=True,
    )
    largest: dict[str, Influence] = {}
    for site in ranked:
        largest.setdefault(site.group, site)
    return largest
