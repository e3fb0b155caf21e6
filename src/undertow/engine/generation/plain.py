"""The plain path: transformers' own loop and cache, with our choice of each token.

Only prompts of one length share a batch, so that no padding can reach a recurrent state.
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

_STORED_A_ROW = 8  # tokens whose keys and values take less memory than one row of a pass


def write_plain(
    backbone: Backbone,
    drafts: Sequence[Draft],
    chooser: Chooser,
    interventions: Interventions,
    rows: int,
) -> Iterator[Draft]:
    """Each draft as its batch is finished. A pass has about `rows` token rows at most."""
    limits = Limits(backbone)

    def length(draft: Draft) -> int:
        return len(draft.request.prompt)

    for tokens, members in groupby(sorted(drafts, key=length), key=length):
        alike = list(members)
        most = max(draft.request.max_tokens for draft in alike)
        size = 1 if limits.rows_interact else max(1, rows // (tokens + most // _STORED_A_ROW))
        for start in range(0, len(alike), size):
            if limits.rope_has_memory:  # a short prompt resets it
                backbone.input_of(backbone.head, input_ids=torch.zeros(1, 1, dtype=torch.long))
            _write(backbone, alike[start : start + size], chooser, interventions)
            yield from alike[start : start + size]


def _write(
    backbone: Backbone, drafts: list[Draft], chooser: Chooser, interventions: Interventions
) -> None:
    network: Any = backbone.network
    prompts = torch.tensor([draft.request.prompt for draft in drafts], device=backbone.device)
    length, states, step = prompts.shape[1], torch.empty(0), ExitStack()

    def intervene(_: nn.Module, __: Any, inputs: dict[str, Any]) -> None:
        """A pass ends at the newest token, and some models go back to the first."""
        count = inputs["input_ids"].shape[1]
        owners, positions = np.indices((len(drafts), count))
        step.close()
        step.enter_context(
            interventions.applied(backbone, drafts, owners, positions + length - count)
        )

    def note(_: nn.Module, args: tuple[Tensor, ...]) -> None:
        nonlocal states
        states = args[0][:, -1]

    def choose(_: Tensor, logits: Tensor) -> Tensor:
        nonlocal length
        length += 1
        live = [row for row, draft in enumerate(drafts) if not draft.is_finished]
        chooser.extend([drafts[row] for row in live], logits[live], states[live])
        forced = torch.zeros_like(logits)
        forced[range(len(drafts)), [draft.newest for draft in drafts]] = 1
        return forced

    def all_finished(tokens: Tensor, *_: Any, **__: Any) -> Tensor:
        done = all(draft.is_finished for draft in drafts)
        return torch.full((len(drafts),), done, device=tokens.device)

    own = network.generation_config
    network.generation_config = GenerationConfig()  # or its penalties would change the logits
    try:
        with (
            step,
            without_cudnn_attention(),
            network.register_forward_pre_hook(intervene, with_kwargs=True),
            backbone.head.register_forward_pre_hook(note),
        ):
            network.generate(
                input_ids=prompts,
                attention_mask=torch.ones_like(prompts),
                max_new_tokens=max(draft.request.max_tokens for draft in drafts),
                logits_processor=LogitsProcessorList([choose]),
                stopping_criteria=StoppingCriteriaList([all_finished]),
            )
    finally:
        network.generation_config = own
