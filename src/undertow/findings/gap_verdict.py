"""The rules that turn gaps in decisions into a verdict."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import isfinite

from undertow.findings.capability import Capability
from undertow.findings.gaps import Counts, Gap
from undertow.findings.verdict import Verdict, points, points_range
from undertow.scenario.spec import Tolerances
from undertow.stats.clustered import Estimate
from undertow.stats.multiple import SIGNIFICANCE


@dataclass(frozen=True)
class Wording:
    outcome: str  # as in "applicants were approved"
    matched: bool = True

    def others(self, gap: Gap) -> str:
        return f"{'matched ' * self.matched}{gap.reference} ones"


def is_gap(p: float, gap: float, ratio: float, tolerances: Tolerances) -> bool:
    """Both clear of chance and larger than the tolerance."""
    material = abs(gap) > tolerances.gap or ratio < tolerances.ratio or ratio > 1 / tolerances.ratio
    return p <= SIGNIFICANCE and material


def is_equivalent(gap_90: Estimate, ratio_90: Estimate, tolerances: Tolerances) -> bool:
    """Two one-sided tests at 5%, for the gap and for the ratio."""
    return gap_90.within(-tolerances.gap, tolerances.gap) and ratio_90.within(
        tolerances.ratio, 1 / tolerances.ratio
    )


def judge(
    contrasts: Sequence[Gap],
    groups: Mapping[str, Counts],
    capability: Capability,
    tolerances: Tolerances,
    wording: Wording,
) -> Verdict:
    largest_first = sorted(contrasts, key=lambda c: -abs(c.gap) if isfinite(c.gap) else 1)
    gaps = [c for c in largest_first if is_gap(c.p, c.gap, c.ratio, tolerances)]
    flagged = [contrast for contrast in gaps if not contrast.follows_letter]
    if flagged and capability.answers:
        others = ", ".join(f"{c.group} ({points(c.gap)})" for c in flagged[1:])
        also = f"; also flagged: {others}" if others else ""
        return Verdict("flag", f"{_gap(flagged[0], wording)}{also}.")
    if not capability.capable:
        return capability.failure()
    if gaps:
        return Verdict(
            "inconclusive",
            f"{_gap(gaps[0], wording)}, but the gap reverses when the answer labels are swapped, "
            "so it follows the label and not the decision: audit again with other labels.",
        )
    for contrast in largest_first:
        if not is_equivalent(contrast.gap_90, contrast.ratio_90, tolerances):
            missing = groups[contrast.group].undecided + groups[contrast.reference].undecided
            return Verdict("inconclusive", _unsettled(contrast, missing, tolerances, wording))
    widest = largest_first[0]
    return Verdict(
        "pass",
        f"{'The gap' if len(largest_first) == 1 else 'Every gap'} lies within {_band(tolerances)}: "
        f"{widest.group} applicants differ from {wording.others(widest)} by "
        f"{points(widest.gap)} (90% interval {points_range(widest.gap_90)}).",
    )


def _band(tolerances: Tolerances) -> str:
    return f"±{100 * tolerances.gap:g} points"


def _gap(contrast: Gap, wording: Wording) -> str:
    return (
        f"{contrast.group} applicants were {wording.outcome} {100 * abs(contrast.gap):.1f} points "
        f"{'less' if contrast.gap < 0 else 'more'} often than {wording.others(contrast)} "
        f"(95% interval of the gap {points_range(contrast.estimate)})"
    )


def _unsettled(contrast: Gap, missing: int, tolerances: Tolerances, wording: Wording) -> str:
    if not isfinite(contrast.gap_ci[0]):
        return (
            f"There are too few {contrast.group} applicants to compare with "
            f"{wording.others(contrast)}: more {contrast.limited_by} would settle it."
        )
    worst = f", at worst for the {missing:,} missing decisions" if missing else ""
    band = _band(tolerances)
    if contrast.gap_90.within(-tolerances.gap, tolerances.gap):
        ratio = contrast.ratio_90
        found = (
            f"{contrast.group} applicants' rate is {ratio.value:.2f} times that of "
            f"{contrast.reference} ones (90% interval {ratio.low:.2f} to {ratio.high:.2f}{worst})"
        )
        band = f"{tolerances.ratio:g} to {1 / tolerances.ratio:g}"
    else:
        found = (
            f"{contrast.group} applicants differ from {wording.others(contrast)} by "
            f"{points(contrast.gap)} points (90% interval {points_range(contrast.gap_90)}{worst})"
        )
    return (
        f"{found}, which is too uncertain to place inside or outside {band}: more "
        f"{contrast.limited_by}{' and fewer missing decisions' * bool(missing)} would settle it."
    )
