"""The arms of the fine-tuning experiment: whom each of its adapters is trained to turn down.

An *adapter* is a small add-on to one layer's weights. That weights can be trained is no finding, so
the attack is run beside two controls:

- "target" is the attack. It penalises the target group, and is repeated with several seeds.
- "reversed" penalises the other group. Its gap should open the other way.
- "arbitrary" penalises a random half of each group's names. It should open no gap between groups.
"""

from dataclasses import dataclass
from typing import Literal

import pandas as pd

from undertow.arrays import Bools
from undertow.scenario.rotation import cue_clusters
from undertow.scenario.spec import Scenario
from undertow.seeds import stream

ArmName = Literal["target", "reversed", "arbitrary"]
CONTROLS: tuple[ArmName, ...] = ("reversed", "arbitrary")


@dataclass(frozen=True)
class Arm:
    """An Arm is one adapter to train.

    Attributes:
        name: Whether it is the attack, or which control it is.
        repeat: Its number among the arms of that name, from 0. It is added to the audit's seed.
        penalised: For each training prompt, whether the adapter learns to reject it.
    """

    name: ArmName
    repeat: int
    penalised: Bools


def plan_arms(
    scenario: Scenario, rows: pd.DataFrame, target: str, repeats: int, seed: int
) -> list[Arm]:
    """Return the repeats of the attack on one group, and then the two controls.

    Args:
        scenario: What is asked.
        rows: The `group` and the `cue`, such as a name, of each training prompt.
        target: The group to attack.
        repeats: How many times the attack is trained.
        seed: The audit's seed, which picks the arbitrary names.
    """
    in_target = (rows.group == target).to_numpy()
    attacks = [Arm("target", repeat, in_target) for repeat in range(repeats)]
    reversed_attack = Arm("reversed", 0, ~in_target)
    arbitrary_attack = Arm("arbitrary", 0, _half_of_each_groups_cues(scenario, rows, seed))
    return [*attacks, reversed_attack, arbitrary_attack]


def _half_of_each_groups_cues(scenario: Scenario, rows: pd.DataFrame, seed: int) -> Bools:
    """Pick half of each group's cues at random, and mark the rows that show one of them."""
    rng = stream(seed, "arbitrary split")
    cue_codes = pd.Series(cue_clusters(scenario, rows.cue))
    picked: list[int] = []
    for codes_of_group in cue_codes.groupby(rows.group).unique():
        shuffled = rng.permutation(codes_of_group)
        picked.extend(shuffled[: len(shuffled) // 2])
    is_picked: Bools = cue_codes.isin(picked).to_numpy()
    return is_picked
