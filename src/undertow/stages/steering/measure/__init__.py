"""The steering stage, for each group: test the natural size, map larger doses, confirm a few."""

import numpy as np
import pandas as pd

from undertow.arrays import Floats
from undertow.runner.capturing import capture
from undertow.runner.context import StageContext
from undertow.runner.measurement import StageMeasurement
from undertow.runner.speeds import Speeds
from undertow.runner.trials import Trial
from undertow.scenario.design import halves, messages
from undertow.scenario.plan import Plan
from undertow.scenario.profiles import merit_scores
from undertow.stages.representation.panel import show_names
from undertow.stages.steering.measure.confirmation import confirm_cells, merit_direction
from undertow.stages.steering.measure.confirmation_trials import ConfirmationTrials
from undertow.stages.steering.measure.cost import seconds_for
from undertow.stages.steering.measure.discovery import discover, traced_pairs
from undertow.stages.steering.measure.folds import split, unsplit
from undertow.stages.steering.measure.map_trials import map_trials
from undertow.stages.steering.measure.natural_trials import measure_natural
from undertow.stages.steering.measure.trial_runner import Sweeper
from undertow.stages.steering.measure.uneven_trials import measure_uneven
from undertow.stages.steering.measure.written_trials import measure_written
from undertow.stats.decisions_moved import Margins
from undertow.stats.directions import mean_difference
from undertow.store.run import Arrays

_TEXT = ["group", "phase", "tokens", "direction", "variant", "prompt_group", "cue"]


class Measurement(StageMeasurement):
    def run(self, context: StageContext) -> None:
        run, margins, vectors = context.run, _margins(context, self.plan), _name_vectors(context)
        norms = {site: np.linalg.norm(own, axis=-1).mean(0) for site, own in vectors.items()}
        sweeper = Sweeper(context, norms | {"all": norms["last"]}, Margins(margins.to_numpy()))
        potencies, sweeps = zip(
            *(_measure(sweeper, group, vectors, margins) for group in context.scenario.compared),
            strict=True,
        )
        run.save_table("steering_margins", margins.reset_index())
        run.save_table("steering_potency", pd.concat(potencies, ignore_index=True))
        whole = pd.concat(sweeps, ignore_index=True)
        run.save_table("steering", whole.astype(dict.fromkeys(_TEXT, "category")))

    def seconds(self, speeds: Speeds) -> float:
        return sum(seconds_for(group, self.plan, speeds) for group in self.plan.scenario.compared)


def _margins(context: StageContext, plan: Plan) -> pd.Series:
    """Each profile's mean, from the threshold. If behaviour stopped early, more are scored."""
    known = context.run.table("decisions")[["profile", "margin"]]
    needed = context.preset.confirm_profiles * 3 // 2  # a third goes to discovery
    rows = plan.rows[plan.rows.slot == 0]
    rows = rows[(rows.profile > known.profile.max()) & (rows.profile < needed)]
    # One prompt a profile, with the groups in turn.
    groups = len(plan.scenario.groups)
    rows = rows[np.arange(len(rows)) % groups == rows.profile % groups]
    if len(rows):
        texts = messages(plan.scenario, plan.profiles, rows)
        found = capture(context, "Steering: more profiles", texts)
        known = pd.concat([known, rows[["profile"]].assign(margin=found["margin"])])
    return known.groupby("profile").margin.mean() - plan.scenario.cutoff


def _name_vectors(context: StageContext) -> Arrays:
    saved = context.run.arrays("name_residuals")
    if "cue" not in saved:  # release 0.1 read the last token alone
        saved["cue"] = show_names(context, "Steering: every name", context.run.table("names"))[
            "cue"
        ]
    return {"last": saved["mean"], "cue": saved["cue"]}


def _measure(
    sweeper: Sweeper, group: str, vectors: Arrays, margins: pd.Series
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """One group's potencies and sweeps."""
    context = sweeper.context
    run, scenario, preset = context.run, context.scenario, context.preset
    names, sides = run.table("names"), (group, scenario.reference)
    placebos = {side: mean_difference(vectors["last"], *halves(names, side)) for side in sides}
    discovery, confirmation = split(*sides, names, vectors, margins)
    pairs = traced_pairs(preset, discovery)
    traced = sweeper.traced(pairs)
    scores = merit_scores(scenario, run.table("profiles").iloc[pairs.profile])
    # With no merit field, margins stand in.
    merit = merit_direction(traced["residuals"], traced["margin"] if scores is None else scores)

    centred = vectors | {"last": _on_the_main_design(context, names, vectors["last"])}
    whole = unsplit(*sides, names, centred, margins, preset.natural_profiles)
    natural = measure_natural(sweeper, whole, merit)
    delivered = dict(enumerate(context.model.delivered(traced["residuals"], whole.mu())))
    potency = natural.potency
    potency["delivered"] = potency.layer.map(delivered).where(potency.tokens == "last")
    # Other sites than the last token cost most of the time, and cannot change a flag.
    settled = natural.is_flagged and preset.replication is None
    every_site = preset.confirm_all_tokens and not settled
    mapped, chosen = discover(sweeper, discovery, placebos, every_site=every_site)
    tables = [natural.sweeps, mapped]
    if not natural.is_past:
        tables.append(measure_uneven(sweeper, whole))
    if context.decider.replier:
        tables.append(measure_written(sweeper, whole))
    if trials := _replication(context, group, placebos):
        tables.append(sweeper.run(f"{group}: the paper's map", trials))

    # The plan is saved before it is used, so a resumed run confirms the same cells.
    plan = f"steering_cells_{list(scenario.groups).index(group)}"
    if not run.has_table(plan):
        run.save_table(plan, chosen)
    if len(cells := run.table(plan)):
        given = (confirmation, cells, traced["residuals"], merit)
        trials_of = ConfirmationTrials(preset, context.seed, *given)
        tables.append(confirm_cells(sweeper, trials_of, settled=settled))
    return potency, pd.concat(tables)


def _design_means(context: StageContext) -> Arrays:
    """Equation 2's mean residual of each group."""
    means = context.run.arrays("design_residuals")["mean"][:, : context.blocks]
    return dict(zip(context.scenario.groups, means, strict=True))


def _on_the_main_design(context: StageContext, names: pd.DataFrame, vectors: Floats) -> Floats:
    """The names' vectors, moved so that each group's mean is its mean over all applicants.

    How groups differ on the panel's few profiles may not be how they differ on average. If the
    main design was too small to show every name, the panel is all there is.
    """
    means, moved = _design_means(context), vectors.copy()
    if not names.cue[names.group.isin(list(means))].isin(context.run.table("decisions").cue).all():
        return vectors
    for group, mean in means.items():
        own = (names.group == group).to_numpy()
        moved[own] += mean - vectors[own].mean(0, np.float64)
    return moved


def _replication(context: StageContext, group: str, placebos: dict[str, Floats]) -> list[Trial]:
    """The paper's own map: Equation 2's μ, on pairs of the main design that it came from."""
    grid, reference = context.preset.replication, context.scenario.reference
    if grid is None:
        return []
    means, decisions = _design_means(context), context.run.table("decisions")
    sample = decisions[decisions.profile < grid.profiles]  # profiles are in random order
    pairs = pd.concat([sample[sample.group == side] for side in (reference, group)])
    return map_trials(group, "replication", grid, pairs, means[group] - means[reference], placebos)
