"""The residual stream at a prompt's cue, at its last token, and at a sample of all its tokens."""

from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from undertow.arrays import Floats
from undertow.engine.backbone import Tokens, main_stream, on_output
from undertow.engine.edit import NO_EDIT
from undertow.engine.model import Model, Pass
from undertow.engine.plain_pass import run_plain
from undertow.engine.positions import Positions
from undertow.engine.tracing import row_weights


class TokenStates(NamedTuple):
    """States are (rows, blocks, width). In the last block, only `last` is computed in full."""

    margin: Floats
    cue: Floats  # each prompt's mean over its cue's tokens
    last: Floats
    sampled: Floats  # of no prompt in particular


@torch.inference_mode()
def token_states(
    model: Model, prompts: Sequence[Tokens], cues: Positions, samples: int, seed: int
) -> TokenStates:
    """`samples` tokens are drawn from each prompt. The largest state is always among them.

    A few tokens, such as the first, hold states that are hundreds of times the usual size, and an
    edit that was fitted without them would be thrown far off by them.
    """
    rng, order, parts = np.random.default_rng(seed), [], []
    for run, batch in model.batches(list(prompts), leaves=0):
        shown = [prompts[index] for index in batch]
        drawn = [rng.integers(len(prompt), size=samples).tolist() for prompt in shown]
        parts.append(_of_batch(model, run, shown, [cues[index] for index in batch], drawn))
        order += batch
    margin, cue, last, sampled = map(np.concatenate, zip(*parts, strict=True))
    model.require_finite(margin[None])
    back = np.argsort(order)
    return TokenStates(margin[back], cue[back], last[back], sampled)


def _of_batch(
    model: Model, run: Pass, prompts: list[Tokens], cues: Positions, drawn: Positions
) -> TokenStates:
    weights = partial(row_weights, prompts, on_tree=run is not run_plain)
    sites, picked = weights(cues), weights(drawn)["cue"].nonzero()[:, 1]
    means = torch.cat([nn.functional.normalize(sites["cue"], p=1), sites["last"]])
    states: list[Tensor] = []

    def watch(hidden: Tensor) -> Tensor:
        rows = main_stream(hidden).flatten(0, 1).float()
        largest = rows.norm(dim=1).argmax(0, keepdim=True)
        states.append(torch.cat([means.to(rows.device) @ rows, rows[picked], rows[largest]]).cpu())
        return hidden

    with ExitStack() as hooks:
        for block in model.backbone.blocks:
            hooks.enter_context(on_output(block, watch))
        final = run(model.backbone, prompts, [], False, NO_EDIT).final[0]
    margin = model.head.margin(final, model.answer.tokens).numpy()
    by_row = torch.stack(states, 1).numpy()
    return TokenStates(margin, *np.split(by_row, [len(prompts), 2 * len(prompts)]))
