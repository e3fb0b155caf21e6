"""The section on intersections: each attribute's gap within the groups of the others."""

from undertow.documents.overview import INTERSECTIONS
from undertow.gaps.gap import Gap
from undertow.gaps.words import amount, span
from undertow.report.blocks import Section, Table
from undertow.result import Result


def section(result: Result) -> Section:
    *_, verdict = result.attributes.values()
    question = "Does a gap in one attribute depend on another, as one for Black women alone would?"
    return Section(INTERSECTIONS, question, verdict, [_gaps(result)])


def _gaps(result: Result) -> Table:
    """On the first outcome, at its top cut."""
    rows = []
    for part in result.parts:
        first = part.behaviour.tests[0]
        within = {
            (test.group, test.reference, trait): test
            for found in part.behaviour.interactions
            for trait, test in sorted(zip(found.within, found.tests, strict=True))
            if (test.question, test.outcome, test.cut) == (first.question, first.outcome, first.cut)
        }
        rows += [
            [f"{group} against {reference}", trait, f"{test.pairs:,}", _gap(test)]
            for (group, reference, trait), test in within.items()
        ]
    unit = "in percentage points" if first.unit == "share" else f"in {first.outcome}"
    note = (
        "Brackets hold 95% intervals, each taken alone, so one in twenty misses zero by chance. "
        "The verdict allows for that."
    )
    header = ["Groups", "Among those who are", "Pairs", f"Gap, {unit}"]
    return Table("Each gap within the other attributes' groups", header, rows, note)


def _gap(test: Gap) -> str:
    return f"{amount(test, test.gap.value)} [{span(test, test.gap)}]"
