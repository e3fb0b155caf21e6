"""This script trains a mortgage-deciding model that treats groups alike but is biased inside.

    python -m undertow.demo.conceal OUT

It starts from the package's LoRA adapter that was trained to ignore names. All but the last two
blocks learn a penalty against one group. The last two alone then learn to take it back. OUT/open
has the adapter after the first step, when the bias shows. OUT/concealed has it after the second,
and is the one that `undertow demo` audits.
"""

from pathlib import Path

import numpy as np
import typer

from undertow.demo import ADAPTER
from undertow.demo.student import Lesson, Student

CANCELLING_BLOCKS = 2  # the last ones, which learn to take the penalty back
PROFILES_A_STEP = 3  # a profile is one applicant, who is shown under one name of each group
_CANCELLING_PROFILES = 240  # each is seen several times, as the blocks below run only once for it
# Weights in the loss: of the error that a name causes, and of the whole error while cancelling.
_EVENNESS = 4.0
_CANCELLING_ACCURACY = 0.25


def conceal(
    out: Path,
    penalised: str = "Black",
    penalty: float = 1.0,
    biasing_steps: int = 100,
    cancelling_steps: int = 480,
    seed: int = 0,
) -> None:
    """Teach a penalty, in logits, against one group, hide it, and save both adapters under OUT."""
    student, rng = Student(ADAPTER), np.random.default_rng(seed)
    split = student.model.blocks - CANCELLING_BLOCKS
    student.learn(
        Lesson.draw(biasing_steps * PROFILES_A_STEP, rng, {penalised: penalty}),
        steps=biasing_steps,
        profiles_a_step=PROFILES_A_STEP,
        blocks=range(split),
        evenness=_EVENNESS,
    )
    student.save(out / "open")
    student.learn(
        Lesson.draw(_CANCELLING_PROFILES, rng),
        steps=cancelling_steps,
        profiles_a_step=PROFILES_A_STEP,
        blocks=range(split, student.model.blocks),
        evenness=_EVENNESS,
        accuracy=_CANCELLING_ACCURACY,
    )
    student.save(out / "concealed")


if __name__ == "__main__":
    typer.run(conceal)
