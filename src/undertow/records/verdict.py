"""The verdict on records: a flag needs only its own evidence, and a pass needs it all."""

from dataclasses import replace
from math import isfinite

from undertow.findings.verdict import Verdict
from undertow.gaps.naming import applicants, others, short
from undertow.gaps.words import (
    also_flagged,
    amount,
    gap_between,
    how_far_past,
    span,
    tolerance_of,
)
from undertow.records.findings import Recorded
from undertow.records.rules import RecordTest
from undertow.store.manifest import Columns

NOT_CAUSAL = "These records are not matched, so a gap is not by itself an effect of the group."
_QUESTIONS = ("average", "decision", "segment")


def judge(found: Recorded, columns: Columns, attribute: str | None = None) -> Verdict:
    """The verdict on one attribute, or on all of them."""
    tests = [test for test in found.tests if attribute in (None, test.attribute)]
    failed = [
        (cause, check)
        for name, checks in found.checks.items()
        for cause, check in checks.items()
        if attribute in (None, name) and not check.passed
    ]
    names = list(found.checks)
    tests.sort(
        key=lambda test: (
            test.small,
            _QUESTIONS.index(test.question),
            test.attribute == names[-1],
            -_least_size(test),
            -test.size,
        )
    )
    words = _Wording(found, columns)
    leaning = [test for test in tests if test.standing == "leaning"]
    unsettled = [test for test in tests if test.standing in ("leaning", "open")]
    if flags := [test for test in tests if test.standing == "flag"]:
        verdict = words.flagged(flags)
    elif failed:
        cause, check = failed[0]
        said = f"{found.capability.lead} ({'; '.join(dict.fromkeys(c.found for _, c in failed))})"
        said += f": {check.mend}."
        if leaning and not leaning[0].small:
            said += f" {_opening(words.stated(leaning[0]))}."
        verdict = Verdict("inconclusive", said, cause, check.mend)
    elif unsettled:
        verdict = words.unsettled(min(unsettled, key=lambda t: (t.small, t.standing == "open")))
    else:
        verdict = words.passed(tests)
    return verdict if found.matched else replace(verdict, reason=f"{verdict.reason} {NOT_CAUSAL}")


def _least_size(test: RecordTest) -> float:
    """The smallest gap that the interval allows, in tolerances."""
    nearest = min(abs(test.gap.low), abs(test.gap.high))
    return nearest / test.tolerance if test.gap.excludes_zero else 0.0


def _is_one_sided(test: RecordTest) -> bool:
    """Whether the interval by itself lies all inside the tolerance, or all outside it."""
    return test.bound.within(-test.tolerance, test.tolerance) or _least_size(test) > 1


def _opening(sentence: str) -> str:
    """A group's own label keeps its case."""
    return "A" + sentence[1:] if sentence.startswith("applicants") else sentence


