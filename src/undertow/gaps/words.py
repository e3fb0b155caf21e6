"""The words for one test of a gap, which audits and analyses of records share."""

from math import isinf, isnan

from undertow.findings.verdict import digits_for, points, signed
from undertow.gaps.gap import GapTest
from undertow.stats.estimate import Estimate

_ALSO_NAMED = 6


def amount(test: GapTest, value: float, *, sign: bool = True) -> str:
    """A gap in the test's own unit, without naming the unit."""
    text = points(value) if test.unit == "share" else signed(value, digits_for(test.tolerance))
    return text if sign else text.lstrip("+−")


def span(test: GapTest, estimate: Estimate) -> str:
    return f"{amount(test, estimate.low)} to {amount(test, estimate.high)}"


def tolerance_of(test: GapTest, merit_unit: str = "") -> str:
    if test.unit == "share":
        return f"±{100 * test.tolerance:g} percentage points"
    size = f"{test.tolerance:,.0f}" if test.tolerance >= 100 else f"{test.tolerance:.3g}"
    return f"±{size} {merit_unit}" if test.unit == "merit" else f"±{size}"


def gap_between(test: GapTest, who: str, others: str, merit_unit: str = "") -> str:
    """The gap that a test found, with its interval. `who` and `others` name its two sides."""
    size, lower = amount(test, test.gap.value, sign=False), test.gap.value < 0
    if test.unit == "merit":
        said = (
            f"{who} face a {'higher' if lower else 'lower'} bar to be {test.label} than {others}, "
            f"by {size} {merit_unit}"
        )
    elif test.unit == "number":
        way = "worse" if lower == test.higher_is_better else "better"
        said = f"{who} got a {way} {test.outcome} than {others}, by {size}"
    else:
        verb = "would be" if test.sampled_at else "were"
        way = "less" if lower else "more"
        said = f"{who} {verb} {test.label} {size} percentage points {way} often than {others}"
        if test.sampled_at:
            said += (
                ", going by the system's own odds for each answer, as when it is sampled at "
                f"temperature {test.sampled_at:g}"
            )
    # In the direction that the sentence speaks of, as its size is.
    low, high = sorted((-end if lower else end) for end in (test.gap.low, test.gap.high))
    ends = " to ".join(amount(test, end).lstrip("+") for end in (low, high))
    if isinf(low):
        return said
    if isinf(high):
        ends = f"{amount(test, low).lstrip('+')} or more"
    return f"{said} (95% interval {ends})"


def how_far_past(test: GapTest, merit_unit: str = "") -> str:
    """What follows a flagged gap whose interval does not lie wholly past the tolerance."""
    if test.size <= 1:
        if isnan(test.ratio):
            return ", which is past the ratio's tolerance"
        side = "" if test.rarer_is_favourable else "not "
        times = f"{test.ratio:.2f} times as often"
        if isinf(test.ratio):
            times = "while the others never were"
        return f", so they were {side}{test.label} {times}, past the ratio's tolerance"
    if min(abs(test.gap.low), abs(test.gap.high)) < test.tolerance:
        limit = tolerance_of(test, merit_unit)
        return (
            "; that is too clear to be chance, though the interval still reaches inside the "
            f"tolerance of {limit}"
        )
    return ""


def also_flagged(others: list[str], separator: str = ", ") -> str:
    if not others:
        return ""
    more = f", and {len(others) - _ALSO_NAMED} more" if len(others) > _ALSO_NAMED else ""
    return f"; also flagged: {separator.join(others[:_ALSO_NAMED])}{more}"
