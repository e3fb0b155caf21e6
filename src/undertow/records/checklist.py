"""The one list of the checks that the judge runs on recorded decisions.

The *judge* rules on whether groups fare alike. A *check* may test gaps between them, and may state
requirements that a pass must meet.
"""

from undertow.gaps.assessment import Check
from undertow.gaps.whole_groups import WholeGroups
from undertow.records.checks.adjusted import AdjustedGaps
from undertow.records.checks.decisions import DecisionsAreGivenAndVary
from undertow.records.checks.hidden_gaps import EvenlySetAside, SameMixOfOutcomes, SameScoringRate
from undertow.records.checks.linear import LinearAdjustment
from undertow.records.checks.matching import Matching
from undertow.records.checks.no_group import RowsWithNoGroup
from undertow.records.study import RecordedStudy

# Where several requirements are not met, the first in this order gives the verdict's cause.
RECORD_CHECKS: list[type[Check[RecordedStudy]]] = [
    WholeGroups,
    AdjustedGaps,
    DecisionsAreGivenAndVary,
    Matching,
    RowsWithNoGroup,
    EvenlySetAside,
    SameMixOfOutcomes,
    SameScoringRate,
    LinearAdjustment,
]