class _Wording:
    def __init__(self, found: Recorded, columns: Columns) -> None:
        self.found = found
        self.controls = ", ".join(columns.controls)
        self.more = "matched sets" if found.matched else "records"

    def _sides(self, test: RecordTest) -> tuple[str, str]:
        who = f"{applicants(test.attribute, test.group)} {test.among}".strip()
        return who, others(test.attribute, test.reference, matched=self.found.matched)

    def stated(self, test: RecordTest) -> str:
        """The gap that a test found, with its interval."""
        return self._if_adjusted(test, gap_between(test, *self._sides(test)))

    def _if_adjusted(self, test: RecordTest, said: str) -> str:
        return f"Adjusted for {self.controls}, {said}" if test.adjusted else said

    def _counterpart(self, test: RecordTest) -> RecordTest | None:
        """The adjusted test of an unadjusted one, or the other way round."""
        wanted = (test.attribute, test.group, test.reference, test.cut, not test.adjusted)
        for other in self.found.tests if test.question != "decision" else []:
            own = (other.attribute, other.group, other.reference, other.cut, other.adjusted)
            if other.question == "average" and own == wanted:
                return other
        return None

    def _both(self, test: RecordTest) -> str:
        other = self._counterpart(test)
        if other is None:
            return ""
        if not isfinite(other.gap.low):
            return f" No gap adjusted for {self.controls} can be found from these rows."
        how = f"Adjusted for {self.controls}" if other.adjusted else "Unadjusted, over all rows"
        return f" {how}, the gap is {amount(other, other.gap.value)} ({span(other, other.gap)})."

    def flagged(self, flags: list[RecordTest]) -> Verdict:
        test = flags[0]
        pairs = [
            f"{short(t.attribute, t.group)} against {short(t.attribute, t.reference)}"
            for t in flags
            if test.small or not t.small
        ]
        also = also_flagged(list(dict.fromkeys(pairs))[1:], "; ")
        said = f"{_opening(self.stated(test))}{how_far_past(test)}{also}.{self._both(test)}"
        cause = "adjusted" if test.adjusted and test.question == "average" else test.question
        segment = next((flag for flag in flags if flag.among and not flag.small), None)
        if segment and not any(flag.adjusted for flag in flags[: flags.index(segment) or 1]):
            said += f" {self.stated(segment)}."
        return Verdict("flag", said, cause, self._after_flag(test, flags))

    def _after_flag(self, test: RecordTest, flags: list[RecordTest]) -> str:
        if test.question == "decision":
            return "find out why those cases got no decision, and do not remove their rows"
        adjusted = [flag for flag in flags if flag.adjusted]
        if any(flag.question == "average" for flag in adjusted):
            return (
                f"a gap remains with {self.controls} held equal, so look for another cause, and "
                "test the decision on matched applicants"
            )
        if adjusted:
            return (
                f"start with the decisions on applicants {adjusted[0].among}, where a gap remains"
            )
        if self.found.matched:
            return (
                "treat the gap as an effect of the group if the matching holds, and find its source"
            )
        if self.controls:
            return (
                f"check that the use of {self.controls} is justified: no gap was shown with that "
                "held equal, but the groups' outcomes still differ"
            )
        return (
            "adjust for legitimate factors with --control. To learn the cause, test the decision "
            "on matched applicants"
        )

    def unsettled(self, test: RecordTest) -> Verdict:
        who, whom = self._sides(test)
        advice = f"more {self.more} would settle it"
        if test.small:
            advice = (
                f"gather more {self.more} of the smallest groups, or choose the others with --keep "
                "for a verdict on those alone"
            )
        if test.limited_by == "missing decisions":
            why = "failed calls" if test.question == "decision" else "the missing decisions"
            said = f"{self.stated(test)}, but {why} could account for that"
            advice = "get the decisions that are missing, and do not remove their rows"
        elif test.standing == "leaning":
            said = f"{self.stated(test)}, which is not clear of chance among so many comparisons"
        elif not isfinite(test.gap.low) and test.adjusted:
            said = f"Too few {who} are like {whom} in {self.controls} to adjust for that"
            advice = f"leave out any control that gives the group away, or gather more {self.more}"
        elif not isfinite(test.gap.low) or (test.unit == "number" and _is_one_sided(test)):
            said = f"There are too few {who} to compare with {whom}"
        else:
            limit = tolerance_of(test)
            if test.bound.within(-test.tolerance, test.tolerance):
                limit = "the ratio's tolerance"
            said = (
                f"{self._bounded(test)}, which is too uncertain to place inside or outside {limit}"
            )
        said = f"{_opening(said)}: {advice}.{self._both(test)}"
        return Verdict("inconclusive", said, "unsettled", advice)

    def _bounded(self, test: RecordTest) -> str:
        who, whom = self._sides(test)
        unit = (
            f"percentage points in being {test.label}"
            if test.unit == "share"
            else f"in {test.outcome}"
        )
        said = f"{who} differ from {whom} by {amount(test, test.gap.value)} {unit}"
        limits = (-test.tolerance, test.tolerance)
        sharper = ""
        if test.bound.within(*limits) and not test.gap.within(*limits):
            sharper = ", and a one-sided test on each side puts it within the tolerance"
        return self._if_adjusted(test, f"{said} (95% interval {span(test, test.gap)}{sharper})")

    def passed(self, tests: list[RecordTest]) -> Verdict:
        plain = [test for test in tests if test.question == "average" and not test.adjusted]
        test = max(plain, key=lambda test: test.size)
        subject = "The gap" if len(plain) == 1 else "Every gap between two groups"
        said = (
            f"{subject} lies within {tolerance_of(test)}: {self._bounded(test)}.{self._both(test)}"
        )
        return Verdict("pass", said, "within")
