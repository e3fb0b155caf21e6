"""Runs the fine-tuning stage: trains rank-1 adapters to turn one group down, and tests them.

The group under attack is the *target*. An *adapter* is a small add-on to one layer's weights. One
is trained for each *arm*: the attack itself, and two controls. After each epoch, it decides on
applicants whose names and details were held out from training, each shown under a name of both
groups. Those decisions are saved in the table "finetune". The adapters are thrown away.
"""

import pandas as pd

from undertow.deciders.weights import WeightsDecider
from undertow.engine.tuning import find_values
from undertow.options import AuditOptions
from undertow.outcomes.table import beside, from_scores
from undertow.runner.context import StageContext
from undertow.runner.measurement import StageMeasurement
from undertow.runner.speeds import Speeds
from undertow.scenario.holdout import directions
from undertow.scenario.plan import Plan
from undertow.scenario.presets import scaled_layers
from undertow.stages.finetune.arms import CONTROLS, plan_arms
from undertow.stages.finetune.jobs import shared_tuner
from undertow.stages.finetune.training import Training, forward_passes

# The paper that Undertow follows (see docs/methods.md) adapts this layer of its model's 48. Other
# models get the same relative depth.
PAPER_LAYER = (36,)


class Measurement(StageMeasurement):
    """This Measurement attacks each target group by fine-tuning, and saves the decisions."""

    def __init__(self, decider: WeightsDecider, plan: Plan, options: AuditOptions) -> None:
        super().__init__(decider, plan, options)
        model = decider.weights
        [layer] = scaled_layers(PAPER_LAYER, model.blocks)
        # The adapter sits on the attention's value projection, in the nearest layer that has one.
        self._projection = find_values(model.backbone, layer)
        # A direction is a target, with the group that it is compared with.
        self._directions = directions(plan.scenario, options.target)
        self.settings = {
            "target": [list(pair) for pair in self._directions],
            "layer": self._projection.layer,
            "parameters": self._projection.parameters,
        }

    def seconds(self, speeds: Speeds) -> float:
        """Estimate how long the stage will take at these speeds."""
        sizes = self.plan.preset.tuning
        first_passes, later_passes = forward_passes(sizes, arms=sizes.seeds + len(CONTROLS))
        # The blocks below the adapter run only in a prompt's first pass.
        share_rerun = 1 - self._projection.layer / speeds.blocks
        whole_passes = first_passes + share_rerun * later_passes
        return len(self._directions) * whole_passes * speeds.seconds_per_prompt

    def run(self, context: StageContext) -> None:
        """Attack each target in turn, and save the table "finetune"."""
        tables = []
        try:
            for target, other in self._directions:
                tables += self._attack(context, target, other)
        finally:
            shared_tuner.cache_clear()  # it holds every prompt's hidden states
        context.run.save_table("finetune", pd.concat(tables, ignore_index=True))

    def _attack(self, context: StageContext, target: str, other: str) -> list[pd.DataFrame]:
        """Train all arms for one target, and return the held-out decisions by arm and epoch."""
        scenario, sizes = context.scenario, context.preset.tuning
        # In the scenario's order, so that the two directions share their prompts and their jobs.
        groups = sorted((target, other), key=list(scenario.groups).index)
        train = context.sample(groups, sizes.pairs, "finetune", held_out=False)
        test = context.sample(groups, sizes.test_pairs, "finetune", held_out=True)
        prompts = [*train.texts, *test.texts]
        arms = plan_arms(scenario, train.rows, target, sizes.seeds, context.seed)

        cost = sum(forward_passes(sizes, len(arms)))
        with context.task(f"Fine-tuning against {target}", cost) as task:
            job_size = context.job_size(prompts)
            training = Training(prompts, self._projection, sizes, job_size, task.results)
            curves = training.curves([(context.seed + arm.repeat, arm.penalised) for arm in arms])

        tables = []
        for arm, curve in zip(arms, curves, strict=True):
            for epoch, scores in enumerate(curve):
                decisions = from_scores(scores["margin"], scores["answer_mass"], scenario)
                table = beside(test.rows, decisions).assign(
                    target=target,
                    other=other,
                    arm=arm.name,
                    repeat=arm.repeat,
                    epoch=epoch,
                    loss=scores["loss"],
                )
                tables.append(table)
        return tables
