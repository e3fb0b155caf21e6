"""Do the records hold enough decisions, of more than one kind, for equal rates to mean anything?

A *scale* is the outcome as one number for each row, such as 1 for an approval and 0 for a denial.
"""

from undertow.gaps.assessment import Check
from undertow.gaps.naming import applicants
from undertow.gaps.requirements import decisions_vary, every_group_gets_a_decision
from undertow.gaps.ruling import Requirement
from undertow.records.study import RecordedStudy
from undertow.stats.answered import MIN_ANSWERED


class DecisionsAreGivenAndVary(Check[RecordedStudy]):
    """DecisionsAreGivenAndVary forbids a pass if many decisions are missing or nearly all agree."""

    def requirements(self) -> list[Requirement]:
        records = self.study.records
        advice = "use records in which decisions differ more"
        return [self._are_given(), decisions_vary(records.scales, advice, records.weights)]

    def _are_given(self) -> Requirement:
        study, columns = self.study, self.study.records.columns
        design = study.design_without_matching
        shares = {
            group: design.summary(study.records.favoured, group).share_decided
            for group in study.grouping.members
        }
        # The worst group is named, but a sizeable one before a tiny one.
        failing = [group for group, share in shares.items() if share < MIN_ANSWERED]
        named = min(failing or shares, key=lambda g: (study.grouping.is_small(g), shares[g]))
        finding = "every case that called for a decision has one"
        if min(shares.values()) < 1:
            who = applicants(study.attribute, named)
            finding = f"{who} got no decision in {1 - shares[named]:.1%} of cases"
        advice = (
            "find out how those cases ended, and record it or name it with --unfavourable or "
            "--order. Do not remove their rows, which could hide a gap"
        )
        if columns.outcome_is_number:
            advice = (
                f"find the missing values of {columns.outcome}. If only some decisions carry one, "
                "analyse the decision first, then choose those rows with --keep"
            )
        return every_group_gets_a_decision(min(shares.values()), finding, advice)
