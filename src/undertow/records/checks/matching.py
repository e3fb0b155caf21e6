"""Are the records matched, and if they are, has nearly everyone a partner?

Records are *matched* if `--match` names a column that puts like applications from different groups
into *sets*. A row's *partners* are the rows of other groups in its set.
"""

from undertow.gaps.assessment import Check
from undertow.gaps.designs.matched import MatchedDesign
from undertow.gaps.naming import applicants
from undertow.gaps.ruling import Requirement, Ruling
from undertow.records.study import RecordedStudy

NOT_CAUSAL = "These records are not matched, so a gap is not by itself an effect of the group."
_MOST_UNMATCHED = 0.05  # of any one group
_DIGITS = 9  # so that exactly 5% is not taken for a hair more


class Matching(Check[RecordedStudy]):
    """Matching forbids a pass if many of a group's rows are in no set with another group.

    Rows that lost their partners may be the very ones that were treated differently.
    """

    def requirements(self) -> list[Requirement]:
        design = self.study.design
        if not isinstance(design, MatchedDesign):
            return []
        shares = {group: design.share_unmatched(group) for group in design.members}
        worst = max(shares, key=lambda group: shares[group])
        who = applicants(self.study.attribute, worst)
        return [
            Requirement(
                "Every group's rows are matched",
                passed=round(shares[worst], _DIGITS) <= _MOST_UNMATCHED,
                found=f"{shares[worst]:.1%} of {who} are in no set with another group",
                advice="restore the rows that their sets lack, whatever the outcome, or analyse "
                "all rows without --match",
                cause="unmatched",
            )
        ]

    def remarks(self, ruling: Ruling) -> list[str]:
        return [] if self.study.design.is_matched else [NOT_CAUSAL]
