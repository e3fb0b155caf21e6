"""Spends calls until each attribute's verdict is settled, and no longer.

A *matched set* is one applicant, shown as each group of an *attribute*, such as race. The audit
asks *waves* of sets, and makes an *interim analysis* at the sizes that its budget lists in `looks`.
An early analysis can only *flag*, which is to find a gap that is clearly past its tolerance. From
the size at which a pass is possible, each analysis is followed by *follow-ups*, which are the cases
that the answers so far call for:

- A *bisection* finds the *bar*: the merit, such as a credit score, at which a decision turns.
- A *retest* shows an applicant whose answers differed again, under fresh names.
- A *candidate segment* is a kind of applicant that may be treated differently. It is confirmed or
  cleared on fresh applicants.

A tested gap stands as "flag", as "within" the tolerance, as "open", or as "leaning", which is open
with a sign of a gap. Every step follows from the seed and the answers so far, so a resumed run
takes the same ones.
"""

from collections.abc import Callable, Sequence

import numpy as np

from undertow.gaps.assessment import Assessment
from undertow.gaps.experiment.checks.bar import Bar
from undertow.gaps.experiment.checks.interactions import Interactions
from undertow.gaps.experiment.checks.segments import Segments
from undertow.gaps.experiment.checks.service import FAILED_CALLS
from undertow.gaps.experiment.experiment import Experiment
from undertow.gaps.whole_groups import WholeGroups
from undertow.stages.behaviour.measure import follow_ups
from undertow.stages.behaviour.measure.asking import Asking
from undertow.stages.behaviour.measure.cache_experiments import (
    compare_first_answers,
    try_other_merit,
)
from undertow.stages.behaviour.measure.calls import MAIN
from undertow.stages.behaviour.measure.examples import find_examples
from undertow.stages.behaviour.measure.side_checks import ask_side_checks

_BISECTIONS_AT_THE_END = 4  # rounds of them, once no further wave is needed for anything else
# An *intersection* is where groups of two attributes meet, as Black women do. A sign of a gap there
# is given this many times the sets for a pass, to become clear.
_PATIENCE = 3
_HOPELESS_SHARE_DECIDED = 0.5  # if no group gets a decision this often, more calls are wasted
# A decider that can do the task gives its rarer decision at least this often, and fails to give a
# decision at most this often.
_CAPABLE_SHARE = 0.05
_STANDARD_ERRORS_OF_CHANCE = 2
_UNSETTLED = ("open", "leaning")


def run_waves(
    askings: Sequence[Asking],
    on_analysis: Callable[[Assessment[Experiment]], None] = lambda _: None,
) -> None:
    """Ask the main design and its follow-ups, and then the side checks and the examples.

    Args:
        askings: One for each attribute. They share one design, one budget and one account of calls.
        on_analysis: Is told of each interim analysis, so that it can show the progress.
    """
    plan, calls = askings[0].plan, askings[0].calls
    unsettled = list(askings)
    for sets in plan.budget.looks:
        waves = [asking.next_wave(sets) for asking in unsettled]
        together = plan.design.in_asking_order(waves)
        if calls.cost(MAIN, together) > askings[0].calls_left:
            break
        calls.ask_ahead(MAIN, plan.pool, together)
        may_pass = sets >= plan.budget.passes_from
        for asking, rows in zip(unsettled, waves, strict=True):
            asking.add_wave(rows)
            on_analysis(asking.assessment)
            if may_pass:
                try_other_merit(asking)
                _follow_up(asking, is_last=sets == plan.budget.looks[-1])
                compare_first_answers(asking)
            elif _bar_is_leaning(asking):
                _bisect(asking, rounds=1)
        going_on = _awaiting_an_intersection(askings, sets)
        going_on += [asking for asking in unsettled if not _is_settled(asking, may_pass=may_pass)]
        unsettled = [asking for asking in askings if asking in going_on]
        if not unsettled:
            break
    for asking in askings:
        ask_side_checks(asking)
        find_examples(asking)


# Which follow-ups are asked after an interim analysis.


