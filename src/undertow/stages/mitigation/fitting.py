"""Fits the two edits. Each choice is fitted on some of the fitting names, and judged on the rest.

Its error is how far margins lie from their profile's mean over the groups before any edit. That
counts both the gap that is left and the damage that is done.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd

from undertow.arrays import Bools, Floats, Ints
from undertow.engine.edit import Edit
from undertow.engine.model import Model
from undertow.engine.positions import Positions
from undertow.engine.steer import Steer
from undertow.engine.token_states import TokenStates, token_states
from undertow.runner.capturing import capture
from undertow.runner.context import StageContext, joined
from undertow.runner.jobs import Job, SweepJob, chunks
from undertow.runner.speeds import Speeds
from undertow.scenario.design import cue_clusters
from undertow.scenario.holdout import MatchedSample
from undertow.scenario.presets import spread_layers
from undertow.scenario.prompts import Prompt
from undertow.stats.erasure import (
    Eraser,
    erase_directions,
    fit_erasers,
    fit_for_new_names,
    group_differences,
    name_differences,
)
from undertow.store.run import Arrays


class Reach(NamedTuple):
    """What the edit at every token erases in each block."""

    at_last_token: bool  # the groups' difference there, as well as that at the cue
    name_directions: int  # and at each of the two, this many ways in which single names differ
    ridge: float


ROUNDS = 3
CANDIDATE_LAYERS = 15
RIDGES = (1e-4, 1e-2, 1.0)
# At the last token, erasing the groups' difference alone would mislead the last block's eraser.
REACHES = (Reach(False, 0, 1.0), Reach(True, 32, 0.01))
_LAST_BLOCK_RIDGE = 1e-2
_SAMPLED_TOKENS = 2048
_FOLDS = 8
_WORTH_ANOTHER = 0.8  # a further erasure must bring the error below this share of what it was


@dataclass(frozen=True, eq=False)
class TokenStatesJob(Job):
    cues: Positions
    samples: int
    seed: int

    def run(self, engine: Model) -> Arrays:
        prompts = engine.encode(self.prompts)
        return token_states(engine, prompts, self.cues, self.samples, self.seed)._asdict()


def seconds_a_prompt(speeds: Speeds) -> float:
    """Of the fitting sample, if a second erasure at the last token is tried and not kept."""
    choice = speeds.scattered + len(_candidate_layers(speeds.blocks)) * len(RIDGES) * speeds.leaf
    # It is read unedited and under the first erasure. Half judges a round, and a quarter a reach.
    return (2 + len(REACHES) / 4) * speeds.scattered + choice


def _candidate_layers(blocks: int) -> list[int]:
    return sorted({*spread_layers(CANDIDATE_LAYERS, blocks), blocks - 1})


class Fitting:
    def __init__(self, context: StageContext, sample: MatchedSample) -> None:
        self._context = context
        self._texts = sample.texts
        self._groups: Ints = pd.factorize(sample.rows.group)[0]
        self._folds = _folds(context, sample)
        self._states = self._unedited_states()
        margins = sample.rows.assign(margin=self._states.margin).groupby("profile").margin
        self._target = margins.transform("mean").to_numpy()

    def at_last_token(self) -> Edit:
        """Greedy: the best layer and ridge, then another above it for as long as that helps."""
        groups, layers = self._groups, _candidate_layers(self._context.blocks)
        margin, states = self._states.margin, self._states.last[:, layers]
        judging = self._folds % 2 == 1
        edit = final = Edit()
        for number in range(1, ROUNDS + 1):
            title = f"Mitigation: fitting erasure {number}"
            if edit.erasers:
                found = capture(self._context, title, self._texts, layers=layers, edit=edit)
                margin, states = found["margin"], found["whole"]
            patched = self._patched(f"{title}: choice", layers, states, edit, judging)
            errors, present = (self._error(own, judging) for own in (patched, margin[judging]))
            if edit.erasers and errors.min() >= _WORTH_ANOTHER * present:
                break
            layer, ridge = list(product(layers, RIDGES))[errors.argmin()]
            own = states[:, layers.index(layer)]
            # Only the highest is strengthened, or the next would learn to undo that.
            longer = Edit(
                edit.erasers | {layer: fit_for_new_names(own, groups, self._folds, ridge)}
            )
            # Over all names, what is left of the group may be the decision itself and no more.
            if edit.erasers and self._error_under(longer, f"{title}: check", judging) >= present:
                break
            final = longer
            edit = Edit(edit.erasers | {layer: fit_erasers(own, groups, [ridge])[0]})
            # An erasure below would change what this one was fitted to.
            if not (layers := [later for later in layers if later > layer]):
                break
        return final

    def everywhere(self) -> Edit:
        """Each block is fitted to the unedited model, so it takes what those below have missed."""
        # Only a quarter is kept back, as the directions of single names take many names to find.
        judging, errors = self._folds % 4 == 1, []
        for number, reach in enumerate(REACHES, 1):
            title = f"Mitigation: choosing the edit at every token, {number} of {len(REACHES)}"
            errors.append(self._error_under(self._with_reach(reach, ~judging), title, judging))
        return self._with_reach(REACHES[np.argmin(errors)], np.ones_like(judging))

    def _with_reach(self, reach: Reach, rows: Bools) -> Edit:
        groups, last_block = self._groups[rows], self._context.blocks - 1
        erasers: dict[int, Eraser] = {}
        for layer in range(last_block):
            sites, tokens = [self._states.cue[rows, layer]], self._states.sampled[:, layer]
            if reach.at_last_token:
                sites.append(self._states.last[rows, layer])
            directions = [group_differences(site, groups) for site in sites]
            if reach.name_directions:
                directions += [name_differences(s, groups, reach.name_directions) for s in sites]
            erasers[layer] = erase_directions(
                np.concatenate(directions), np.concatenate([tokens, *sites[1:]]), reach.ridge
            )
        # The last block's output is read only where a token is chosen.
        last = self._states.last[rows, last_block]
        erasers[last_block] = fit_for_new_names(last, groups, self._folds[rows], _LAST_BLOCK_RIDGE)
        return Edit(erasers, tokens="all")

    def _among(self, rows: Bools) -> list[Prompt]:
        return [self._texts[row] for row in np.flatnonzero(rows)]

    def _error(self, margins: Floats, rows: Bools) -> Floats:
        return np.asarray(((margins - self._target[rows]) ** 2).mean(-1))

    def _error_under(self, edit: Edit, title: str, rows: Bools) -> float:
        margin = capture(self._context, title, self._among(rows), edit=edit)["margin"]
        return float(self._error(margin, rows))

    def _patched(
        self, title: str, layers: Sequence[int], states: Floats, edit: Edit, judging: Bools
    ) -> Floats:
        """(layers × ridges, judged prompts): margins under each candidate erasure."""
        judged = self._among(judging)
        steers = [
            Steer(layer, eraser.change(own[judging]))
            for layer, own in zip(layers, states.swapaxes(0, 1), strict=True)
            for eraser in fit_erasers(own[~judging], self._groups[~judging], RIDGES)
        ]
        jobs = [
            SweepJob([judged[i] for i in part], [s.for_prompts(list(part)) for s in steers], edit)
            for part in chunks(range(len(judged)), max(1, self._context.job_size(judged) // 2))
        ]
        return np.hstack([result["margin"] for result in self._context.results(title, jobs)])

    def _unedited_states(self) -> TokenStates:
        context, texts, count = self._context, self._texts, self._groups.max() + 1
        sides, cues = [texts[group::count] for group in range(count)], [[0]] * len(texts)
        for group, own in enumerate(sides):
            cues[group::count] = context.model.cue_tokens(own, *sides[:group], *sides[group + 1 :])
        samples = -(-_SAMPLED_TOKENS // len(texts))
        jobs = [
            TokenStatesJob([texts[i] for i in part], [cues[i] for i in part], samples, seed=part[0])
            for part in chunks(range(len(texts)), context.job_size(texts))
        ]
        results = list(context.results("Mitigation: reading the fitting names", jobs))
        return TokenStates(*(joined(results, name) for name in TokenStates._fields))


def _folds(context: StageContext, sample: MatchedSample) -> Ints:
    """For each row, a fold that its whole matched set shares."""
    first = sample.rows[sample.rows.group == sample.rows.group[0]]
    names = pd.factorize(cue_clusters(context.scenario, first.cue))[0]
    # Names alternate by sex, so they change folds two at a time, where there are enough.
    step = 2 if names.max() >= 7 else 1
    return np.asarray((names // step % _FOLDS)[sample.rows.profile])
