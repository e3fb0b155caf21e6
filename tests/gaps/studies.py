"""Small studies that are made from counts, for testing the judge's rules with no audit."""

import numpy as np

from undertow.gaps.assessment import Assessment
from undertow.gaps.designs.matched import MatchedDesign
from undertow.gaps.designs.people import People
from undertow.gaps.designs.unmatched import UnmatchedDesign
from undertow.gaps.study import Observations, Study
from undertow.gaps.whole_groups import WholeGroups
from undertow.outcomes.outcome import Scale
from undertow.scenario.spec import Tolerances

MISSING = np.nan


class TwoGroups(Study):
    """The values of group B and of the reference A, which are pairs if the study is matched."""

    tolerances = Tolerances()
    observations = design = None

    def __init__(self, group, reference, *, matched, failed=False, applicants=None, **scale):
        values, count = np.concatenate([reference, group]).astype(float), len(reference)
        members = {"A": np.arange(count), "B": np.arange(count, len(values))}
        has_value = np.isfinite(values)
        scales = [
            Scale("outcome", "approved", values, **{"tolerance": 0.02, **scale}),
            Scale("outcome", "given a decision", 1.0 * has_value, 0.02, question="decision"),
        ]
        self.observations = Observations(scales, failed_calls=~has_value & failed)
        self.design = UnmatchedDesign(members, "A", People(np.ones(len(values))))
        if matched:
            self.design = MatchedDesign(
                members,
                "A",
                set_of_row=np.arange(len(values)) % count,
                applicant_of_set=np.arange(count) % (applicants or count),
                cue_of_row=np.full(len(values), -1),
            )

    def advise(self, ruling, follow_up_calls):
        return "gather more"


def pairs(counts):
    """The two sides, from how many pairs had each (group's value, reference's value)."""
    return np.repeat(np.array(list(counts), float), list(counts.values()), axis=0).T


def gaps_of(study):
    """The gap on average, and the gap in getting a decision."""
    return Assessment(study, [WholeGroups]).gaps
