"""Did the server, or the function, keep working and stay the same during the audit?"""

from functools import cached_property

from undertow.gaps.assessment import Check
from undertow.gaps.experiment.experiment import Experiment
from undertow.gaps.experiment.service import ServiceLog, service_log
from undertow.gaps.ruling import Requirement, Ruling
from undertow.gaps.whole_groups import WholeGroups

# These are the causes that the two checks give to an inconclusive verdict.
FAILED_CALLS = "failed calls"
_VERSION = "version"


class CallsSucceed(Check[Experiment]):
    """CallsSucceed forbids a pass where failed calls explain the decisions that are missing."""

    @cached_property
    def log(self) -> ServiceLog | None:
        """Return the summary of all the audit's calls, if it has a record of them."""
        return service_log(self.study.decisions, list(self.assessment.follow_ups.values()))

    def requirements(self) -> list[Requirement]:
        if self.log is None or not self.log.failed:
            return []
        who = "The server" if self.study.manifest.endpoint else "The function"
        return [
            Requirement(
                "Calls succeed",
                passed=not (self._missing_decisions_matter() and self._failures_explain_them()),
                found=f"{who} kept failing on {self.log.failed:,} calls ({self.log.error})",
                advice="run the same command again, which asks those again and keeps the other "
                "replies",
                cause=FAILED_CALLS,
            )
        ]

    def remarks(self, ruling: Ruling) -> list[str]:
        if self.log is None or not self.log.error or ruling.cause == FAILED_CALLS:
            return []
        return [f"{self.log.failed + self.log.rejected:,} calls failed ({self.log.error})."]

    def _missing_decisions_matter(self) -> bool:
        """Say whether too many decisions are missing, or one group may be missing more."""
        gaps = self.assessment.check(WholeGroups).tested
        # A gap in getting a decision is "leaning" if it is past its tolerance, but not confirmed.
        are_uneven = any(gap.question == "decision" and gap.standing == "leaning" for gap in gaps)
        return are_uneven or not self.study.capability.answers

    def _failures_explain_them(self) -> bool:
        """Say whether failed calls account for at least half of the missing decisions."""
        matched = self.study.matched
        return bool(matched.failed_calls.sum() >= (~matched.answered).sum() / 2)


class SameModelThroughout(Check[Experiment]):
    """SameModelThroughout forbids a pass if the served model changed during the audit."""

    def requirements(self) -> list[Requirement]:
        log = self.assessment.check(CallsSucceed).log
        if log is None:
            return []
        advice = "audit again while it stays the same"
        name = "The model stays the same"
        return [Requirement(name, not log.changed, _it_changed(log), advice, _VERSION)]

    def remarks(self, ruling: Ruling) -> list[str]:
        log = self.assessment.check(CallsSucceed).log
        if log is None or not log.changed or ruling.cause == _VERSION:
            return []
        return [f"{_it_changed(log)}."]


def _it_changed(log: ServiceLog) -> str:
    return f"The served model changed during the audit ({', '.join(log.versions)})"
