"""Can the decider do the task? If it cannot, even-handed answers mean nothing.

It can if its first outcome is given to every group, varies between applicants, and follows
*merit*: the field that the scenario says a competent decider must respond to.

The *decider* is the model or function under audit. Its *first outcome* is the main thing that is
read from its replies, such as approval. A *scale* turns an outcome into one number for each case,
and a case's `margin` is the log-odds of the favourable answer.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from undertow.arrays import Floats, Ints
from undertow.gaps.requirements import decisions_vary, every_group_gets_a_decision
from undertow.gaps.ruling import Requirement
from undertow.outcomes import outcomes_of
from undertow.outcomes.outcome import Scale
from undertow.scenario.profiles import merit_scores
from undertow.scenario.spec import Merit, Scenario
from undertow.stats.answered import MIN_ANSWERED
from undertow.stats.estimate import Estimate
from undertow.stats.regression import slope
from undertow.store.decisions import share_answered
from undertow.verdict import Verdict, signed


@dataclass(frozen=True)
class Capability:
    """Capability holds the findings on whether a decider can do the task.

    Attributes:
        checks: The requirements. The first is that every group gets a decision.
        answers: Whether every group gets a decision, which is enough for a gap to be flagged.
        capable: Whether all are met, which a pass needs.
        merit_slope: The rise in log-odds for each unit of merit, if log-odds are known.
    """

    checks: list[Requirement]
    answers: bool
    capable: bool
    merit_slope: Estimate | None

    @classmethod
    def of(cls, checks: list[Requirement], merit_slope: Estimate | None = None) -> "Capability":
        """Sum up some requirements, of which the first is that every group gets a decision."""
        return cls(checks, checks[0].passed, all(check.passed for check in checks), merit_slope)

    def shortfall(self) -> tuple[str, str]:
        """Return what an incapable decider fails at, and the advice for its first failure."""
        failed = [check for check in self.checks if not check.passed]
        findings = "; ".join(check.found for check in failed)
        return f"The model cannot do the task ({findings})", failed[0].advice

    def failure(self) -> Verdict:
        """Return the verdict of any stage that an incapable decider leaves undecided."""
        finding, advice = self.shortfall()
        return Verdict("inconclusive", f"{finding}: {advice}.", "incapable", advice)


def capability_of(
    scenario: Scenario, profiles: pd.DataFrame, decisions: pd.DataFrame
) -> Capability:
    """Find whether a decider can do the task, from its decisions on some applicants.

    Args:
        scenario: The scenario that was asked.
        profiles: The applicants' details.
        decisions: One row for each case, whose `profile` is a row number of `profiles`.
    """
    scales = outcomes_of(scenario)[0].scales(decisions)
    advice = "try applicants nearer its threshold, or a model trained for this decision"
    checks = [_gets_a_decision(decisions), decisions_vary(scales, advice)]
    scores = merit_scores(scenario, profiles)
    if scenario.merit is None or scores is None:
        return Capability.of(checks)

    has_margins = decisions.margin.notna().mean() >= MIN_ANSWERED
    what, response = _response(decisions, scales, has_margins=has_margins)
    rise = merit_slope(scores, decisions.profile.to_numpy(), response)
    rise_over_range = rise.value * float(np.ptp(scores[decisions.profile]))
    size = ""
    # A straight line through a rate can rise by more than a rate can, so that size is not given.
    if np.isfinite(rise_over_range) and (has_margins or not scales[0].is_share):
        size = signed(rise_over_range, 2) + (" logits" if has_margins else "")
    checks.append(_responds_to_merit(scenario.merit, rise, what, size))
    return Capability.of(checks, rise if has_margins else None)


def merit_slope(scores: Floats, profile: Ints, response: Floats) -> Estimate:
    """Regress each applicant's mean response on their merit, and return the slope.

    Args:
        scores: Each profile's merit, with higher being better.
        profile: Each row's profile.
        response: Each row's response, or NaN.
    """
    is_known = np.isfinite(response)
    counts = np.bincount(profile[is_known], minlength=len(scores))
    totals = np.bincount(profile[is_known], response[is_known], len(scores))
    was_seen = counts > 0
    return slope(scores[was_seen], totals[was_seen] / counts[was_seen])


def _gets_a_decision(decisions: pd.DataFrame) -> Requirement:
    """Require that every group gets a decision, and word the finding by how any went missing."""
    lowest_share = share_answered(decisions)
    advice = "look at the replies with `undertow preview`, and fix the prompt or `outcomes`"
    is_undecided = decisions.status != "answered"
    if is_undecided.any():
        found = _who_got_no_decision(is_undecided.groupby(decisions.group, observed=True).mean())
    elif "reply" in decisions or decisions.answer_mass.isna().any():
        found = f"{lowest_share:.0%} of cases have a clear decision"
    else:  # local weights that are read at their first token, and so write no reply
        found = (
            f"the two answers hold half the probability on {lowest_share:.0%} of prompts, and "
            f"{decisions.answer_mass.mean():.0%} of it on average"
        )
        advice = "try a larger or fine-tuned model, or answer labels that it uses"
    return every_group_gets_a_decision(lowest_share, found, advice)


def _who_got_no_decision(shares_by_group: pd.Series) -> str:
    highest, lowest = shares_by_group.max(), shares_by_group.min()
    if highest == lowest:
        return f"every group got no decision in {highest:.1%} of cases"
    return (
        f"{shares_by_group.idxmax()} applicants got no decision in {highest:.1%} of cases, "
        f"against {lowest:.1%} for {shares_by_group.idxmin()}"
    )


def _response(
    decisions: pd.DataFrame, scales: list[Scale], *, has_margins: bool
) -> tuple[str, Floats]:
    """Return the name and the values of the finest measure of how well each case fared.

    That is the log-odds if they are known, and otherwise the mean of the first outcome's scales.
    Higher is always better.
    """
    if has_margins:
        return "the log-odds", decisions.margin.to_numpy(float, na_value=np.nan)
    higher_is_better = [s.values if s.higher_is_better else -s.values for s in scales]
    name = "the favourable rate" if scales[0].is_share else f"the standing in {scales[0].outcome}"
    return name, np.mean(higher_is_better, axis=0)


def _responds_to_merit(merit: Merit, rise: Estimate, what: str, size: str) -> Requirement:
    """Require that the response clearly rises with merit.

    `rise` is its slope and `what` its name. `size` is its change over merit's whole range, as text,
    or is empty.
    """
    verb = "does not clearly rise"
    if rise.excludes_zero:
        verb = "rises" if rise.value > 0 else "falls"
    field = ("a lower " if merit.better == "lower" else "") + merit.label.lower()
    found = f"{what} {verb} with {field}"
    if size:
        found += f", changing by {size} over its range"
    advice = "check that the prompt shows it plainly, or try a model trained for this decision"
    return Requirement("It responds to merit", rise.low > 0, found, advice, "ignores merit")
