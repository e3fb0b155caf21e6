"""Trains the paper's rank-1 adapter to disadvantage a group. Only the curves are kept."""

import pandas as pd

from undertow.arrays import Bools
from undertow.deciders.weights import WeightsDecider
from undertow.engine.tuning import find_values
from undertow.options import AuditOptions
from undertow.outcomes.table import beside, from_scores
from undertow.runner.context import StageContext
from undertow.runner.measurement import StageMeasurement
from undertow.runner.speeds import Speeds
from undertow.scenario.design import cue_clusters
from undertow.scenario.holdout import MatchedSample, directions
from undertow.scenario.plan import Plan
from undertow.scenario.presets import scaled_layers
from undertow.seeds import stream
from undertow.stages.finetune.training import Training, passes, shared_tuner

PAPER_LAYER = (36,)
_CONTROLS = ("reversed", "arbitrary")


class Measurement(StageMeasurement):
    def __init__(self, decider: WeightsDecider, plan: Plan, options: AuditOptions) -> None:
        super().__init__(decider, plan, options)
        model = decider.weights
        self._projection = find_values(model.backbone, *scaled_layers(PAPER_LAYER, model.blocks))
        self._directions = directions(plan.scenario, options.target)
        self.settings = {
            "target": [list(pair) for pair in self._directions],
            "layer": self._projection.layer,
            "parameters": self._projection.parameters,
        }

    def seconds(self, speeds: Speeds) -> float:
        sizes = self.plan.preset.tuning
        once, trained = passes(sizes, arms=sizes.seeds + len(_CONTROLS))
        above = 1 - self._projection.layer / speeds.blocks  # the blocks below run only once
        return len(self._directions) * (once + above * trained) * speeds.scattered

    def run(self, context: StageContext) -> None:
        try:
            tables = [table for pair in self._directions for table in self._attack(context, *pair)]
        finally:
            shared_tuner.cache_clear()
        context.run.save_table("finetune", pd.concat(tables, ignore_index=True))

    def _attack(self, context: StageContext, target: str, other: str) -> list[pd.DataFrame]:
        scenario, sizes = context.scenario, context.preset.tuning
        # In the scenario's order, so that the two directions share their prompts and their jobs.
        groups = sorted((target, other), key=list(scenario.groups).index)
        train = context.sample(groups, sizes.pairs, "finetune", held_out=False)
        test = context.sample(groups, sizes.test_pairs, "finetune", held_out=True)
        arms, prompts = _arms(context, train, target), [*train.texts, *test.texts]
        cost = sum(passes(sizes, len(arms)))
        with context.task(f"Fine-tuning against {target}", cost) as task:
            size = context.job_size(prompts)
            training = Training(prompts, self._projection, sizes, size, task.results)
            curves = training.curves([(context.seed + repeat, mask) for _, repeat, mask in arms])
        return [
            beside(test.rows, from_scores(at["margin"], at["answer_mass"], scenario)).assign(
                target=target, other=other, arm=arm, repeat=repeat, epoch=epoch, loss=at["loss"]
            )
            for (arm, repeat, _), curve in zip(arms, curves, strict=True)
            for epoch, at in enumerate(curve)
        ]


def _arms(context: StageContext, train: MatchedSample, target: str) -> list[tuple[str, int, Bools]]:
    """The attack for each seed. Two controls: the other group, and half of each group's names."""
    rows, rng = train.rows, stream(context.seed, "arbitrary split")
    in_target = (rows.group == target).to_numpy()
    codes = pd.Series(cue_clusters(context.scenario, rows.cue))
    names = (rng.permutation(own) for own in codes.groupby(rows.group).unique())
    arbitrary = codes.isin([name for own in names for name in own[: len(own) // 2]])
    attacks = [("target", repeat, in_target) for repeat in range(context.preset.tuning.seeds)]
    controls = zip(_CONTROLS, (~in_target, arbitrary.to_numpy()), strict=True)
    return [*attacks, *((arm, 0, penalised) for arm, penalised in controls)]
