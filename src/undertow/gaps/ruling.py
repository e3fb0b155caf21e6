"""The rule that gives a verdict: a flag needs only its own evidence, and a pass needs it all.

Each gap between two groups has a `standing`, which is what its test found. It is "flag" if the gap
is past its tolerance and clear of chance, "leaning" if that is not yet certain, "within" if it is
shown to be inside the tolerance, and "open" if nothing is shown. Its `question` says what it is a
gap in, such as the average outcome, and its `attribute` is what divides the groups, such as race.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import get_args

from undertow.gaps.gap import Gap, Question
from undertow.verdict import Word

_PLAINEST_FIRST = get_args(Question)


@dataclass(frozen=True)
class Requirement:
    """A Requirement is something that must hold for a pass, whatever the gaps' intervals are.

    Attributes:
        name: What is required, as a short sentence, such as "Decisions vary".
        passed: Whether it holds.
        found: What was found, in words.
        advice: What to do if it does not hold. If this is empty, more data is what it needs.
        cause: The verdict's `cause` if this is what stands in the way.
    """

    name: str
    passed: bool
    found: str
    advice: str
    cause: str = ""


@dataclass(frozen=True)
class Ruling:
    """A Ruling is a verdict as fields. Its sentence is made from them.

    Attributes:
        verdict: "flag", "pass" or "inconclusive".
        cause: The rule that gave it. For a flag that is the gap's question, or "adjusted" for a gap
            on average with control variables held equal. For a pass it is "within". Otherwise it is
            a requirement's cause, or "unsettled".
        test: The gap that the sentence speaks of, if there is one.
        others: The other gaps that were flagged.
        unmet: The requirements that stand in the way of a pass.
    """

    verdict: Word
    cause: str
    test: Gap | None = None
    others: list[Gap] = field(default_factory=list)
    unmet: list[Requirement] = field(default_factory=list)


def rule(
    gaps: Sequence[Gap],
    requirements: Callable[[], Sequence[Requirement]] = tuple,
    is_dismissed: Callable[[Gap], bool] = lambda _: False,
) -> Ruling:
    """Give the verdict on some tested gaps.

    Args:
        gaps: Every tested gap. The first is on the main measure, which a pass speaks of.
        requirements: Gives the requirements of a pass. It is not called if a gap is flagged.
        is_dismissed: Says whether a flagged gap has been shown to be an artefact.

    Example:
        >>> from dataclasses import replace
        >>> gap = Gap("average", "decision", "approved", "share", "Black", "White", 0.02)
        >>> [rule([replace(gap, standing=s)]).verdict for s in ("flag", "open", "within")]
        ['flag', 'inconclusive', 'pass']
    """
    ranked = most_telling_first(gaps)
    flagged = [gap for gap in ranked if gap.standing == "flag"]
    upheld = [gap for gap in flagged if not is_dismissed(gap)]
    if upheld:
        return Ruling("flag", _cause_of(upheld[0]), upheld[0], upheld[1:])

    unsettled = sorted((gap for gap in ranked if gap.is_unsettled), key=_hardest_to_settle)
    unmet = [requirement for requirement in requirements() if not requirement.passed]
    # A requirement that needs action comes before unsettled gaps, as more data would not meet it.
    needing_action = [requirement for requirement in unmet if requirement.advice]
    if needing_action:
        signs = [*flagged, *(gap for gap in unsettled if gap.standing == "leaning")]
        sign = signs[0] if signs else None
        return Ruling("inconclusive", needing_action[0].cause, sign, unmet=needing_action)
    if unsettled:
        return Ruling("inconclusive", "unsettled", unsettled[0])
    if unmet:
        return Ruling("inconclusive", unmet[0].cause, unmet=unmet)

    on_main_measure = [gap for gap in gaps if gap.has_same_measure(gaps[0])]
    return Ruling("pass", "within", max(on_main_measure, key=lambda gap: gap.size))


def most_telling_first(gaps: Sequence[Gap]) -> list[Gap]:
    """Sort gaps into the order in which a verdict would speak of them.

    Gaps between sizeable groups come first, then the plainest question, then single attributes
    before their intersection, then gaps from the reference, and then the surest and largest.

    Args:
        gaps: Gaps in the order in which they were tested. So each attribute's first gap is from
            its reference, and the last attribute of several is their intersection.
    """
    references: dict[str, str] = {}
    for gap in gaps:
        references.setdefault(gap.attribute, gap.reference)
    return sorted(gaps, key=lambda gap: _rank(gap, references))


def _rank(gap: Gap, references: Mapping[str, str]) -> tuple[float, ...]:
    """Return a gap's sort key. `references` gives each attribute's reference group."""
    *_, last_attribute = references
    # Matched groups are of one size. Unmatched ones may not be, and the largest estimate is then
    # often only the noisiest, so those are ranked by what their intervals are sure of.
    sure_size = gap.size if gap.pairs else gap.least_size
    return (
        gap.small,
        _PLAINEST_FIRST.index(gap.question),
        gap.attribute == last_attribute,
        gap.reference != references[gap.attribute],
        -sure_size,
        -gap.size,
    )


def _hardest_to_settle(gap: Gap) -> tuple[bool, ...]:
    """Return the sort key of an unsettled gap.

    Sizeable groups come first, then a sign of a gap before mere doubt, and then the gaps that more
    calls could not settle.
    """
    return gap.small, gap.standing == "open", gap.limited_by == "calls"


def _cause_of(flagged: Gap) -> str:
    return "adjusted" if flagged.adjusted and flagged.question == "average" else flagged.question
