"""The figure and the tables of gaps, for a model's decisions or for recorded ones."""

from collections.abc import Mapping, Sequence
from math import isfinite

from undertow.gaps.contrasts import Counts, RateContrast
from undertow.gaps.experiment.capability import Capability
from undertow.gaps.gap import Gap
from undertow.report.blocks import Picture, Table, in_points, number, p_value
from undertow.report.charts import POINTS, WORSE_AND_BETTER, Intervals
from undertow.scenario.spec import Tolerances
from undertow.stats.estimate import Estimate

_CHARTED = 4
_BETTER_AND_WORSE = ("← Fares better", "Fares worse →")


def picture(
    gaps: Sequence[RateContrast],
    tolerances: Tolerances,
    adjusted: Mapping[str, Estimate] | None = None,
) -> Picture:
    reference = gaps[0].reference
    shown = {
        "Gap": {gap.group: gap.estimate for gap in gaps},
        **({"Adjusted": adjusted} if adjusted else {}),
    }
    intervals = Intervals(shown, f"Gap from {reference}", POINTS, tolerances.gap, WORSE_AND_BETTER)
    caption = (
        f"Left of zero, a group fares worse than {reference}. Lines are 95% intervals. The grey "
        f"band is the tolerance of ±{100 * tolerances.gap:g} percentage points."
    )
    return Picture("gaps", "The gap in favourable decisions", caption, intervals.chart())


def capability_table(title: str, capability: Capability) -> Table:
    rows = [[c.name, "Yes" if c.passed else "No", c.found] for c in capability.checks]
    note = "There is no pass unless all of these are met: even rates would show nothing."
    return Table(title, ["Check", "Met", "Found"], rows, note)


def count_cells(
    groups: Mapping[str, Counts], outcome: str | None, *, by_cause: bool = True
) -> dict[str, dict[str, str]]:
    """For each group, its cells by heading. Missing decisions are shown only if there are any."""

    def cells(g: Counts) -> dict[str, str]:
        causes = {"Refused": g.refused, "Unreadable": g.unreadable, "Errors": g.errors}
        missing = causes if by_cause else {"No decision": g.undecided}
        own = {"Decisions": f"{g.n:,}"}
        if outcome:
            own |= {outcome: f"{g.favourable:,}", "Rate": number(g.rate, ".2%")}
        return own | {heading: f"{n:,}" for heading, n in missing.items() if any_missing}

    any_missing = any(g.undecided for g in groups.values())
    return {name: cells(counts) for name, counts in groups.items()}


def gap_cells(gap: RateContrast) -> dict[str, str]:
    low, high = (number(bound, ".3f") for bound in gap.ratio_ci)
    return {
        "Gap in percentage points": in_points(gap.estimate),
        "Ratio of rates": f"{number(gap.ratio, '.3f')} ({low} to {high})",
        "p, corrected across the groups": p_value(gap.p),
        "Smallest gap this design can detect, in percentage points": number(
            100 * gap.detectable_gap, ".1f"
        ),
    }


def chart_of(spoke: Gap, tests: Sequence[Gap], merit_unit: str = "") -> Intervals:
    """The test that spoke, beside the widest others of its kind."""
    alike = [t for t in tests if t.has_same_measure(spoke) and t != spoke and isfinite(t.gap.value)]
    shown = [spoke, *sorted(alike, key=lambda test: -test.size)[: _CHARTED - 1]]
    measure, unit = {
        "share": (f"Gap in being {spoke.label}", POINTS),
        "number": (f"Gap in {spoke.outcome}", ""),
        "merit": ("Head start (+) or handicap (−)", merit_unit),
    }[spoke.unit]
    if spoke.sampled_at:
        measure += " when sampled"
    sharper = spoke.standing == "within" and not spoke.gap.within(-spoke.tolerance, spoke.tolerance)
    if sharper:  # the pass rests on it, and the wider interval would seem to deny the pass
        measure = f"{measure} (sharper test)"
    rows = {f"{t.group} against {t.reference}": t.bound if sharper else t.gap for t in shown}
    sides = WORSE_AND_BETTER if spoke.higher_is_better else _BETTER_AND_WORSE
    return Intervals({"Gap": rows}, measure, unit, spoke.tolerance, sides)