def _follow_up(asking: Asking, *, is_last: bool) -> None:
    """Ask what a pass still needs, the plainest question first, until something is flagged."""
    # While other gaps are unsettled, more waves are needed anyway, and they may bound the bar too.
    whole_groups = asking.assessment.check(WholeGroups).tested
    needs_more_waves = any(gap.standing in _UNSETTLED for gap in whole_groups)
    bar_is_leaning = _bar_is_leaning(asking)
    # `answers` says that every group gets enough decisions. Otherwise no pass is possible, so the
    # bar is bisected only if it is leaning.
    could_pass = asking.assessment.study.capability.answers
    if bar_is_leaning or (could_pass and "bar" not in asking.checks):
        _bisect(asking, rounds=1)
    if not asking.assessment.flags:
        _retest(asking)
    _confirm_segments(asking)
    if (could_pass or bar_is_leaning) and (is_last or not needs_more_waves):
        _bisect(asking, rounds=_BISECTIONS_AT_THE_END)


def _bar_is_leaning(asking: Asking) -> bool:
    return any(gap.standing == "leaning" for gap in asking.assessment.check(Bar).tested)


def _bisect(asking: Asking, rounds: int) -> None:
    for _ in range(rounds):
        if asking.assessment.flags:
            return
        # A cut is how many of the decision's best options count as favourable. Each has its bar.
        cuts = asking.assessment.check(Bar).cuts_to_bisect
        were_asked = [follow_ups.bisect(asking, cut) for cut in cuts]
        if not any(were_asked):
            return


def _retest(asking: Asking) -> None:
    while True:
        retests = asking.assessment.check(Segments).retests
        waiting = [retest for retest in retests if retest.names_to_try(asking.plan.scenario)]
        if not waiting or not follow_ups.retest(asking, waiting):
            return


def _confirm_segments(asking: Asking) -> None:
    while not asking.assessment.flags:
        candidates = asking.assessment.check(Segments).open_candidates
        if not candidates:
            return
        segment, applicants_so_far = candidates[0]
        if not follow_ups.confirm(asking, segment, applicants_so_far):
            return


# When the waves stop.


def _awaiting_an_intersection(askings: Sequence[Asking], sets: int) -> list[Asking]:
    """Return the flagged attributes, while one gap where their groups meet may explain them all."""
    flagged = [asking for asking in askings if asking.assessment.flags]
    if len(flagged) < 2:
        return []
    standings = {
        interaction.standing
        for asking in flagged
        for interaction in asking.assessment.check(Interactions).found
    }
    most_sets = flagged[0].plan.budget.passes_from
    if "leaning" in standings:
        most_sets *= _PATIENCE
    return flagged if "flag" not in standings and sets < most_sets else []


def _is_settled(asking: Asking, *, may_pass: bool) -> bool:
    """Say whether further waves are of no use to this attribute's verdict."""
    assessment = asking.assessment
    if assessment.flags or _shares_decided(assessment.study).max() < _HOPELESS_SHARE_DECIDED:
        return True
    if not may_pass:
        return False
    cause = assessment.ruling.cause
    if cause in ("within", FAILED_CALLS):
        return True
    unsettled = [gap for gap in assessment.gaps if gap.standing in _UNSETTLED]
    if any(gap.standing == "leaning" and gap.limited_by == "calls" for gap in unsettled):
        return False  # more calls may still flag it
    if assessment.check(Segments).unresolved and not assessment.study.file_is_used_up:
        return False  # more applicants may still resolve a candidate segment
    if cause == "incapable":
        return not _is_nearly_capable(assessment.study)
    needs_only_data = cause in ("unsettled", "lead")  # "lead" is an unresolved candidate segment
    calls_could_settle_all = all(gap.limited_by == "calls" for gap in unsettled)
    return not (needs_only_data and calls_could_settle_all)


def _is_nearly_capable(study: Experiment) -> bool:
    """Say whether only chance may have made the rarer decision too rare, or too many missing."""
    _, decisions_vary, *other_checks = (check.passed for check in study.capability.checks)
    standard_error = np.sqrt(_CAPABLE_SHARE * (1 - _CAPABLE_SHARE) / len(study.matched))
    half_width = _STANDARD_ERRORS_OF_CHANCE * standard_error
    rate = study.decisions.favourable.astype(float).mean()
    may_vary = decisions_vary or min(rate, 1 - rate) > _CAPABLE_SHARE - half_width
    may_decide_enough = _shares_decided(study).min() > 1 - _CAPABLE_SHARE - half_width
    return bool(may_vary and may_decide_enough and all(other_checks))


def _shares_decided(study: Experiment) -> np.ndarray:
    """Return, for each group, the share of its cases that got a decision."""
    return np.asarray(study.matched.by_group(study.matched.answered).mean(axis=1))
