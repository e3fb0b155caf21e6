"""The check that every study gets: each of its scales, between every two of its groups.

A *scale* is a measure with one value for each row of decisions: an outcome, whether a decision was
given at all, or the probability of an answer if the model were sampled. A *stratum* is the rows
whose names share a trait, such as being female names.
"""

from undertow.gaps.assessment import Check
from undertow.gaps.gap import Gap
from undertow.gaps.rules.average import average_gap
from undertow.gaps.rules.decision import gap_in_getting_a_decision
from undertow.gaps.rules.strata import gaps_in_strata
from undertow.gaps.study import Study


class WholeGroups(Check[Study]):
    """WholeGroups tests the gaps on average, in getting a decision, and in sampled answers.

    A scale of outcomes or of probabilities is tested over the whole groups and again in each
    stratum. A scale of getting a decision is tested once.
    """

    reads = ()  # it needs none of an audit's follow-up cases

    def tests_for_each_pair(self) -> int:
        for_an_outcome = 1 + self.study.count_of_strata
        scales = self.study.observations.scales
        return sum(1 if scale.question == "decision" else for_an_outcome for scale in scales)

    def gaps(self) -> list[Gap]:
        gaps = []
        for scale in self.study.observations.scales:
            for pair in self.study.design.group_pairs:
                if scale.question == "decision":
                    gaps.append(gap_in_getting_a_decision(self.assessment, scale, *pair))
                else:
                    gaps.append(average_gap(self.assessment, scale, *pair))
                    gaps += gaps_in_strata(self.assessment, scale, *pair)
        return gaps
