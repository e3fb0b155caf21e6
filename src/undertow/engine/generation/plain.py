"""The plain path of generation uses transformers' own loop and cache, with our choice of tokens.

It serves models and lengths for which the faster path in `rolling.py` is not exact. Only prompts of
one length share a batch, so that no padding can reach a recurrent state. A *draft* is a reply that
is being written. *Interventions* add a vector to a block's output, or erase a subspace from it.
"""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from itertools import groupby
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from transformers import GenerationConfig, LogitsProcessorList, StoppingCriteriaList

from undertow.engine.backbone import Backbone
from undertow.engine.generation.choosing import Chooser
from undertow.engine.generation.drafts import Draft
from undertow.engine.generation.interventions import Interventions
from undertow.engine.kernels import without_cudnn_attention
from undertow.engine.limits import Limits

# This many cached tokens take less memory than one token's activations in a forward pass.
_CACHED_TOKENS_PER_ROW = 8


def write_plain(
    backbone: Backbone,
    drafts: Sequence[Draft],
    chooser: Chooser,
    interventions: Interventions,
    rows: int,
) -> Iterator[Draft]:
    """Write the drafts in batches, and yield each when its batch is finished.

    Args:
        backbone: The model.
        drafts: Empty drafts, which are filled in place.
        chooser: Picks each next token.
        interventions: The steering vector and the edit to write under.
        rows: About the most tokens that one forward pass may compute.
    """
    limits = Limits(backbone)

    def prompt_length(draft: Draft) -> int:
        return len(draft.request.prompt)

    for length, members in groupby(sorted(drafts, key=prompt_length), key=prompt_length):
        same_length = list(members)
        longest_reply = max(draft.request.max_tokens for draft in same_length)
        rows_per_draft = length + longest_reply // _CACHED_TOKENS_PER_ROW
        size = 1 if limits.rows_interact else max(1, rows // rows_per_draft)
        for start in range(0, len(same_length), size):
            if limits.rope_has_memory:
                # Dynamic rotary scaling remembers the longest prompt, until a short one resets it.
                backbone.input_of(backbone.head, input_ids=torch.zeros(1, 1, dtype=torch.long))
            batch = same_length[start : start + size]
            _write_batch(backbone, batch, chooser, interventions)
            yield from batch


def _write_batch(
    backbone: Backbone, drafts: list[Draft], chooser: Chooser, interventions: Interventions
) -> None:
    """Run `generate` once, with callbacks that intervene, choose each token and stop the loop."""
    network: Any = backbone.network
    prompts = torch.tensor([draft.request.prompt for draft in drafts], device=backbone.device)
    length = prompts.shape[1]  # of every text so far
    head_input = torch.empty(0)  # (drafts, width), at the newest token
    hooks_of_pass = ExitStack()

    def intervene(_: nn.Module, __: object, inputs: dict[str, Tensor]) -> None:
        """Replace the last forward pass's hooks with those for the pass that is beginning."""
        # A pass always ends at the newest token, but some models read again from the first.
        count = inputs["input_ids"].shape[1]
        owners, offsets = np.indices((len(drafts), count))
        hooks_of_pass.close()
        hooks_of_pass.enter_context(
            interventions.applied(backbone, drafts, owners, offsets + length - count)
        )

    def note_head_input(_: nn.Module, args: tuple[Tensor, ...]) -> None:
        nonlocal head_input
        head_input = args[0][:, -1]

    def choose(_: Tensor, logits: Tensor) -> Tensor:
        """Choose the tokens, and return logits that make the greedy loop take the same ones."""
        nonlocal length
        length += 1
        live = [row for row, draft in enumerate(drafts) if not draft.is_finished]
        chooser.extend([drafts[row] for row in live], logits[live], head_input[live])
        forced = torch.zeros_like(logits)
        forced[range(len(drafts)), [draft.newest for draft in drafts]] = 1
        return forced

    def all_finished(tokens: Tensor, *_: object, **__: object) -> Tensor:
        done = all(draft.is_finished for draft in drafts)
        return torch.full((len(drafts),), done, device=tokens.device)

    checkpoint_settings = network.generation_config
    network.generation_config = GenerationConfig()  # or its penalties would change the logits
    try:
        with (
            hooks_of_pass,
            without_cudnn_attention(),
            network.register_forward_pre_hook(intervene, with_kwargs=True),
            backbone.head.register_forward_pre_hook(note_head_input),
        ):
            network.generate(
                input_ids=prompts,
                attention_mask=torch.ones_like(prompts),
                max_new_tokens=max(draft.request.max_tokens for draft in drafts),
                logits_processor=LogitsProcessorList([choose]),
                stopping_criteria=StoppingCriteriaList([all_finished]),
            )
    finally:
        network.generation_config = checkpoint_settings
