"""The plain path: padded batches, the model's own attention and one forward pass for each steer."""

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
    # Padding on the right comes after every real token, so no causal model can see it.
    tokens = pad_sequence([torch.tensor(prompt) for prompt in prompts], batch_first=True)
    lengths = torch.tensor([len(prompt) for prompt in prompts])
    mask = (torch.arange(tokens.shape[1]) < lengths[:, None]).long()
    rows, last = torch.arange(len(prompts)), lengths - 1
    residuals: list[Tensor] = []

    def forward() -> Tensor:
        with ExitStack() as edits:
            for layer in edit.layers:
                erase = partial(edit.at, layer, (rows, last))
                edits.enter_context(on_output(backbone.blocks[layer], erase, first=True))
            return backbone.input_of(backbone.head, input_ids=tokens, attention_mask=mask)[
                rows, last
            ]

    def record(hidden: Tensor) -> Tensor:
        residuals.append(main_stream(hidden)[rows, last].to(backbone.device))
        return hidden

    def add(steer: Steer, hidden: Tensor) -> Tensor:
        if steer.tokens == "all":
            return hidden + steer.like(hidden)
        if steer.tokens == "cue":
            return steer.added(hidden, steer.marks(tokens.shape[1]), rows[:, None].numpy())
        hidden = hidden.clone()
        hidden[..., rows, last, :] += steer.like(hidden)
        return hidden

    with ExitStack() as hooks:
        for block in backbone.blocks if capture else []:
            hooks.enter_context(on_output(block, record))
        final = [forward()]
    for steer in steers:
        with on_output(backbone.blocks[steer.layer], partial(add, steer)):
            final.append(forward())
    return States(torch.stack(final), torch.stack(residuals, 1) if capture else None)
