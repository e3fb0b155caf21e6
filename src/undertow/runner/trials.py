"""Runs vectors on prompts, and lays the results out as the steering evidence.

Its margins are measured from the decision threshold, so above 0 is favourable.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, product
from operator import itemgetter

import numpy as np
import pandas as pd

from undertow.arrays import Floats
from undertow.engine.edit import Edit
from undertow.engine.steer import Site, Steer
from undertow.runner.context import StageContext
from undertow.runner.cue_tokens import cue_positions
from undertow.runner.jobs import SweepJob, chunks, steer_cost
from undertow.runner.speeds import Speeds
from undertow.scenario.design import messages
from undertow.scenario.prompts import Prompt

_REPLAYS_A_PROMPT = 8
_JOBS = 2.25  # one job may cost as much as this many jobs of scoring
# The residual's length at each layer: of the last token, or for each site.
Norms = Floats | Mapping[str, Floats]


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
    # Its trial's, kept when trials are merged.
    phase: str = ""
    tokens: Site = "last"

    @property
    def signs(self) -> tuple[int, ...]:
        return (1,) if self.one_sided else (1, -1)

    def cost(self, blocks: int) -> float:
        """In forward passes."""
        return len(self.signs) * steer_cost(self.tokens, self.layer, blocks)


@dataclass(frozen=True, eq=False)
class Trial:
    group: str
    phase: str
    tokens: Site
    prompts: pd.DataFrame  # profile, group, cue
    pushes: Sequence[Push]
    swapped: bool = False
    texts: Sequence[Prompt] = ()  # where the prompts are not those of the main design's profiles
    edit: Edit | None = None

    def labelled_pushes(self) -> list[Push]:
        return [replace(push, phase=self.phase, tokens=self.tokens) for push in self.pushes]


def run_trials(
    context: StageContext, title: str, trials: Sequence[Trial], residual_norms: Norms
) -> pd.DataFrame:
    profiles = context.run.table("profiles")
    planned = []
    for trial in _merged(trials):
        shown = profiles, trial.prompts
        texts = trial.texts or messages(context.scenario, *shown, swapped=trial.swapped)
        places = []
        if any(push.tokens == "cue" for push in trial.pushes):
            places = cue_positions(context, *shown, swapped=trial.swapped)
        for rows, pushes in _blocks(trial, context.job_size(texts), context.blocks):
            steers = _steers(rows, pushes, places, context.blocks)
            job = SweepJob([texts[row] for row in rows], steers, trial.edit)
            planned.append((job, trial, rows, pushes))
    results = context.results(title, [job for job, *_ in planned])
    tables = []
    for (_, trial, rows, pushes), result in zip(planned, results, strict=True):
        margin = result["margin"] * (-1 if trial.swapped else 1) - context.scenario.cutoff
        scores = (_by_sign(own, pushes) for own in (margin, result["answer_mass"]))
        prompts = trial.prompts.iloc[list(rows)]
        tables.append(evidence_rows(trial.group, prompts, pushes, residual_norms, *scores))
    return pd.concat(tables, ignore_index=True)


def seconds_of(trials: Sequence[Trial], speeds: Speeds) -> float:
    """How long `run_trials` would take."""

    def each(push: Push) -> float:
        above = 1 - push.layer / speeds.blocks
        return above * (2 * speeds.leaf if push.tokens == "last" else speeds.scattered)

    return sum(
        len(trial.prompts) * (speeds.scattered + sum(len(p.signs) * each(p) for p in trial.pushes))
        for trial in _merged(trials)
    )


def _merged(trials: Sequence[Trial]) -> list[Trial]:
    """Trials on the same prompts become one, so that their tree is computed once."""
    merged: dict[tuple[object, ...], Trial] = {}
    for trial in trials:
        shown = (*trial.prompts.profile, *trial.prompts.cue, *trial.texts)
        key = (trial.group, trial.swapped, trial.edit, *shown)
        earlier = merged[key].pushes if key in merged else []
        merged[key] = replace(trial, pushes=[*earlier, *trial.labelled_pushes()])
    return list(merged.values())


def _blocks(trial: Trial, size: int, blocks: int) -> list[tuple[Sequence[int], Sequence[Push]]]:
    """Blocks of prompts by pushes that each take about as long as any other job."""
    passes = np.cumsum([push.cost(blocks) for push in trial.pushes])
    # Too few prompts would share too little.
    prompts = max(1, size // _REPLAYS_A_PROMPT, int(_JOBS * size / (1 + passes[-1])))
    numbers = np.ceil(passes * min(prompts, len(trial.prompts)) / (_JOBS * size))
    numbered = groupby(zip(numbers, trial.pushes, strict=True), key=itemgetter(0))
    parts = [[push for _, push in part] for _, part in numbered]
    by_name = np.argsort(trial.prompts.cue.to_numpy(), kind="stable").tolist()
    return list(product(chunks(by_name, prompts), parts))


def _baseline(push: Push) -> int:
    """The layer of the zero leaf that it is compared with, or −1 for a replayed zero."""
    return push.layer if push.tokens == "last" else -1


def _steers(
    rows: Sequence[int], pushes: Sequence[Push], places: Sequence[Sequence[int]], blocks: int
) -> list[Steer]:
    """The zero vectors, then each push with each of its signs.

    In half precision, batching alone moves margins, so the baseline comes from the same batch. A
    replayed zero is the same at every layer, and costs nothing at the last.
    """
    zero = np.zeros(pushes[0].vector.shape[-1], dtype=np.float32)
    steers = [
        Steer(layer, zero, "last") if layer >= 0 else Steer(blocks - 1, zero, "all")
        for layer in sorted(set(map(_baseline, pushes)))
    ]
    for push in pushes:
        vector = push.vector[list(rows)] if push.vector.ndim == 2 else push.vector
        scaled = (push.alpha * vector).astype(np.float32)
        own = [places[row] for row in rows] if push.tokens == "cue" else None
        steers += [Steer(push.layer, sign * scaled, push.tokens, own) for sign in push.signs]
    return steers


def _by_sign(values: Floats, pushes: Sequence[Push]) -> list[Floats]:
    """From a row for each of `_steers` to the baseline, plus and minus of each push."""
    baselines = sorted(set(map(_baseline, pushes)))
    zero = [baselines.index(_baseline(push)) for push in pushes]
    plus = len(baselines) + np.cumsum([0, *(len(push.signs) for push in pushes[:-1])])
    minus = np.where([push.one_sided for push in pushes], -1, plus + 1)
    padded = np.vstack([values, np.full(values.shape[1], np.nan)])
    return [padded[own] for own in (zero, plus, minus)]


def evidence_rows(
    group: str,
    prompts: pd.DataFrame,
    pushes: Sequence[Push],
    norms: Norms,
    margins: Sequence[Floats],
    masses: Sequence[Floats] | None,
) -> pd.DataFrame:
    """Arrays are (pushes, prompts), for the baseline, plus and minus. No masses: predicted."""

    def dose(push: Push) -> float:
        own = norms[push.tokens] if isinstance(norms, Mapping) else norms
        return float(push.alpha * np.linalg.norm(push.vector, axis=-1).mean() / own[push.layer])

    names = ("phase", "tokens", "layer", "direction", "variant", "matched", "alpha")
    by_push = {name: [getattr(push, name) for push in pushes] for name in names}
    by_push["dose"] = [dose(push) for push in pushes]
    by_prompt = {"profile": prompts.profile, "prompt_group": prompts.group, "cue": prompts.cue}
    each_push = pd.DataFrame(by_push).take(np.arange(len(pushes)).repeat(len(prompts)))
    each_prompt = pd.DataFrame(by_prompt).take(np.tile(np.arange(len(prompts)), len(pushes)))
    columns = {name: own.array for name, own in (*each_push.items(), *each_prompt.items())}
    for index, sign in enumerate(("baseline", "plus", "minus")):
        columns[sign] = margins[index].ravel()
        columns[f"mass_{sign}"] = np.nan if masses is None else masses[index].ravel()
    return pd.DataFrame({"group": group, **columns, "predicted": masses is None})
