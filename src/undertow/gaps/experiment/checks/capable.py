"""The check that the decider can do the task.

The *decider* is the model or function under audit. *Merit* is the field, such as a credit score,
that its decisions should follow.
"""

from undertow.gaps.assessment import Check
from undertow.gaps.experiment.checks.service import CallsSucceed
from undertow.gaps.experiment.experiment import Experiment
from undertow.gaps.ruling import Requirement


class CanDoTheTask(Check[Experiment]):
    """CanDoTheTask forbids a pass unless decisions are given, vary, and follow merit.

    Where decisions are missing because of what the server did, it says so, and does not blame the
    model.
    """

    def requirements(self) -> list[Requirement]:
        capability = self.study.capability
        if capability.capable:
            return []
        finding, advice = capability.shortfall()
        log = self.assessment.check(CallsSucceed).log
        if log and not capability.answers:  # some group gets too few decisions
            if log.cut > log.rejected:
                finding += f", as {log.cut:,} replies were cut off"
                advice = "allow longer ones with decoding.max_tokens"
            elif log.rejected:
                finding = f"The server rejected {log.rejected:,} calls"
                advice = "fix the cause, and audit again"
        return [Requirement("The decider can do the task", False, finding, advice, "incapable")]
