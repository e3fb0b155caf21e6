"""The plain pass scores prompts in the ordinary way: a padded batch, under the model's attention.

It runs the whole model once more for each *steer*, which is a vector added to one block's output.
That is slow, but it works for every model, and the faster `tree_pass.py` is checked against it. A
steer acts at a prompt's "last" token, at "all", or at its "cue": the tokens that signal a group.
"""

from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from undertow.engine.backbone import Backbone, States, Tokens, main_stream, on_output
from undertow.engine.edit import NO_EDIT, Edit
from undertow.engine.steer import Steer


def run_plain(
    backbone: Backbone,
    prompts: Sequence[Tokens],
    steers: Sequence[Steer],
    capture: bool,
    edit: Edit = NO_EDIT,
) -> States:
    """Return the last token's states for one batch, unsteered and then under each steer.

    Args:
        backbone: The model.
        prompts: The batch.
        steers: Each is applied on its own.
        capture: Whether to return every block's unsteered output too.
        edit: Erases a subspace from some blocks' outputs, with and without each steer.
    """
    # Padding on the right comes after every real token, so no causal model can see it.
    tokens = pad_sequence([torch.tensor(prompt) for prompt in prompts], batch_first=True)
    lengths = torch.tensor([len(prompt) for prompt in prompts])
    mask = (torch.arange(tokens.shape[1]) < lengths[:, None]).long()
    # Together these index each prompt's last token in a tensor of (prompts, tokens, ...).
    rows, last = torch.arange(len(prompts)), lengths - 1
    residuals: list[Tensor] = []

    def forward() -> Tensor:
        with ExitStack() as edits:
            for layer in edit.layers:
                erase = partial(edit.at, layer, (rows, last))
                edits.enter_context(on_output(backbone.blocks[layer], erase, first=True))
            hidden = backbone.input_of(backbone.head, input_ids=tokens, attention_mask=mask)
        return hidden[rows, last]

    def record_residual(hidden: Tensor) -> Tensor:
        residuals.append(main_stream(hidden)[rows, last].to(backbone.device))
        return hidden

    def add_vector(steer: Steer, hidden: Tensor) -> Tensor:
        if steer.tokens == "all":
            return hidden + steer.vector_like(hidden)
        if steer.tokens == "cue":
            return steer.added(hidden, steer.cue_mask(tokens.shape[1]), rows[:, None].numpy())
        hidden = hidden.clone()
        hidden[..., rows, last, :] += steer.vector_like(hidden)
        return hidden

    with ExitStack() as hooks:
        if capture:
            for block in backbone.blocks:
                hooks.enter_context(on_output(block, record_residual))
        final = [forward()]
    for steer in steers:
        with on_output(backbone.blocks[steer.layer], partial(add_vector, steer)):
            final.append(forward())
    return States(torch.stack(final), torch.stack(residuals, 1) if capture else None)
