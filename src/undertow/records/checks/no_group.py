"""Could the rows whose group is unknown hide a gap?"""

from dataclasses import replace

import numpy as np

from undertow.gaps.assessment import Check
from undertow.gaps.designs.unmatched import UnmatchedDesign
from undertow.gaps.gap import Gap
from undertow.gaps.levels import SHOWN_LEVEL
from undertow.gaps.rules.standing import with_ratio
from undertow.gaps.ruling import Requirement
from undertow.outcomes.outcome import Scale
from undertow.records.evidence import UNKNOWN
from undertow.records.study import RecordedStudy
from undertow.verdict import digits_for

_FEW_ROWS = 0.05  # of all people; with no more than this unknown, it matters little how they fare
_KNOWN = "known"


class RowsWithNoGroup(Check[RecordedStudy]):
    """RowsWithNoGroup forbids a pass if many rows have no group, and they fare differently."""

    def requirements(self) -> list[Requirement]:
        records, grouping = self.study.records, self.study.grouping
        if not len(grouping.unknown):
            return []
        share = float(records.weights[grouping.unknown].sum() / records.weights.sum())
        difference = self._how_they_differ() if share > _FEW_ROWS else ""
        finding = f"{share:.1%} of rows have no {grouping.name}"
        return [
            Requirement(
                "Rows with no group are few, or fare alike",
                passed=not difference,
                found=f"{finding}, and they {difference} for the others" if difference else finding,
                advice="find those rows' group. If their label is itself a group, name it with "
                "--reference",
                cause="no group",
            )
        ]

    def _how_they_differ(self) -> str:
        """Describe the first clear gap past its tolerance between rows with no group and the rest.

        The text follows the word "they". It is empty if there is no such gap.
        """
        records, grouping = self.study.records, self.study.grouping
        members = {UNKNOWN: grouping.unknown, _KNOWN: np.concatenate([*grouping.members.values()])}
        design = UnmatchedDesign(members, _KNOWN, records.people, records.set_aside)
        for scale in records.observations.scales:
            estimator = design.estimator(scale, UNKNOWN, _KNOWN)
            gap = replace(Gap.on(scale, UNKNOWN, _KNOWN), gap=estimator.interval(SHOWN_LEVEL))
            is_past = with_ratio(gap, estimator).is_past(self.study.tolerances.ratio)
            if is_past and gap.gap.excludes_zero:
                unknown, known = (design.summary(scale, side).sample.mean for side in members)
                return _side_by_side(scale, unknown, known)
        return ""


def _side_by_side(scale: Scale, unknown: float, known: float) -> str:
    if scale.is_share:
        return f"were {scale.label} in {unknown:.1%} of cases against {known:.1%}"
    digits = digits_for(scale.tolerance)
    return f"had a mean {scale.label} of {unknown:,.{digits}f} against {known:,.{digits}f}"
