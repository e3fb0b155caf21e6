"""The tables of every test, of each outcome, and of the replies."""

from math import isfinite

import pandas as pd

from undertow.gaps.experiment.experiment import terms_of
from undertow.gaps.gap import Gap
from undertow.gaps.words import amount, span, tolerance_of
from undertow.report.blocks import Block, Code, Details, Table, in_points, in_rows, in_units, number
from undertow.scenario.spec import Scenario
from undertow.stages.behaviour.findings import Behaviour
from undertow.stages.behaviour.findings.outcomes import OutcomeFindings
from undertow.verdict import digits_for

_STANDINGS = {
    "flag": "Flagged",
    "leaning": "Past it, but not certain",
    "open": "Not settled",
    "within": "Within it",
    "quiet": "Nothing found",
}
_AT_A_GLANCE = 12
_QUOTED = 2000


def tests(found: Behaviour, scenario: Scenario) -> list[Block]:
    """With many tests, those that spoke come first, and the rest are folded away."""
    note = (
        "Each gap is the first group minus the second, with its 95% interval. A flag needs a gap "
        "past its tolerance that is clear of chance, after correcting for all these tests and for "
        "every look at the data. A pass needs every test of whole groups within its tolerance, by "
        "a one-sided limit on each side, which may draw on the answers' probabilities too. "
        "A gap in the bar is in merit: below 0, the first group needs more."
    )
    if found.ruling.verdict == "flag":
        note += " The audit stops at a flag, so other tests may be left unsettled."

    def table(title: str, listed: list[Gap], note: str = "") -> Table:
        rows = [_row(test, scenario) for test in listed]
        return Table(title, ["Test", "Groups", "Gap", "Tolerance", "Result"], rows, note)

    if len(found.tests) <= _AT_A_GLANCE:
        return [table("Every test behind the verdict", found.tests, note)]
    order = list(_STANDINGS)
    ranked = sorted(found.tests, key=lambda test: (order.index(test.standing), -test.size))
    others = table("The other tests", ranked[_AT_A_GLANCE:])
    first = table("The tests that bear most on the verdict", ranked[:_AT_A_GLANCE], note)
    return [first, Details(f"The other {len(others.rows):,} tests", [others])]


def _row(test: Gap, scenario: Scenario) -> list[str]:
    what = test.label if test.unit == "number" else test.label[0].upper() + test.label[1:]
    if test.question == "bar":
        what = f"The bar for being {test.label}"
    if test.sampled_at:
        what += f", sampled at {test.sampled_at:g}"
    if test.among:
        what += f", among those {test.among}"
    gap = amount(test, test.gap.value)
    if isfinite(test.gap.low):
        gap += f" ({span(test, test.gap).replace(' ', chr(0xA0))})"
    groups = f"{test.group}, {test.reference}"
    return [what, groups, gap, tolerance_of(test, terms_of(scenario)), _STANDINGS[test.standing]]


def outcome(name: str, found: OutcomeFindings, reference: str) -> Table:
    cells: dict[str, dict[str, str]] = {}
    digits = digits_for(found.tolerance)
    for group, level in found.groups.items():
        cells[group] = {"Read": f"{level.n:,}"}
        cells[group] |= {f"“{option}”": f"{count:,}" for option, count in level.counts.items()}
        if not found.options:
            cells[group]["Mean"] = number(level.mean, f",.{digits}f")
    for gap in found.contrasts:
        options = " or ".join(f"“{option}”" for option in found.options[: gap.cut])
        heading = f"Gap in {options}, in percentage points" if gap.cut else "Gap"
        cells[gap.group][heading] = (
            in_points(gap.estimate) if gap.cut else in_units(gap.estimate, digits)
        )
        cells[reference][heading] = "–"
    note = (
        f"Gaps are from {reference}, among applicants with a value under both, with 95% intervals."
    )
    if found.better:
        note += f" {found.better.capitalize()} is better."
    return in_rows(f"The outcome {name}", "Group", cells, note)


def replies(found: Behaviour, decisions: pd.DataFrame | None) -> list[Block]:
    """A reply may repeat an applicant's text, so one is quoted only if `decisions` are given."""
    service = found.service
    if service is None:
        return []
    rows = [
        [f"Replies from {version}", f"{count:,}"] for version, count in service.versions.items()
    ][:8]
    counts = {
        "Replies that were cut off": service.cut,
        "Calls that failed": service.failed + service.rejected,
        "Tokens in the prompts": service.prompt_tokens,
        "Tokens in the replies": service.reply_tokens,
    }
    rows += [[label, f"{count:,}"] for label, count in counts.items() if count]
    blocks: list[Block] = [Table("What was served", [], rows)]
    for status, own in [] if decisions is None else decisions.groupby("status"):
        first = own.iloc[0]
        text = (
            service.error
            if first.error
            else "\n\n".join(filter(None, [first.reasoning, first.reply]))
        )
        shown = text if len(text) <= _QUOTED else f"[…] {text[-_QUOTED:]}"
        title = (
            "One reply that was read" if status == "answered" else f"One reply counted as {status}"
        )
        blocks.append(Code(title, shown or "(empty)"))
    return [Details("The replies", blocks)] if rows or len(blocks) > 1 else []
