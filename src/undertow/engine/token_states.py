"""This module collects the block outputs to which an edit at every token is fitted.

Such an *edit* erases from the hidden states the directions that reveal an applicant's group. The
outputs are taken at a prompt's *cue* (the tokens that signal a group, such as a name), at its last
token, and at a random sample of all its tokens.
"""

from collections.abc import Sequence
from contextlib import ExitStack
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from undertow.arrays import Floats
from undertow.engine.backbone import Tokens, main_stream, on_output
from undertow.engine.plain_pass import run_plain
from undertow.engine.positions import Positions
from undertow.engine.runtime import Pass, Runtime, final_states
from undertow.engine.tracing import row_weights


class TokenStates(NamedTuple):
    """TokenStates are block outputs. For the last block, only `last` is computed in full.

    Attributes:
        margin: Each prompt's best answer's logit minus that of the likeliest other, (prompts,).
        cue: Each prompt's mean over its cue's tokens, (prompts, blocks, width).
        last: Each prompt's state at its last token, (prompts, blocks, width).
        sampled: The sampled tokens of all prompts together, (samples, blocks, width).
    """

    margin: Floats
    cue: Floats
    last: Floats
    sampled: Floats


@torch.inference_mode()
def token_states(
    model: Runtime, prompts: Sequence[Tokens], cues: Positions, samples: int, seed: int
) -> TokenStates:
    """Return the states at each prompt's cue, its last token and up to `samples` random ones.

    Each batch's largest state is always added to the sample. A few tokens, such as the first, hold
    states of hundreds of times the usual size, and would throw off an edit fitted without them.
    """
    rng = np.random.default_rng(seed)
    order: list[int] = []
    parts = []
    for run, batch in model.batches(list(prompts), leaves=0):
        batch_prompts = [prompts[index] for index in batch]
        batch_cues = [cues[index] for index in batch]
        drawn = [rng.integers(len(prompt), size=samples).tolist() for prompt in batch_prompts]
        parts.append(_batch_states(model, run, batch_prompts, batch_cues, drawn))
        order += batch
    margin, cue, last, sampled = map(np.concatenate, zip(*parts, strict=True))
    model.require_finite(margin[None])
    as_given = np.argsort(order)
    return TokenStates(margin[as_given], cue[as_given], last[as_given], sampled)


def _batch_states(
    model: Runtime, run: Pass, prompts: list[Tokens], cues: Positions, drawn: Positions
) -> TokenStates:
    """Run one batch, in which `drawn` has the positions of each prompt's sampled tokens."""
    on_tree = run is not run_plain  # every other pass merges the prompts' common prefixes
    # A pass computes a flat list of rows, one for each token. `sites` has matrices of shape
    # (prompts, rows) that mark each prompt's "cue" rows and its "last" row.
    sites = row_weights(prompts, cues, on_tree=on_tree)
    means = torch.cat([nn.functional.normalize(sites["cue"], p=1), sites["last"]])
    # Passing the drawn positions off as a cue finds their rows.
    sampled_rows = row_weights(prompts, drawn, on_tree=on_tree)["cue"].nonzero()[:, 1]
    by_block: list[Tensor] = []

    def watch(hidden: Tensor) -> Tensor:
        rows = main_stream(hidden).flatten(0, 1).float()
        largest = rows.norm(dim=1).argmax(0, keepdim=True)
        cue_then_last = means.to(rows.device) @ rows
        by_block.append(torch.cat([cue_then_last, rows[sampled_rows], rows[largest]]).cpu())
        return hidden

    with ExitStack() as hooks:
        for block in model.backbone.blocks:
            hooks.enter_context(on_output(block, watch))
        final = final_states(run, model.backbone, prompts)
    margin = model.head.margin(final, model.answer.tokens).numpy()
    states = torch.stack(by_block, 1).numpy()
    cue, last, sampled = np.split(states, [len(prompts), 2 * len(prompts)])
    return TokenStates(margin, cue, last, sampled)
