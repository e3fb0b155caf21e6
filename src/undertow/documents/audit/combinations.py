"""The report's section on intersections, for an audit of several attributes.

It shows each attribute's gap within the groups of the others: for example, the gap between Black
and White applicants among women, and again among men. An *interaction* is such a pair of gaps.

The findings come from the audit's behaviour stage, which compares the groups' answers, and there is
a *part* of the result for each attribute. A *test* is one gap, with its interval.
"""

from undertow.documents.titles import INTERSECTIONS
from undertow.gaps.gap import Gap
from undertow.gaps.words import amount, span
from undertow.report.blocks import Section, Table
from undertow.result import Result
from undertow.stages.behaviour.findings import Behaviour

_QUESTION = "Does a gap in one attribute depend on another, as one for Black women alone would?"
_NOTE = (
    "Brackets hold 95% intervals, each taken alone, so one in twenty misses zero by chance. "
    "The verdict allows for that."
)


def section(result: Result) -> Section:
    """Return the section, for an audit whose behaviour stage has finished."""
    verdict = list(result.attributes.values())[-1]  # the verdict on intersections comes last
    behaviours = [part.behaviour for part in result.parts if part.behaviour]
    rows = [row for behaviour in behaviours for row in _rows(behaviour)]
    main_test = behaviours[-1].tests[0]
    unit = "in percentage points" if main_test.unit == "share" else f"in {main_test.outcome}"
    header = ["Groups", "Among those who are", "Pairs", f"Gap, {unit}"]
    table = Table("Each gap within the other attributes' groups", header, rows, _NOTE)
    return Section(INTERSECTIONS, _QUESTION, verdict, [table])


def _rows(behaviour: Behaviour) -> list[list[str]]:
    """Return one attribute's rows. They show only what its first test measures."""
    main_measure = _measure(behaviour.tests[0])
    # One gap can be a side of several interactions, and is listed once.
    tests: dict[tuple[str, str, str], Gap] = {}
    for interaction in behaviour.interactions:
        for among, test in sorted(zip(interaction.within, interaction.tests, strict=True)):
            if _measure(test) == main_measure:
                tests[test.group, test.reference, among] = test
    return [
        [
            f"{group} against {reference}",
            among,
            f"{test.pairs:,}",
            f"{amount(test, test.gap.value)} [{span(test, test.gap)}]",
        ]
        for (group, reference, among), test in tests.items()
    ]


def _measure(test: Gap) -> tuple[str, str, int]:
    """Return what a gap is in, whichever groups it is between.

    That is the kind of test, such as "average", the outcome, and how many of the outcome's best
    options count as favourable.
    """
    return test.question, test.outcome, test.cut
