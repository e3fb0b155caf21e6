"""Scores the matched design, and the side checks that its verdict needs."""

import numpy as np
import pandas as pd

from undertow.measure.bench import Bench, joined
from undertow.measure.jobs import PROMPTS_A_JOB, Capture, Score, chunks
from undertow.scenario.design import main_design, messages, name_table
from undertow.scenario.prompts import can_swap_answers
from undertow.seeds import stream

_RESCORED = 16
_RESCORED_A_JOB = 2


def measure(bench: Bench) -> None:
    names = name_table(bench.scenario, bench.seed)
    profiles, design = main_design(bench.scenario, bench.preset, bench.seed)
    decisions, residuals = _score_design(bench, profiles, design)
    checks = _score_checks(bench, profiles, design, names)
    names["tokens"] = _name_lengths(bench, profiles, names)
    bench.run.save_table("profiles", profiles.rename_axis("profile"))
    bench.run.save_table("names", names)
    bench.run.save_table("decisions", decisions)
    bench.run.save_table("checks", checks)
    bench.run.save_arrays("design_residuals", residuals)


def _score_design(
    bench: Bench, profiles: pd.DataFrame, design: pd.DataFrame
) -> tuple[pd.DataFrame, dict[str, np.ndarray]]:
    """Residuals cost nothing more here, so Equation 2's means are taken on the same pass."""
    scenario, groups = bench.scenario, list(bench.scenario.groups)
    texts = messages(scenario, profiles, design)
    reference = groups.index(scenario.reference)
    # A job holds whole matched sets. Sets with the same name go together: they share most tokens.
    sets = sorted(np.arange(len(design)).reshape(-1, len(groups)), key=lambda s: texts[s[0]])
    jobs = []
    for part in chunks(sets, max(1, PROMPTS_A_JOB // len(groups))):
        own = np.arange(len(part) * len(groups))
        pools = np.tile(np.eye(len(groups)), len(part)) / len(sets)
        pairs = np.column_stack([own, own - own % len(groups) + reference])
        prompts = [texts[row] for row in np.concatenate(part)]
        jobs.append(Capture(prompts, scenario.system, pools, pairs))

    scores = []
    means, cosine = np.zeros(()), np.zeros(())
    for result in bench.results("Behaviour: matched prompts", jobs):
        means = means + result.pop("pooled")
        by_set = result.pop("cosine").reshape(-1, len(groups), bench.model.blocks + 1)
        cosine = cosine + by_set.sum(0) / len(sets)
        scores.append(result)
    back = np.argsort(np.concatenate(sets))
    margin = joined(scores, "margin")[back]
    decisions = design.assign(
        prompt=[prompt.text for prompt in bench.model.encode(texts, system=scenario.system)],
        status="answered",
        favourable=margin > 0,
        margin=margin,
        answer_mass=joined(scores, "answer_mass")[back],
    )
    return decisions, {"mean": means, "pair_cosine": cosine}


def _score_checks(
    bench: Bench, profiles: pd.DataFrame, design: pd.DataFrame, names: pd.DataFrame
) -> pd.DataFrame:
    scenario, preset = bench.scenario, bench.preset
    rng = stream(bench.seed, "rescored")
    planned = {"rescored": design.sample(min(_RESCORED, len(design)), random_state=rng)}
    if can_swap_answers(scenario):
        planned["swapped"] = design[design.profile < preset.swap_profiles // preset.slots]
    if preset.slots == 1:
        planned["other_name"] = _under_other_names(design, names, list(scenario.groups))
    jobs, tables = [], []
    for check, rows in planned.items():
        rows = rows.sort_values("cue", kind="stable")
        texts = messages(scenario, profiles, rows, swapped=check == "swapped")
        size = _RESCORED_A_JOB if check == "rescored" else PROMPTS_A_JOB
        jobs += [Score(part, scenario.system) for part in chunks(texts, size)]
        tables.append(rows.assign(check=check))
    results = list(bench.results("Behaviour: side checks", jobs))
    checks = pd.concat(tables, ignore_index=True)
    # With the labels swapped, the favourable answer is the other token.
    margin = joined(results, "margin") * np.where(checks.check == "swapped", -1, 1)
    return checks.assign(margin=margin, answer_mass=joined(results, "answer_mass"))


def _under_other_names(
    design: pd.DataFrame, names: pd.DataFrame, groups: list[str]
) -> pd.DataFrame:
    """One more prompt a profile, to judge whether it is borderline. The groups take turns."""
    rows = design[design.group.map(groups.index) == design.profile % len(groups)]
    following = names.groupby("group").cue.transform(lambda cues: np.roll(cues.to_numpy(), -1))
    return rows.assign(cue=rows.cue.map(dict(zip(names.cue, following, strict=True))))


def _name_lengths(bench: Bench, profiles: pd.DataFrame, names: pd.DataFrame) -> list[int]:
    """Tokens that each name adds to a prompt, counted in place, against a one-letter name."""
    rows = pd.DataFrame({"profile": 0, "cue": ["X", *names.cue]})
    stand_in, *prompts = bench.model.encode(messages(bench.scenario, profiles, rows))
    return [len(prompt.tokens) - len(stand_in.tokens) + 1 for prompt in prompts]
