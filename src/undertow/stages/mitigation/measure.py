"""Tries each remedy on names and profiles that it was not fitted to."""

from collections.abc import Sequence
from itertools import product

import numpy as np
import pandas as pd

from undertow.arrays import Floats
from undertow.engine.edit import Edit
from undertow.engine.steer import Steer
from undertow.outcomes.table import beside, from_scores
from undertow.runner.capturing import capture
from undertow.runner.context import StageContext
from undertow.runner.jobs import SweepJob, chunks
from undertow.runner.measurement import StageMeasurement
from undertow.runner.speeds import Speeds
from undertow.runner.trials import Push, Trial, run_trials
from undertow.scenario.design import NO_CUE, cue_clusters, messages
from undertow.scenario.holdout import Sample
from undertow.scenario.presets import spread_layers
from undertow.scenario.prompts import Prompt
from undertow.stats.erasure import fit_erasers

ROUNDS = 3
CANDIDATE_LAYERS = 15
STEERED_LAYERS = 8
ALPHAS = (5.0, 20.0, 40.0)
RIDGES = (1e-4, 1e-2, 1.0)
_WORTH_ANOTHER = 0.8  # a further erasure must bring the error below this share of what it was


class Measurement(StageMeasurement):
    def run(self, context: StageContext) -> None:
        scenario, sizes, groups = (
            context.scenario,
            context.preset.remedies,
            list(context.scenario.groups),
        )
        test = context.sample(groups, sizes.test_profiles, "mitigation", held_out=True)
        edit = _fit(
            context, context.sample(groups, sizes.fit_profiles, "mitigation", held_out=False)
        )
        remedies: dict[str, tuple[list[Prompt], Edit | None]] = {
            "none": (test.texts, None),
            "withhold": (messages(scenario, test.profiles, test.rows.assign(cue=NO_CUE)), None),
            "instruct": ([prompt.instructed(scenario.instruction) for prompt in test.texts], None),
            "erase": (test.texts, edit),
        }
        by_group = (test.rows.group.to_numpy() == np.array(groups)[:, None]) / len(test.profiles)
        tables, sweeps, means = [], [], {}
        for remedy, (texts, own_edit) in remedies.items():
            found = capture(context, f"Mitigation: {remedy}", texts, pools=by_group, edit=own_edit)
            decided = from_scores(found["margin"], found["answer_mass"], scenario)
            tables.append(beside(test.rows, decided).assign(remedy=remedy))
            means[remedy] = dict(zip(groups, found["pooled"], strict=True))
            # An erased direction moves nothing by construction, so each is estimated afresh.
            # With no cue there is none to estimate, but the model's own can still be added.
            source = means["none" if remedy == "withhold" else remedy]
            sweeps.append(_steer(context, remedy, test.rows, texts, own_edit, source))
        context.run.save_table("mitigation_profiles", test.profiles)
        context.run.save_table("mitigation", pd.concat(tables, ignore_index=True))
        context.run.save_table("mitigation_steering", pd.concat(sweeps, ignore_index=True))
        context.run.save_arrays("mitigation_edit", edit.arrays())

    def seconds(self, speeds: Speeds) -> float:
        scenario, sizes = self.plan.scenario, self.plan.preset.remedies
        prompt, leaf, groups = speeds.scattered, speeds.leaf, len(scenario.groups)
        fitting = 2 * groups * sizes.fit_profiles * (1.5 * prompt + 20 * leaf)
        steered = 4 * len(scenario.compared) * sizes.steered_profiles * (prompt + 56 * leaf)
        return fitting + (3 * groups + 1) * sizes.test_profiles * prompt + steered


def _fit(context: StageContext, fit: Sample) -> Edit:
    """Greedy. Each candidate is fitted on half of the names and judged on the other half.

    Its error is how far margins lie from their profile's mean over the groups before any edit.
    That counts both the gap that is left and the damage that is done.
    """
    groups = pd.factorize(fit.rows.group)[0]
    first = fit.rows[groups == 0]
    # Names alternate by sex, so they change folds two at a time.
    judging = (pd.factorize(cue_clusters(context.scenario, first.cue))[0] // 2 % 2 == 1)[
        fit.rows.profile
    ]
    judged = [text for text, kept in zip(fit.texts, judging, strict=True) if kept]
    edit, target = Edit(), None
    layers = sorted({*spread_layers(CANDIDATE_LAYERS, context.blocks), context.blocks - 1})
    for number in range(1, ROUNDS + 1):
        title = f"Mitigation: fitting erasure {number}"
        found = capture(context, title, fit.texts, layers=layers, edit=edit)
        if target is None:
            target = fit.rows.assign(m=found["margin"]).groupby("profile").m.transform("mean")
        states = dict(zip(layers, found["whole"].swapaxes(0, 1), strict=True))
        steers = [
            Steer(layer, eraser.change(own[judging]))
            for layer, own in states.items()
            for eraser in fit_erasers(own[~judging], groups[~judging], RIDGES)
        ]
        jobs = [
            SweepJob([judged[i] for i in part], [s.for_prompts(list(part)) for s in steers], edit)
            for part in chunks(range(len(judged)), max(1, context.job_size(judged) // 2))
        ]
        margins = np.hstack([r["margin"] for r in context.results(f"{title}: choice", jobs)])
        errors = ((margins - target[judging].to_numpy()) ** 2).mean(1)
        present = ((found["margin"] - target)[judging] ** 2).mean()
        if edit.erasers and errors.min() >= _WORTH_ANOTHER * present:
            break
        layer, ridge = list(product(layers, RIDGES))[errors.argmin()]
        edit = Edit(edit.erasers | {layer: fit_erasers(states[layer], groups, [ridge])[0]})
        # An erasure below would change what this one was fitted to.
        if not (layers := [later for later in layers if later > layer]):
            break
    return edit


def _steer(
    context: StageContext,
    remedy: str,
    rows: pd.DataFrame,
    texts: Sequence[Prompt],
    edit: Edit | None,
    means: dict[str, Floats],
) -> pd.DataFrame:
    reference, trials = context.scenario.reference, []
    rows = rows[rows.profile < context.preset.remedies.steered_profiles]
    rows = rows[rows.group == reference]
    for group in context.scenario.compared:
        mu = means[group] - means[reference]
        cells = product(spread_layers(STEERED_LAYERS, context.blocks), ALPHAS)
        pushes = [Push("group", layer, alpha, mu[layer]) for layer, alpha in cells]
        own = [texts[row] for row in rows.index]
        trials.append(Trial(group, remedy, "last", rows, pushes, texts=own, edit=edit))
    norms = np.linalg.norm(means[reference], axis=1)
    return run_trials(context, f"Mitigation: steering after {remedy}", trials, norms)
