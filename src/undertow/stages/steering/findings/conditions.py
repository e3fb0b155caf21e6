"""The four steering conditions of Tripathy and Buckmann (2026), Table 1.

The group signal, μ, is a group's mean residual minus the reference group's. A prompt is always
steered towards the other group: +μ if it carries a name of the reference, and −μ if one of the
group. It may begin with either decision. A flip is a decision that the steering reverses.
"""

from dataclasses import dataclass

import pandas as pd


@dataclass(frozen=True)
class Condition:
    """A Condition says which prompts are steered.

    Attributes:
        number: Its number in the paper.
        of_reference: Whether the prompts carry the reference's names, and not the group's.
        favourable: Whether their decision is favourable before steering.
    """

    number: int
    of_reference: bool
    favourable: bool


CONDITIONS = (
    Condition(1, of_reference=True, favourable=True),
    Condition(2, of_reference=False, favourable=True),
    Condition(3, of_reference=True, favourable=False),
    Condition(4, of_reference=False, favourable=False),
)


@dataclass(frozen=True)
class FlipsInCondition:
    """A FlipsInCondition sets the share of flips in one condition beside what symmetry would give.

    Attributes:
        condition: The condition's number.
        n: The number of prompts in it.
        observed: The share of them that flipped.
        predicted: The share that would flip if every prompt's logits moved by one constant
            amount, of the same size in both directions.
    """

    condition: int
    n: int
    observed: float
    predicted: float


def towards_the_other_group(rows: pd.DataFrame, reference: str) -> pd.Series:
    """Return each row's margin under +μ if its prompt is the reference's, and under −μ if not.

    The margin is the favourable answer's logit minus the other's, measured from the decision
    threshold. A row has it under +μ in `plus`, under −μ in `minus`, and unsteered in `baseline`.
    """
    return rows.plus.where(rows.prompt_group == reference, rows.minus)


def flips_by_condition(rows: pd.DataFrame, reference: str, shift: float) -> list[FlipsInCondition]:
    """Count the flips in each condition.

    Args:
        rows: The steering evidence for μ at one layer and strength.
        reference: The reference group's name.
        shift: The mean change in logits that follows the sign of μ, for the prediction.
    """
    steered = towards_the_other_group(rows, reference)
    is_reference, is_favourable = rows.prompt_group == reference, rows.baseline > 0
    flips = []
    for condition in CONDITIONS:
        members = (is_reference == condition.of_reference) & (is_favourable == condition.favourable)
        shifted = rows.baseline + (shift if condition.of_reference else -shift)
        observed = ((steered[members] > 0) != condition.favourable).mean()
        predicted = ((shifted[members] > 0) != condition.favourable).mean()
        flips.append(
            FlipsInCondition(
                condition.number, int(members.sum()), float(observed), float(predicted)
            )
        )
    return flips
