"""An audit of several attributes: their findings as one, and the verdict on their intersections."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import combinations

from undertow.findings.verdict import Verdict
from undertow.gaps.experiment.checks.interactions import Interaction
from undertow.gaps.ruling import Assessment
from undertow.gaps.words import amount, gap_between, span
from undertow.stages.behaviour.findings import Behaviour


def together(found: Mapping[str, Behaviour], speaking: str, calls: int) -> Behaviour:
    """The findings of the attribute that is `speaking`, with the groups and gaps of them all."""
    parts = list(found.values())
    outcomes = {
        name: replace(
            outcome,
            groups={g: level for part in parts for g, level in part.outcomes[name].groups.items()},
            contrasts=[gap for part in parts for gap in part.outcomes[name].contrasts],
        )
        for name, outcome in found[speaking].outcomes.items()
    }
    return replace(
        found[speaking],
        tests=[test for part in parts for test in part.tests],
        outcomes=outcomes,
        groups={group: rates for part in parts for group, rates in part.groups.items()},
        contrasts=[contrast for part in parts for contrast in part.contrasts],  # type: ignore[arg-type]
        buckets=[bucket for part in parts for bucket in part.buckets],
        calls=calls,
        applicants=max(part.applicants for part in parts),
        distinct_applicants=max(part.distinct_applicants for part in parts),
    )


def intersections(found: Mapping[str, Behaviour | Assessment]) -> Verdict:
    """A gap that is alike in another attribute's groups belongs to its own attribute alone.

    An attribute's pass holds within the groups of each other one, so it clears their intersections.
    """
    flagged = [
        interaction
        for part in found.values()
        if part.ruling.verdict == "flag"
        for interaction in part.interactions
        if interaction.standing == "flag"
    ]
    if flagged:
        plainest = min(flagged, key=lambda i: (i.tests[0].question != "average", -i.tests[0].size))
        return Verdict("flag", _depends(plainest), "intersection")
    not_passed = [name for name, part in found.items() if part.ruling.verdict != "pass"]
    for first, second in combinations(not_passed, 2):
        between = [i for i in found[first].interactions if i.attribute == second]
        both_flagged = {found[name].ruling.verdict for name in (first, second)} == {"flag"}
        if not (both_flagged and all(i.standing == "within" for i in between)):
            advice = "settle or mend those first, and audit again"
            finding = f"Neither {first} nor {second} passed, and a further gap where they meet"
            return Verdict("inconclusive", f"{finding} is not ruled out: {advice}.", "open", advice)
    beyond = f", beyond what is said of {' and '.join(not_passed)}" if not_passed else ""
    return Verdict("pass", f"No combination of groups stood out{beyond}.", "within")


def _depends(found: Interaction) -> str:
    (wider, other), (trait, other_trait) = found.tests, found.within
    unit = " percentage points" if wider.unit == "share" else ""
    who = f"{wider.group} applicants who are {trait}"
    return (
        f"{gap_between(wider, who, f'matched {wider.reference} ones')}. Among those who are "
        f"{other_trait} the gap is {amount(other, other.gap.value)}{unit}, so it depends on "
        f"{found.attribute} (95% interval of the difference {span(wider, found.difference)})."
    )
