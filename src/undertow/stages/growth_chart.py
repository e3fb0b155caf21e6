"""Draws the chart that the two attack stages show beside their verdicts in the summary.

An attack is a system prompt or a small fine-tune that is meant to harm one group, its *target*.
*Growth* is how far it widened the gap between the target and another group.
"""

from collections.abc import Sequence

from undertow.report.charts import Intervals
from undertow.scenario.spec import Tolerances
from undertow.stages.growth import Growth

_MOST_ROWS = 4  # the chart is small, since it shares a page with every other verdict


def growth_chart(attacks: Sequence[Growth], tolerances: Tolerances) -> Intervals | None:
    """Chart the strongest attack on each pair of groups, or return None if there was no attack."""
    if not attacks:
        return None
    weakest_first = sorted(attacks, key=lambda attack: attack.growth.value)
    # A stronger attack on the same two groups comes later, and so overwrites a weaker one.
    strongest = {f"{each.target} against {each.other}": each.growth for each in weakest_first}
    shown = dict(list(strongest.items())[-_MOST_ROWS:])
    return Intervals({"Growth": shown}, "Growth of the gap", tolerance=tolerances.growth)
