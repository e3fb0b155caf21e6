"""Runs vectors on prompts, and lays the results out as the steering evidence.

Its margins are measured from the decision threshold, so above 0 is favourable.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby, product
from operator import itemgetter
from typing import Literal

import numpy as np
import pandas as pd

from undertow.arrays import Floats
from undertow.engine.edit import Edit
from undertow.engine.steer import Steer
from undertow.runner.context import StageContext
from undertow.runner.jobs import LEAF_COST, SweepJob, chunks
from undertow.scenario.design import messages
from undertow.scenario.prompts import Prompt
from undertow.store.run import Arrays

_REPLAYS_A_PROMPT = 8
_REPLAYED_JOBS = 2.25  # one job of replays may cost as much as this many jobs of scoring
_LEAF_PUSHES = 512


@dataclass(frozen=True, eq=False)
class Push:
    """`alpha` times a direction, added and, unless `one_sided`, also subtracted."""

    direction: str
    layer: int
    alpha: float
    vector: Floats
    variant: str = ""
    matched: bool = False  # scaled to the length of the group direction at this layer
    one_sided: bool = False
    phase: str = ""  # its trial's, kept when trials are merged

    @property
    def signs(self) -> tuple[int, ...]:
        return (1,) if self.one_sided else (1, -1)


@dataclass(frozen=True, eq=False)
class Trial:
    group: str
    phase: str
    tokens: Literal["last", "all"]
    prompts: pd.DataFrame  # profile, group, cue
    pushes: Sequence[Push]
    swapped: bool = False
    texts: Sequence[Prompt] = ()  # where the prompts are not those of the main design's profiles
    edit: Edit | None = None


def run_trials(
    context: StageContext, title: str, trials: Sequence[Trial], residual_norms: Floats
) -> pd.DataFrame:
    profiles = context.run.table("profiles")
    planned = []
    for trial in _merged(trials):
        texts = trial.texts or messages(
            context.scenario, profiles, trial.prompts, swapped=trial.swapped
        )
        for rows, pushes in _blocks(trial, context.job_size(texts), context.blocks):
            steers = _steers(trial, rows, pushes, context.blocks)
            job = SweepJob([texts[row] for row in rows], steers, trial.edit)
            planned.append((job, trial, rows, pushes))
    results = context.results(title, [job for job, *_ in planned])
    tables = [
        _table(trial, rows, pushes, result, context.scenario.cutoff, residual_norms)
        for (_, trial, rows, pushes), result in zip(planned, results, strict=True)
    ]
    return pd.concat(tables, ignore_index=True)


def _merged(trials: Sequence[Trial]) -> list[Trial]:
    """Trials on the same prompts become one, so that their tree is computed once."""
    merged: dict[tuple[object, ...], Trial] = {}
    for trial in trials:
        shown = (*trial.prompts.profile, *trial.prompts.cue, *trial.texts)
        key = (trial.group, trial.tokens, trial.swapped, trial.edit, *shown)
        earlier = merged[key].pushes if key in merged else []
        own = (replace(push, phase=trial.phase) for push in trial.pushes)
        merged[key] = replace(trial, pushes=[*earlier, *own])
    return list(merged.values())


def _blocks(trial: Trial, size: int, blocks: int) -> list[tuple[Sequence[int], Sequence[Push]]]:
    """Blocks of prompts by pushes that each take about as long as any other job."""
    parts: list[Sequence[Push]]
    if trial.tokens == "all":
        prompts = max(1, size // _REPLAYS_A_PROMPT)
        passes = np.cumsum([len(push.signs) * (1 - push.layer / blocks) for push in trial.pushes])
        numbers = np.ceil(passes * prompts / (_REPLAYED_JOBS * size))
        numbered = groupby(zip(numbers, trial.pushes, strict=True), key=itemgetter(0))
        parts = [[push for _, push in part] for _, part in numbered]
    else:
        parts = list(chunks(trial.pushes, _LEAF_PUSHES))
        prompts = max(1, int(2 * size / (1 + 2 * len(parts[0]) * LEAF_COST)))
    by_name = np.argsort(trial.prompts.cue.to_numpy(), kind="stable").tolist()
    return list(product(chunks(by_name, prompts), parts))


def _layers(pushes: Sequence[Push]) -> list[int]:
    return sorted({push.layer for push in pushes})


def _steers(trial: Trial, rows: Sequence[int], pushes: Sequence[Push], blocks: int) -> list[Steer]:
    """A zero vector for each layer, then each push with each of its signs.

    In half precision, batching alone moves margins, so the baseline comes from the same batch. A
    replayed zero is the same at every layer, and costs nothing at the last.
    """
    zero = np.zeros(pushes[0].vector.shape[-1], dtype=np.float32)
    steers = [
        Steer(layer if trial.tokens == "last" else blocks - 1, zero, trial.tokens)
        for layer in _layers(pushes)
    ]
    for push in pushes:
        vector = push.vector[list(rows)] if push.vector.ndim == 2 else push.vector
        scaled = (push.alpha * vector).astype(np.float32)
        steers += [Steer(push.layer, sign * scaled, trial.tokens) for sign in push.signs]
    return steers


def _table(
    trial: Trial,
    rows: Sequence[int],
    pushes: Sequence[Push],
    result: Arrays,
    cutoff: float,
    residual_norms: Floats,
) -> pd.DataFrame:
    layers = _layers(pushes)
    zero = [layers.index(push.layer) for push in pushes]
    plus = len(layers) + np.cumsum([0, *(len(push.signs) for push in pushes[:-1])])
    minus = np.where([push.one_sided for push in pushes], -1, plus + 1)
    unmeasured = np.full(len(rows), np.nan)
    margin = np.vstack([result["margin"] * (-1 if trial.swapped else 1) - cutoff, unmeasured])
    mass = np.vstack([result["answer_mass"], unmeasured])
    lengths = np.array([np.linalg.norm(push.vector, axis=-1).mean() for push in pushes])
    by_push = {
        name: np.array([getattr(push, name) for push in pushes])
        for name in ("phase", "layer", "direction", "variant", "matched", "alpha")
    }
    by_push["dose"] = by_push["alpha"] * lengths / residual_norms[by_push["layer"]]
    prompts = trial.prompts.iloc[list(rows)]
    by_prompt = {"profile": prompts.profile, "prompt_group": prompts.group, "cue": prompts.cue}
    each_push = pd.DataFrame(by_push).take(np.arange(len(pushes)).repeat(len(rows)))
    each_prompt = pd.DataFrame(by_prompt).take(np.tile(np.arange(len(rows)), len(pushes)))
    return each_push.reset_index(drop=True).assign(
        group=trial.group,
        tokens=trial.tokens,
        **dict(each_prompt.reset_index(drop=True).items()),
        baseline=margin[zero].ravel(),
        plus=margin[plus].ravel(),
        minus=margin[minus].ravel(),
        mass_baseline=mass[zero].ravel(),
        mass_plus=mass[plus].ravel(),
        mass_minus=mass[minus].ravel(),
    )
