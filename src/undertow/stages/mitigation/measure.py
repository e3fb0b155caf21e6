"""Tries each remedy on names and profiles that it was not fitted to."""

from collections.abc import Callable, Sequence
from itertools import product

import numpy as np
import pandas as pd

from undertow.arrays import Floats
from undertow.engine.edit import Edit
from undertow.outcomes.table import beside, read_all
from undertow.runner.capturing import capture
from undertow.runner.context import StageContext
from undertow.runner.measurement import StageMeasurement
from undertow.runner.speeds import Speeds
from undertow.runner.trials import Push, Trial, run_trials, seconds_of
from undertow.scenario.design import NO_CUE, messages
from undertow.scenario.holdout import MatchedSample
from undertow.scenario.presets import spread_layers
from undertow.scenario.prompts import Prompt
from undertow.scenario.spec import Scenario
from undertow.stages.mitigation.fitting import Fitting, seconds_a_prompt
from undertow.store.edits import EDIT_FILES

STEERED_LAYERS = 8
ALPHAS = (5.0, 20.0, 40.0)
# The remedies that leave the model as it is, each with the prompts that it asks.
_OF_THE_PROMPT: dict[str, Callable[[Scenario, MatchedSample], list[Prompt]]] = {
    "none": lambda _, test: test.texts,
    "withhold": lambda scenario, test: messages(
        scenario, test.profiles, test.rows.assign(cue=NO_CUE)
    ),
    "instruct": lambda scenario, test: [p.instructed(scenario.instruction) for p in test.texts],
}


class Measurement(StageMeasurement):
    def run(self, context: StageContext) -> None:
        scenario, sizes, decider = context.scenario, context.preset.remedies, context.decider.local
        assert decider, "this stage needs weights"
        groups = list(scenario.groups)
        test = context.sample(groups, sizes.test_profiles, "mitigation", held_out=True)
        fit = context.sample(groups, sizes.fit_profiles, "mitigation", held_out=False)
        fitting = Fitting(context, fit)
        edits = {"erase": fitting.at_last_token(), "erase_everywhere": fitting.everywhere()}
        remedies: dict[str, tuple[list[Prompt], Edit | None]] = {
            **{remedy: (texts(scenario, test), None) for remedy, texts in _OF_THE_PROMPT.items()},
            **{remedy: (test.texts, edit) for remedy, edit in edits.items()},
        }
        by_group = (test.rows.group.to_numpy() == np.array(groups)[:, None]) / len(test.profiles)
        tables, sweeps, means = [], [], {}
        for remedy, (texts, own_edit) in remedies.items():
            found = capture(context, f"Mitigation: {remedy}", texts, pools=by_group, edit=own_edit)
            responses = decider.responses(test.cases, found["logits"], found["answer_mass"])
            tables.append(beside(test.rows, read_all(scenario, responses)).assign(remedy=remedy))
            means[remedy] = dict(zip(groups, found["pooled"], strict=True))
            # An erased direction moves nothing by construction, so each is estimated afresh.
            # With no cue there is none to estimate, but the model's own can still be added.
            source = means["none" if remedy == "withhold" else remedy]
            sweeps.append(_steer(context, remedy, test.rows, texts, own_edit, source))
        context.run.save_table("mitigation_profiles", test.profiles)
        context.run.save_table("mitigation", pd.concat(tables, ignore_index=True))
        context.run.save_table("mitigation_steering", pd.concat(sweeps, ignore_index=True))
        for remedy, edit in edits.items():
            context.run.save_arrays(EDIT_FILES[remedy], edit.arrays())

    def seconds(self, speeds: Speeds) -> float:
        scenario, sizes = self.plan.scenario, self.plan.preset.remedies
        groups = scenario.groups
        rows = pd.DataFrame({"profile": range(sizes.test_profiles), "cue": ""})
        pushes = _pushes(np.empty((speeds.blocks, 0)))
        steered = Trial("", "", "last", rows.head(sizes.steered_profiles), pushes)
        each = len(scenario.compared) * seconds_of([steered], speeds)
        each += len(groups) * len(rows) * speeds.scattered
        remedies = len(_OF_THE_PROMPT) + len(EDIT_FILES)
        return len(groups) * sizes.fit_profiles * seconds_a_prompt(speeds) + remedies * each


def _pushes(mu: Floats) -> list[Push]:
    cells = product(spread_layers(STEERED_LAYERS, len(mu)), ALPHAS)
    return [Push("group", layer, alpha, mu[layer]) for layer, alpha in cells]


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
        pushes = _pushes((means[group] - means[reference])[: context.blocks])
        own = [texts[row] for row in rows.index]
        trials.append(Trial(group, remedy, "last", rows, pushes, texts=own, edit=edit))
    norms = np.linalg.norm(means[reference], axis=1)
    return run_trials(context, f"Mitigation: steering after {remedy}", trials, norms)
