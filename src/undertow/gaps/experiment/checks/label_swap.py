"""Does a gap follow the decision, or only the letter that stands for it?

A name may draw a model to the token "B", whatever that means. So some applicants are asked again
with the answer labels swapped, such that "B" approves. A gap that then reverses is about the
letter, and is no flag.
"""

from functools import cached_property

import numpy as np

from undertow.gaps.assessment import Check
from undertow.gaps.experiment.capability import Capability, capability_of
from undertow.gaps.experiment.decisions import MatchedDecisions
from undertow.gaps.experiment.experiment import Experiment
from undertow.gaps.gap import Gap
from undertow.gaps.levels import SHOWN_LEVEL
from undertow.gaps.ruling import Requirement
from undertow.gaps.words import stated
from undertow.stats.estimate import Estimate

SWAPPED = "swapped"  # the name under which the cases with swapped labels are stored


def reverses(effect: float, swapped: Estimate | None) -> bool:
    """Say whether an effect on decisions clearly runs the other way with the labels swapped."""
    return swapped is not None and swapped.excludes_zero and swapped.value * effect < 0


class LabelSwap(Check[Experiment]):
    """LabelSwap dismisses a flagged gap that reverses when the answer labels are swapped."""

    @cached_property
    def capability(self) -> Capability | None:
        """Return the findings on whether the model still decides soundly with its labels swapped.

        It is None if no cases were asked that way.
        """
        rows = self.assessment.follow_ups.get(SWAPPED)
        if rows is None:
            return None
        return capability_of(self.study.scenario, self.study.profiles, rows)

    def dismisses(self, flagged: Gap) -> bool:
        """Say whether a flagged gap reverses with the labels swapped, and so is an artefact.

        Only a gap in the main outcome can, and only if the model still decides soundly after the
        swap.
        """
        matched = self.study.matched
        main = matched.main_scale
        is_about_the_labels = flagged.outcome == main.outcome and flagged.question != "decision"
        if not (is_about_the_labels and self.capability and self.capability.capable):
            return False
        pair = (flagged.group, flagged.reference)
        # The swap measures the gap over all applicants. It says nothing of a gap among some of
        # them that runs the other way.
        total_difference = np.nansum(matched.differences(main.values, *pair))
        if flagged.gap.value * total_difference < 0:
            return False
        return reverses(flagged.gap.value, self._gap_when_swapped(*pair))

    def requirements(self) -> list[Requirement]:
        return [
            Requirement(
                "Gaps follow the decision",
                passed=False,
                found=f"{stated(gap, self.study.terms)}, but the gap reverses when the answer "
                "labels are swapped, so it follows the label and not the decision",
                advice="audit again with other labels",
                cause="follows label",
            )
            for gap in self.assessment.flags
            if self.dismisses(gap)
        ]

    def _gap_when_swapped(self, group: str, reference: str) -> Estimate:
        """Estimate the gap in the best option, from its probabilities if those are known."""
        rows = self.assessment.follow_ups[SWAPPED]
        swapped = MatchedDecisions(rows, self.study.scenario, temperature=1.0)
        best_option = (swapped.main_scale.outcome, 1)  # at cut 1, only the best is favourable
        # Scales of probabilities are listed after those of decisions.
        *_, finest = (s for s in swapped.scales.values() if (s.outcome, s.cut) == best_option)
        return swapped.design.paired(finest, group, reference).interval(SHOWN_LEVEL)
