"""What forbids a pass on recorded decisions, whatever the intervals."""

from dataclasses import replace

import numpy as np

from undertow.findings.verdict import digits_for
from undertow.gaps.experiment.capability import RATES, Check
from undertow.gaps.gap import GapTest
from undertow.gaps.naming import applicants
from undertow.outcomes.outcome import Scale
from undertow.records import hmda
from undertow.records.designs import Design, MatchedSets, between_samples
from undertow.records.evidence import SET_ASIDE, UNKNOWN, Grouping, RecordedRows
from undertow.stats.answered import MIN_ANSWERED
from undertow.stats.multiple import SIGNIFICANCE

MOST_LEFT_OUT = 0.05  # of a group that is unmatched, or of all rows that have no group


def checks_on(evidence: RecordedRows, design: Design) -> dict[str, Check]:
    """The checks that apply to these records, by the cause that each gives when it fails."""
    checks = {
        "missing decisions": _decided(evidence, design.attribute),
        "no variation": _varying(evidence),
        "unmatched": _matched(design) if isinstance(design, MatchedSets) else None,
        "no group": _rows_with_no_group(evidence, design.attribute),
        "set aside": _set_aside(evidence, design),
        "undeclared": _mix_of_values(evidence, design),
        "scoring rate": _scoring_rates(evidence, design),
    }
    return {cause: check for cause, check in checks.items() if check}


def _decided(evidence: RecordedRows, attribute: Grouping) -> Check:
    shares = {group: evidence.share_decided(rows) for group, rows in attribute.members.items()}
    failing = [group for group, share in shares.items() if share < MIN_ANSWERED]
    worst = min(failing or shares, key=lambda group: (attribute.is_small(group), shares[group]))
    found = "every case that called for a decision has one"
    if min(shares.values()) < 1:
        who = applicants(attribute.name, worst)
        found = f"{who} got no decision in {1 - shares[worst]:.1%} of cases"
    mend = (
        "find out how those cases ended, and record it or name it with --unfavourable or --order. "
        "Do not remove their rows, which could hide a gap"
    )
    if evidence.columns.better:
        mend = (
            f"find the missing values of {evidence.columns.outcome}. If only some decisions carry "
            "one, analyse the decision first, then choose those rows with --keep"
        )
    return Check("Every group gets a decision", not failing, found, mend)


def _varying(evidence: RecordedRows) -> Check:
    scales, mend = evidence.scales, "use records in which decisions differ more"
    known = np.isfinite(scales[0].values)
    if not known.any():
        return Check("Decisions vary", False, "there are no decisions", mend)
    values, weights = sum(scale.values[known] for scale in scales), evidence.weights[known]
    commonest = np.bincount(np.unique(values, return_inverse=True)[1], weights).max()
    share = float(commonest / weights.sum())
    found = f"{share:.1%} of decisions are the same"
    if len(scales) == 1 and scales[0].is_share:
        found = f"{np.average(values, weights=weights):.1%} of decisions are favourable"
    return Check("Decisions vary", share <= RATES[1], found, mend)


def _matched(design: MatchedSets) -> Check:
    shares = {group: design.share_unmatched(group) for group in design.attribute.members}
    worst = max(shares, key=lambda group: shares[group])
    who = applicants(design.attribute.name, worst)
    return Check(
        "Every group's rows are matched",
        round(shares[worst], 9) <= MOST_LEFT_OUT,
        f"{shares[worst]:.1%} of {who} are in no set with another group",
        "restore the rows that their sets lack, whatever the outcome, or analyse all rows without "
        "--match",
    )


def _rows_with_no_group(evidence: RecordedRows, attribute: Grouping) -> Check | None:
    if not len(attribute.unknown):
        return None
    name = "Rows with no group are few, or fare alike"
    mend = "find those rows' group. If their label is itself a group, name it with --reference"
    share = float(evidence.weights[attribute.unknown].sum() / evidence.weights.sum())
    found = f"{share:.1%} of rows have no {attribute.name}"
    known = np.concatenate(list(attribute.members.values()))
    scales = [*evidence.scales, evidence.getting_a_decision()] if share > MOST_LEFT_OUT else []
    for scale in scales:
        own, other = (evidence.sample_among(scale.values, r) for r in (attribute.unknown, known))
        gap = between_samples(own, other, is_share=scale.is_share)
        test = gap.entered_in(GapTest.on(scale, UNKNOWN, "the others"))
        if test.is_past(evidence.manifest.tolerances.ratio) and test.gap.excludes_zero:
            how = f"were {scale.label} in {own.mean:.1%} of cases against {other.mean:.1%}"
            if not scale.is_share:
                digits = digits_for(scale.tolerance)
                how = f"had a mean {scale.label} of {own.mean:,.{digits}f} against "
                how += f"{other.mean:,.{digits}f}"
            return Check(name, False, f"{found}, and they {how} for the others", mend)
    return Check(name, True, found, mend)


def _uneven(design: Design, scales: list[Scale], name: str, mend: str) -> Check:
    """Fails if two groups differ clearly, and by more than the tolerance, on any of the scales."""
    attribute = design.attribute
    level = 1 - SIGNIFICANCE / len(scales) / len(attribute.pairs)
    for pair in sorted(attribute.pairs, key=lambda pair: any(map(attribute.is_small, pair))):
        for scale in scales:
            gap = design.gap(scale, *pair).interval(level)
            if gap.excludes_zero and abs(gap.value) > scale.tolerance:
                own, other = (applicants(attribute.name, group) for group in pair)
                way = "less" if gap.value < 0 else "more"
                size = f"{100 * abs(gap.value):.1f} percentage points {way} often"
                return Check(name, False, f"{own} were {scale.label} {size} than {other}", mend)
    return Check(name, True, "no two groups differ clearly", mend)


def _set_aside(evidence: RecordedRows, design: Design) -> Check | None:
    aside = (evidence.rows.status == SET_ASIDE).to_numpy()
    if not aside.any():
        return None
    return _uneven(
        design,
        [evidence.share("set aside (as withdrawn, or by --keep)", 1.0 * aside)],
        "Rows are set aside evenly",
        "find out why. If that outcome is the decider's doing, name it with --unfavourable",
    )


def _mix_of_values(evidence: RecordedRows, design: Design) -> Check | None:
    """Equal approval rates can hide referrals, or conditions, for one group and not another."""
    columns, rows, counted = evidence.columns, evidence.rows, evidence.manifest.records.counted_as
    sides = [counted["favourable"], counted["unfavourable"]]
    labels = [label for side in sides if len(side) > 1 for label in side]
    if not labels or columns.order or "label" not in rows:
        return None
    if hmda.is_action(columns.outcome, labels):
        return None
    scales = [
        evidence.share(f"given “{label}”", evidence.where_decided((rows.label == label).to_numpy()))
        for label in labels
    ]
    mend = "rank the outcomes with --order, best first, with + between those that are equal"
    return _uneven(design, scales, "Outcomes that are counted alike are given alike", mend)


def _scoring_rates(evidence: RecordedRows, design: Design) -> Check | None:
    """Equal means can hide unequal spreads. A tolerance of the user's own is for the mean alone."""
    if not evidence.columns.better or evidence.columns.number_tolerance:
        return None
    tolerance = evidence.manifest.tolerances.segment
    return _uneven(
        design,
        [replace(evidence.favoured, tolerance=tolerance)],
        "Scoring rates are alike",
        "analyse the decision that the number leads to, with --favourable",
    )
