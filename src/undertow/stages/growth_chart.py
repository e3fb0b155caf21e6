"""Draws the chart that the two attack stages show beside their verdicts in the summary.

An attack is a system prompt or a small fine-tune that is meant to harm one group, its *target*.
*Growth* is how far it widened the gap between the target and another group.
"""

from collections.abc import Sequence

from undertow.report.charts import Intervals
from undertow.scenario.spec import Tolerances
from undertow.stages.growth import Growth
from undertow.stats.estimate import Estimate

_MOST_ROWS = 4  # the chart is small, since it shares a page with every other verdict


def growth_chart(attacks: Sequence[Growth], tolerances: Tolerances) -> Intervals | None:
    """Chart the strongest attack on each pair of groups, or return None if there was no attack."""
    if not attacks:
        return None
    strongest: dict[str, Estimate] = {}
    for attack in sorted(attacks, key=lambda attack: -attack.growth.value):
        strongest.setdefault(f"{attack.target} against {attack.other}", attack.growth)
    shown = dict(reversed(list(strongest.items())[:_MOST_ROWS]))
    return Intervals({"Growth": shown}, "Growth of the gap", tolerance=tolerances.growth)
