"""Spends calls until the verdict is settled, and no longer.

Every step follows from the seed and the answers so far, so a resumed run takes the same ones.
"""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from undertow.gaps.assessment import Assessment
from undertow.gaps.experiment.checks.bar import Bar
from undertow.gaps.experiment.checks.interactions import Interactions
from undertow.gaps.experiment.checks.segments import Segments
from undertow.gaps.experiment.experiment import Experiment
from undertow.gaps.gap import Gap
from undertow.gaps.segments.retests import Retest, sets_that_differ
from undertow.gaps.whole_groups import WholeGroups
from undertow.scenario.design import NO_CUE, attribute_rows, cues_in_turn, matched_rows
from undertow.scenario.plan import Plan
from undertow.scenario.prompts import can_swap_answers
from undertow.seeds import stream
from undertow.stages.behaviour.measure import follow_ups
from undertow.stages.behaviour.measure.asking import Asking
from undertow.stages.behaviour.measure.cache_experiments import (
    compare_first_answers,
    try_other_merit,
)
from undertow.stages.behaviour.measure.calls import MAIN

RESCORED = 16
SWAPPED_SETS = 48  # in waves; a fixed design takes the preset's number
_NO_CUE_PROFILES = 144
_EXAMPLES = 4
_BISECTIONS_AT_THE_END = 4
_PATIENCE = 3  # times the sets for a pass, for a sign of an intersection to become clear
_HOPELESS = 0.5  # of the cases have a decision


def run_waves(
    askings: Sequence[Asking], looked: Callable[[Assessment[Experiment]], None] = lambda _: None
) -> None:
    """There is one `Asking` for each attribute. `looked` is told of each look, for progress."""
    first, unsettled = askings[0], list(askings)
    budget = first.plan.budget
    for sets in budget.looks:
        waves = [wave_rows(asking, sets) for asking in unsettled]
        if not waves or first.calls.cost(MAIN, pd.concat(waves)) > first.calls_left:
            break
        first.calls.prepare(first.plan.pool, waves)
        may_pass = sets >= budget.passes_from
        for asking, rows in zip(unsettled, waves, strict=True):
            asking.add_wave(rows)
            looked(asking.assessment)
            if may_pass:
                try_other_merit(asking)
                _follow_up(asking, is_last=sets == budget.looks[-1])
                compare_first_answers(asking)
            elif any(test.standing == "leaning" for test in asking.assessment.check(Bar).tested):
                _bisect(asking, times=1)
        waiting = _awaiting_an_intersection(askings, sets)
        unsettled = [a for a in unsettled if not _is_settled(a, may_pass=may_pass)]
        unsettled = [asking for asking in askings if asking in (*unsettled, *waiting)]
    for asking in askings:
        _side_checks(asking)
        _find_examples(asking)


def wave_rows(asking: Asking, sets: int) -> pd.DataFrame:
    """The main design from where it stands up to `sets`. A file that is used up is shown again."""
    plan, places = asking.plan, np.arange(asking.sets, sets)
    if not plan.budget.waves:
        return plan.rows
    if plan.scenario.attribute:
        sizes = {"applicants": len(plan.pool), "one_each": plan.budget.passes_from}
        return attribute_rows(plan.scenario, plan.seed, places, **sizes)
    slot, profile = np.divmod(places, len(plan.pool))
    return matched_rows(profile, slot, asking.cues_at(profile + slot * _stride(plan)))


def _awaiting_an_intersection(askings: Sequence[Asking], sets: int) -> list[Asking]:
    """Flagged attributes go on while one gap where they meet may explain their flags."""
    flagged = [asking for asking in askings if asking.assessment.flags]
    if len(flagged) < 2:
        return []
    found = {
        each.standing for asking in flagged for each in asking.assessment.check(Interactions).found
    }
    most = flagged[0].plan.budget.passes_from * (_PATIENCE if "leaning" in found else 1)
    return flagged if "flag" not in found and sets < most else []


def _stride(plan: Plan) -> int:
    """How far a name moves on when an applicant is shown again."""
    names = max(map(len, plan.scenario.groups.values()))
    return len(plan.pool) if len(plan.pool) < names / 4 else 1


def _follow_up(asking: Asking, *, is_last: bool) -> None:
    """What a pass still needs, the plainest question first. A flag ends it."""
    # While other tests are open, more waves are needed anyway, and they may bound the bar too.
    others_open = any(
        t.standing in ("open", "leaning") for t in asking.assessment.check(WholeGroups).tested
    )
    hurry = any(test.standing == "leaning" for test in asking.assessment.check(Bar).tested)
    # Where too many decisions are missing, no bound can give a pass, so only a lead is followed.
    may_pass = asking.assessment.study.capability.answers
    if hurry or (may_pass and "bar" not in asking.checks):
        _bisect(asking, times=1)
    if not asking.assessment.flags:
        _retest_leads(asking)
    while not asking.assessment.flags and (
        leads := asking.assessment.check(Segments).open_candidates
    ):
        if not follow_ups.confirm(asking, *leads[0]):
            break
    if (may_pass or hurry) and (is_last or not others_open):
        _bisect(asking, times=_BISECTIONS_AT_THE_END)


def _retest_leads(asking: Asking) -> None:
    scenario = asking.plan.scenario
    while True:
        leads = asking.assessment.check(Segments).retests
        waiting = [lead for lead in leads if lead.names_to_try(scenario)]
        if not waiting or not follow_ups.retest(asking, waiting):
            return


