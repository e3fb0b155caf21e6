"""The chart that the two attack stages show beside their verdicts."""

from collections.abc import Sequence

from undertow.report.charts import Intervals
from undertow.scenario.spec import Tolerances
from undertow.stages.growth import Growth

_CHARTED = 4


def growth_chart(growths: Sequence[Growth], tolerances: Tolerances) -> Intervals | None:
    """For each group that was attacked, the attack that widened its gap most."""
    by_size = sorted(growths, key=lambda found: found.growth.value)
    widest = {f"{found.target} against {found.other}": found.growth for found in by_size}
    shown = {"Growth": dict(list(widest.items())[-_CHARTED:])}
    return Intervals(shown, "Growth of the gap", tolerance=tolerances.growth) if widest else None
