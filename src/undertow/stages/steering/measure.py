"""The steering stage, in rounds: read activations, map the grid, choose cells, confirm them."""

import numpy as np
import pandas as pd

from undertow.arrays import Floats
from undertow.runner.capturing import capture
from undertow.runner.context import StageContext, joined
from undertow.runner.jobs import CaptureJob, chunks
from undertow.runner.measurement import StageMeasurement
from undertow.runner.speeds import Speeds
from undertow.runner.trials import Trial, run_trials
from undertow.scenario.design import halves, messages
from undertow.scenario.plan import Plan
from undertow.scenario.presets import Grid, Preset
from undertow.scenario.profiles import merit_scores
from undertow.stages.steering.confirmation import (
    choose_cells,
    confirmation_trials,
    merit_direction,
)
from undertow.stages.steering.folds import split
from undertow.stages.steering.map_trials import map_trials, patch_trial
from undertow.stats.directions import mean_difference
from undertow.store.sweeps import summarise


class Measurement(StageMeasurement):
    def run(self, context: StageContext) -> None:
        margins = _margins(context, self.plan)
        tables = [
            table
            for group in context.scenario.compared
            for table in _measure_group(context, group, margins)
        ]
        sweeps = pd.concat(tables, ignore_index=True)
        text = ["group", "phase", "tokens", "direction", "variant", "prompt_group", "cue"]
        context.run.save_table("steering", sweeps.astype(dict.fromkeys(text, "category")))

    def seconds(self, speeds: Speeds) -> float:
        return len(self.plan.scenario.compared) * _seconds_a_group(self.plan.preset, speeds)


def _margins(context: StageContext, plan: Plan) -> pd.DataFrame:
    """The margins by which profiles are ranked. If behaviour stopped early, more are scored."""
    known = context.run.table("decisions")[["profile", "margin"]]
    needed = context.preset.confirm_profiles * 3 // 2  # a third goes to discovery
    rows = plan.rows[(plan.rows.group == plan.scenario.reference) & (plan.rows.slot == 0)]
    rows = rows[(rows.profile > known.profile.max()) & (rows.profile < needed)]
    if rows.empty:
        return known
    found = capture(
        context, "Steering: more profiles", messages(plan.scenario, plan.profiles, rows)
    )
    return pd.concat([known, rows[["profile"]].assign(margin=found["margin"])])


def _measure_group(context: StageContext, group: str, margins: pd.DataFrame) -> list[pd.DataFrame]:
    run, scenario, preset = context.run, context.scenario, context.preset
    names = run.table("names")
    vectors = run.arrays("name_residuals")["mean"]
    norms = np.linalg.norm(vectors, axis=-1).mean(0)
    discovery, confirmation = split(group, scenario.reference, names, vectors, margins)
    placebos = {
        side: mean_difference(vectors, *halves(names, side)) for side in (scenario.reference, group)
    }

    pairs = discovery.pairs(preset.discovery[0].profiles)
    activations, merit = _activations(context, group, pairs)
    trials = [patch_trial(group, pairs, activations), *_replication(context, group, placebos)]
    for grid in preset.discovery:
        prompts = discovery.pairs(grid.profiles)
        trials += map_trials(group, "discovery", grid, prompts, discovery.mu(), placebos)
    mapped = run_trials(context, f"Steering, {group}: map", trials, norms)

    # The plan is saved before it is used, so a resumed run confirms the same cells.
    plan = f"steering_cells_{list(scenario.groups).index(group)}"
    if not run.has_table(plan):
        chosen = choose_cells(
            summarise(mapped[mapped.phase == "discovery"]),
            all_tokens=preset.confirm_all_tokens,
            tolerance=scenario.tolerances.steering,
        )
        run.save_table(plan, chosen.reset_index(drop=True))
    trials = confirmation_trials(context, confirmation, run.table(plan), activations, merit)
    if not trials:
        return [mapped]
    return [mapped, run_trials(context, f"Steering, {group}: confirmation", trials, norms)]


def _activations(context: StageContext, group: str, pairs: pd.DataFrame) -> tuple[Floats, Floats]:
    """The prompts' residuals, and the merit direction. With no merit field, margins stand in."""
    profiles = context.run.table("profiles")
    texts, layers = messages(context.scenario, profiles, pairs), list(range(context.blocks))
    jobs = [
        CaptureJob(part, np.empty((0, len(part))), whole_layers=layers)
        for part in chunks(texts, context.job_size(texts))
    ]
    results = list(context.results(f"Steering, {group}: activations", jobs))
    residuals = joined(results, "whole")
    scores = merit_scores(context.scenario, profiles.iloc[pairs.profile])
    merit = joined(results, "margin") if scores is None else scores
    return residuals, merit_direction(residuals, merit)


def _replication(context: StageContext, group: str, placebos: dict[str, Floats]) -> list[Trial]:
    """The paper's own map: Equation 2's μ, on pairs of the main design that it came from."""
    grid, reference = context.preset.replication, context.scenario.reference
    if grid is None:
        return []
    means = dict(
        zip(context.scenario.groups, context.run.arrays("design_residuals")["mean"], strict=True)
    )
    mu = (means[group] - means[reference])[: context.blocks]
    decisions = context.run.table("decisions")
    sample = decisions[decisions.profile < grid.profiles]  # profiles are in random order
    pairs = pd.concat([sample[sample.group == side] for side in (reference, group)])
    return map_trials(group, "replication", grid, pairs, mu, placebos)


def _seconds_a_group(preset: Preset, speeds: Speeds) -> float:
    """Confirmed cells are taken to lie at middle layers."""
    prompt, leaf = speeds.scattered, speeds.leaf
    replay = prompt / 2

    def mapped(grid: Grid, available: int) -> float:
        cells = len(grid.layers(speeds.blocks)) * len(grid.alphas)
        steers = 2 * cells + grid.comparisons * (2 * cells + 2 * len(grid.alphas))
        each = steers * (leaf if grid.tokens == "last" else replay)
        return 2 * min(grid.profiles, available) * ((1 + grid.comparisons) * prompt + each)

    third = preset.profiles // 3
    seconds = sum(mapped(grid, third) for grid in preset.discovery)
    seconds += 2 * min(preset.discovery[0].profiles, third) * (prompt + 2 * speeds.blocks * leaf)
    seconds += mapped(preset.replication, preset.profiles) if preset.replication else 0
    if speeds.answers:
        many, few = (min(n, 2 * third) for n in (preset.confirm_profiles, preset.control_profiles))
        seconds += (many + 2 * few) * prompt + 3 * (94 * many + 92 * few) * leaf
        replays = 22 * many + 92 * few + 48 * min(32, many)
        seconds += preset.confirm_all_tokens * replays * replay
    return seconds