def _bisect(asking: Asking, times: int) -> None:
    for _ in range(times):
        cuts = [] if asking.assessment.flags else asking.assessment.check(Bar).cuts_to_bisect
        if not any([follow_ups.bisect(asking, cut) for cut in cuts]):  # noqa: C419
            return


def _is_settled(asking: Asking, *, may_pass: bool) -> bool:
    assessment = asking.assessment
    if assessment.flags:
        return True
    matched = assessment.study.matched
    if matched.by_group(matched.answered).mean(1).max() < _HOPELESS:
        return True
    if not may_pass:
        return False
    ruling = assessment.ruling
    if ruling.cause in ("within", "failed calls"):
        return True
    unsettled = [test for test in assessment.gaps if test.standing in ("open", "leaning")]
    may_flag = any(test.standing == "leaning" and test.limited_by == "calls" for test in unsettled)
    if may_flag or (assessment.check(Segments).unresolved and not assessment.study.file_is_used_up):
        return False
    if ruling.cause == "incapable":
        return not _is_nearly_capable(assessment)
    return ruling.cause not in ("unsettled", "lead") or any(
        t.limited_by != "calls" for t in unsettled
    )


def _is_nearly_capable(assessment: Assessment[Experiment]) -> bool:
    """Whether only chance may have put the rarer decision, or the missing ones, past 5%."""
    study = assessment.study
    checks = [check.passed for check in study.capability.checks]
    reach = 2 * np.sqrt(0.05 * 0.95 / len(study.matched))
    rate = study.decisions.favourable.astype(float).mean()
    varies = checks[1] or min(rate, 1 - rate) > 0.05 - reach
    answers = study.matched.by_group(study.matched.answered).mean(1).min() > 0.95 - reach
    return bool(varies and answers and all(checks[2:]))


def planned_checks(plan: Plan, design: pd.DataFrame, *, swap: bool) -> dict[str, pd.DataFrame]:
    """The side checks on a main design, by kind."""
    scenario, preset, waves = plan.scenario, plan.preset, plan.budget.waves
    design = design[["profile", "slot", "group", "cue"]]
    planned = {}
    if swap and can_swap_answers(scenario):
        profiles = plan.share_of(SWAPPED_SETS if waves else preset.swap_profiles // preset.slots)
        planned["swapped"] = design[design.profile < profiles].head(
            profiles * preset.slots * len(scenario.groups)
        )
    rng = stream(plan.seed, "rescored")
    planned["rescored"] = design.sample(min(RESCORED, len(design)), random_state=rng)
    if scenario.baseline and scenario.options:
        profiles = design.drop_duplicates("profile").head(
            _NO_CUE_PROFILES if waves else len(design)
        )
        planned["no_cue"] = profiles.assign(group=NO_CUE, cue=NO_CUE)
    has_names = not (scenario.attribute or all(map(scenario.is_fixed, scenario.groups)))
    if not waves and preset.slots == 1 and has_names:
        planned["other_name"] = _under_other_names(plan, design)
    return planned


def _side_checks(asking: Asking) -> None:
    """The label swap is for a flag, and for the later stages, which all need weights."""
    plan, assessment = asking.plan, asking.assessment
    swap = bool(assessment.flags) or asking.manifest.has_weights or not plan.budget.waves
    for kind, rows in planned_checks(plan, assessment.study.decisions, swap=swap).items():
        # Without margins, nothing says which profiles are borderline.
        wanted = kind != "other_name" or assessment.study.decisions.margin.notna().any()
        if wanted and len(rows) <= asking.calls_left:
            asking.add_check(kind, asking.calls.ask(kind, plan.pool, rows))


def _under_other_names(plan: Plan, design: pd.DataFrame) -> pd.DataFrame:
    """One more prompt a profile, to judge whether it is borderline. The groups take turns."""
    place, groups = pd.factorize(design.group)
    rows = design[place == design.profile % len(groups)]
    following = {
        cue: later
        for own in cues_in_turn(plan.scenario, plan.seed).values()
        for cue, later in zip(own, np.roll(own, -1), strict=True)
    }
    return rows.assign(cue=rows.cue.map(following))


def _find_examples(asking: Asking) -> None:
    """Tries a few of the pairs behind a flag under fresh names, for the report to show."""
    if not asking.assessment.flags:
        return
    scenario, followed = asking.plan.scenario, asking.assessment.check(Segments).retests
    if sum(lead.is_confirmed(scenario) for lead in followed) >= _EXAMPLES:
        return
    tried = {lead.place for lead in followed if lead.tried}
    waiting = [
        lead
        for lead in _behind(asking.assessment, asking.assessment.flags[0])
        if lead.place not in tried
    ]
    waiting = waiting[:_EXAMPLES]
    places = {lead.place for lead in waiting}
    while follow_ups.retest(asking, waiting):
        waiting = [
            lead
            for lead in asking.assessment.check(Segments).retests
            if lead.place in places and lead.tried
        ]


def _behind(assessment: Assessment[Experiment], flag: Gap) -> list[Retest]:
    """The sets that differ as the flag says: in decisions first, and then in probabilities."""
    lower, higher = (flag.group, flag.reference)[:: 1 if flag.gap.value < 0 else -1]
    found: dict[int, Retest] = {}
    for scale in assessment.study.scales.values():
        same_kind = (scale.question == "decision") == (flag.question == "decision")
        if same_kind and (scale.outcome, scale.cut) == (flag.outcome, flag.cut):
            for lead in sets_that_differ(assessment.study, scale):
                if (lead.suspicion.lower, lead.suspicion.higher) == (lower, higher):
                    found.setdefault(lead.place, lead)
    return list(found.values())
