"""How each group fared, in the words that the terminal, the page and the summary share."""

from dataclasses import dataclass
from math import isfinite

from undertow.gaps.contrasts import Contrast, Counts
from undertow.result import Analysis, Result
from undertow.stats.estimate import Estimate
from undertow.verdict import digits_for, points, signed

_MORE_EXACT = "which is a more exact measure: quote that figure"
_RESTS_ON = {
    "decision": "who got a decision at all",
    "sampling": f"the system's own odds, {_MORE_EXACT}",
    "bar": f"how strong each applicant had to be, {_MORE_EXACT}",
    "segment": "one segment, which the totals can hide",
}


@dataclass(frozen=True)
class GroupFigures:
    group: str
    fared: str  # such as "41 of 96 approved (42.7%)"
    impact_ratio: str  # this and the next are empty where there is none
    gap: str
    is_reference: bool
    distance: float  # from its reference, by which a long list is cut short


def group_figures(result: Result | Analysis) -> list[GroupFigures]:
    if result.behaviour is None:
        return []
    outcomes = result.behaviour.outcomes
    first = next(iter(outcomes.values()))
    references = {gap.reference for gap in first.contrasts}
    listed = []
    for group, counts in result.behaviour.groups.items():
        fared = _audited(result, group) if isinstance(result, Result) else _recorded(result, group)
        if counts.undecided:
            fared += f", and {counts.undecided:,} with no decision"
        ratio = f"{counts.impact_ratio:.3f}" if isfinite(counts.impact_ratio) else ""
        if ratio and len(outcomes) > 1 and first.options:
            ratio = f"{first.options[0]}: {ratio}"
        said, sizes = [], []
        for name, outcome in outcomes.items():
            gap = next((g for g in outcome.contrasts if g.group == group and g.cut <= 1), None)
            if gap is None or not isfinite(gap.gap):
                continue
            digits = None if gap.cut else digits_for(outcome.tolerance)
            what = f"{outcome.options[0] if gap.cut else name}: " if len(outcomes) > 1 else ""
            said.append(what + _gap(_as_in_the_verdict(result, name, gap), digits))
            sizes.append(abs(gap.gap) / outcome.tolerance if outcome.tolerance else abs(gap.gap))
            if (adjusted := gap.adjusted) and isfinite(adjusted.value):
                said.append(f"adjusted gap: {_gap(adjusted, digits)}")
        gaps, distance = "; ".join(said), max(sizes, default=0.0)
        listed.append(GroupFigures(group, fared, ratio, gaps, group in references, distance))
    return listed


def _as_in_the_verdict(result: Result | Analysis, outcome: str, gap: Contrast) -> Estimate:
    """A price may be flagged among those who were accepted. Its gap is then given only so."""
    test = result.behaviour.ruling.test if isinstance(result, Result) else None
    asked = ("average", outcome, gap.cut, gap.group, gap.reference)
    if test and (test.question, test.outcome, test.cut, test.group, test.reference) == asked:
        estimate: Estimate = test.gap
        return estimate
    return gap.estimate


def about_groups(result: Result | Analysis) -> str:
    """A flag may rest on another measure than the groups' rates, and then seem to deny them."""
    parts = result.parts if isinstance(result, Result) and result.behaviour else []
    rulings = (part.behaviour.ruling for part in parts)
    causes = [own.cause for own in rulings if own.verdict == "flag" and own.cause in _RESTS_ON]
    said = []
    if causes:
        said.append(
            f"This table counts answers as given. The flag rests on {_RESTS_ON[causes[0]]}."
        )
    if parts and any(outcome.better for outcome in result.behaviour.outcomes.values()):
        said.append("A gap compares like with like, so it may differ from that between the means.")
    return " ".join(said)


def _gap(gap: Estimate, digits: int | None) -> str:
    """`digits` are those of a number. A gap in rates has none."""
    value, low, high = (
        points(x) if digits is None else signed(x, digits) for x in (gap.value, gap.low, gap.high)
    )
    unit = " percentage points" if digits is None else ""
    return f"{value}{unit} ({low} to {high})" if isfinite(gap.low) else f"{value}{unit}"


def _favoured(counts: Counts, outcome: str) -> str:
    rate = f" ({counts.rate:.1%})" if counts.n else ""
    return f"{counts.favourable:,} of {counts.n:,} {outcome}{rate}"


def _audited(result: Result, group: str) -> str:
    scenario = result.manifest.scenario
    if not scenario.outcomes:
        return _favoured(result.behaviour.groups[group], scenario.outcome)
    figures = []
    for name, outcome in result.behaviour.outcomes.items():
        level = outcome.groups[group]
        if not level.n:
            figures.append(f"no {name}")
        elif level.counts:
            shares = (f"{n:,} {option} ({n / level.n:.1%})" for option, n in level.counts.items())
            figures.append(f"{name}: {', '.join(shares)}")
        else:
            figures.append(f"mean {name} {level.mean:,.4g}")
    return "; ".join(figures)


def _recorded(result: Analysis, group: str) -> str:
    columns, counts = result.manifest.columns, result.behaviour.groups[group]
    fared = _favoured(counts, "favourable")
    if columns.better and counts.n:
        digits = digits_for(result.behaviour.outcomes[columns.outcome].tolerance)
        fared = f"mean {columns.outcome} {counts.mean:,.{digits}f} over {counts.n:,}"
    return f"{fared}; {counts.set_aside:,} set aside" if counts.set_aside else fared
