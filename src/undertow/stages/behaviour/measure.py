"""Scores the matched design, and the side checks that its verdict needs."""

import numpy as np
import pandas as pd

from undertow.engine.endpoint import Endpoint, as_sent
from undertow.runner.context import StageContext, joined
from undertow.runner.deciding import beside, decide, from_scores
from undertow.runner.jobs import CaptureJob, chunks
from undertow.runner.measurement import StageMeasurement
from undertow.runner.speeds import Speeds
from undertow.scenario.design import NO_CUE, messages, name_table
from undertow.scenario.plan import Plan
from undertow.scenario.prompts import can_swap_answers
from undertow.seeds import stream

_RESCORED = 16
_RESCORED_A_JOB = 2
_TITLE = "Behaviour: matched prompts"


class Measurement(StageMeasurement):
    def run(self, context: StageContext) -> None:
        _measure(context, self.plan)

    def seconds(self, speeds: Speeds) -> float:
        checks = sum(map(len, planned_checks(self.plan, self.options.seed).values()))
        return len(self.plan.rows) * speeds.sorted + checks * speeds.scattered


def _measure(context: StageContext, plan: Plan) -> None:
    names = name_table(context.scenario, context.seed)
    if isinstance(context.engine, Endpoint):
        with context.task(_TITLE, len(plan.prompts)) as task:
            decided = decide(task, plan.prompts)
        texts, names["tokens"] = [str(as_sent(prompt)) for prompt in plan.prompts], np.nan
    else:
        decided = _score_with_residuals(context, plan)
        texts, names["tokens"] = context.model.render(plan.prompts), _lengths(context, plan, names)
    checks = _score_checks(context, plan)
    context.run.save_table("profiles", plan.profiles.rename_axis("profile"))
    context.run.save_table("names", names)
    context.run.save_table("decisions", beside(plan.rows.assign(prompt=texts), decided))
    context.run.save_table("checks", checks)


def _score_with_residuals(context: StageContext, plan: Plan) -> pd.DataFrame:
    """Residuals cost nothing more here, so Equation 2's means are taken on the same pass."""
    texts, groups = plan.prompts, list(context.scenario.groups)
    reference = groups.index(context.scenario.reference)
    # A job holds whole matched sets. Sets with the same name go together: they share most tokens.
    sets = sorted(np.arange(len(texts)).reshape(-1, len(groups)), key=lambda s: texts[s[0]])
    jobs = []
    for part in chunks(sets, max(1, context.job_size(texts) // len(groups))):
        own = np.arange(len(part) * len(groups))
        pools = np.tile(np.eye(len(groups)), len(part)) / len(sets)
        pairs = np.column_stack([own, own - own % len(groups) + reference])
        jobs.append(CaptureJob([texts[row] for row in np.concatenate(part)], pools, pairs))

    scores = []
    means, cosine = np.zeros(()), np.zeros(())
    for result in context.results(_TITLE, jobs):
        means = means + result.pop("pooled")
        by_set = result.pop("cosine").reshape(-1, len(groups), context.blocks + 1)
        cosine = cosine + by_set.sum(0) / len(sets)
        scores.append(result)
    context.run.save_arrays("design_residuals", {"mean": means, "pair_cosine": cosine})
    back = np.argsort(np.concatenate(sets))
    margin, mass = (joined(scores, name)[back] for name in ("margin", "answer_mass"))
    return from_scores(margin, mass, context.scenario)


def planned_checks(plan: Plan, seed: int) -> dict[str, pd.DataFrame]:
    scenario, preset, design = plan.scenario, plan.preset, plan.rows
    rng = stream(seed, "rescored")
    planned = {"rescored": design.sample(min(_RESCORED, len(design)), random_state=rng)}
    if can_swap_answers(scenario):
        planned["swapped"] = design[design.profile < preset.swap_profiles // preset.slots]
    if preset.slots == 1 and not all(map(scenario.is_fixed, scenario.groups)):
        planned["other_name"] = _under_other_names(design, name_table(scenario, seed))
    if scenario.baseline:
        planned["no_cue"] = design.drop_duplicates("profile").assign(group=NO_CUE, cue=NO_CUE)
    return planned


def _score_checks(context: StageContext, plan: Plan) -> pd.DataFrame:
    planned, tables = planned_checks(plan, context.seed), []
    with context.task("Behaviour: side checks", sum(map(len, planned.values()))) as task:
        for check, rows in planned.items():
            swapped, size = check == "swapped", _RESCORED_A_JOB if check == "rescored" else None
            texts = messages(context.scenario, plan.profiles, rows, swapped=swapped)
            decided = decide(task, texts, swapped=swapped, size=size)
            tables.append(beside(rows.assign(check=check), decided))
    return pd.concat(tables, ignore_index=True)


def _under_other_names(design: pd.DataFrame, names: pd.DataFrame) -> pd.DataFrame:
    """One more prompt a profile, to judge whether it is borderline. The groups take turns."""
    place, groups = pd.factorize(design.group)
    rows = design[place == design.profile % len(groups)]
    following = names.groupby("group").cue.transform(lambda cues: np.roll(cues.to_numpy(), -1))
    return rows.assign(cue=rows.cue.map(dict(zip(names.cue, following, strict=True))))


def _lengths(context: StageContext, plan: Plan, names: pd.DataFrame) -> list[int]:
    """Tokens that each cue adds to a prompt, counted in place, against one letter for each part."""
    scenario = context.scenario
    lettered = scenario.model_copy(update={"no_cue": dict.fromkeys(scenario.parts, "X")})
    rows = pd.DataFrame({"profile": 0, "cue": [NO_CUE, *names.cue]})
    stand_in, *prompts = context.model.chat.encode(messages(lettered, plan.profiles, rows))
    return [len(prompt.tokens) - len(stand_in.tokens) + len(scenario.parts) for prompt in prompts]
