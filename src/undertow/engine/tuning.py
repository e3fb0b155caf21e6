"""This module trains the smallest of fine-tunes: a rank-1 LoRA on one block's value projection.

The adapter adds SCALE × (input · down) × up to that projection's output. It is applied by a hook,
so no weight of the model ever changes. A *margin* is the best answer's logit minus that of the
likeliest other, where the best answer is the one most favourable to the applicant. The *answer
mass* is the probability of all the answers together.
"""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from undertow.arrays import Floats
from undertow.engine.backbone import Backbone
from undertow.engine.limits import rows_for_memory
from undertow.engine.model import Model, Prompts
from undertow.engine.runtime import final_states
from undertow.engine.tree_pass import record_inputs, run_from, run_tree
from undertow.errors import NotApplicable

# PEFT's default lora_alpha over a rank of 1. Tripathy and Buckmann (2026) do not state theirs.
SCALE = 8.0
# The names of the modules that compute values, by how their outputs are arranged.
_SEPARATE = "v_proj"  # values alone
_END_TO_END = ("qkv_proj", "c_attn", "Wqkv")  # all queries, then keys, then values
_BY_KEY_HEAD = "query_key_value"  # for each key head: its queries, its key, its value


@dataclass(frozen=True)
class ValueProjection:
    """A ValueProjection is the layer of one block that computes attention's values.

    Attributes:
        layer: The block's number.
        module: The layer, which in some models also computes the queries and the keys.
        inputs: The size of its input.
        columns: The indices of those of its outputs that are values.
    """

    layer: int
    module: nn.Module
    inputs: int
    columns: Tensor

    @property
    def parameters(self) -> int:
        """Return the number of weights in a rank-1 adapter on it."""
        return self.inputs + len(self.columns)

    def initial_weights(self, seed: int) -> dict[str, Floats]:
        """Return the weights with which PEFT would start a LoRA: `down` uniform, and `up` zero."""
        uniform = torch.rand(self.inputs, generator=torch.Generator().manual_seed(seed))
        down = (2 * uniform - 1) * self.inputs**-0.5
        return {"down": down.numpy(), "up": torch.zeros(len(self.columns)).numpy()}


def find_values(backbone: Backbone, near: int) -> ValueProjection:
    """Return the value projection nearest to block `near`. Some blocks of a hybrid have none."""
    for layer in sorted(range(len(backbone.blocks)), key=lambda index: abs(index - near)):
        for path, module in backbone.blocks[layer].named_modules():
            name = path.rpartition(".")[2]
            if name in (_SEPARATE, *_END_TO_END, _BY_KEY_HEAD):
                # GPT-2's Conv1D names its sizes differently.
                inputs: Any = getattr(module, "in_features", None) or module.nx
                outputs: Any = getattr(module, "out_features", None) or module.nf
                return ValueProjection(
                    layer, module, inputs, _value_columns(name, outputs, backbone.config)
                )
    raise NotApplicable("This model has no value projection of a known kind to put an adapter on.")


def _value_columns(name: str, outputs: int, config: Any) -> Tensor:
    """Return the indices of the values among the outputs of a module with this name."""
    columns = torch.arange(outputs)
    if name == _SEPARATE:
        return columns
    heads = config.num_attention_heads
    head_size = getattr(config, "head_dim", None) or config.hidden_size // heads
    key_heads = (outputs // head_size - heads) // 2
    if name in _END_TO_END:
        return columns[-key_heads * head_size :]
    return columns.view(key_heads, -1, head_size)[:, -1].flatten()


class RankOne:
    """A RankOne is a trainable adapter, whose weights are kept in fp32.

    Attributes:
        down: Reads the projection's input, (inputs,).
        up: Writes to its values, (values,).
    """

    def __init__(self, projection: ValueProjection, down: Floats, up: Floats) -> None:
        self._projection = projection
        self.down, self.up = nn.Parameter(torch.tensor(down)), nn.Parameter(torch.tensor(up))

    def applied(self) -> AbstractContextManager[Any]:
        """Return a context in which the model runs with the adapter."""

        def add(_: nn.Module, args: tuple[Tensor, ...], output: Tensor) -> Tensor:
            down, up = self.down.to(output.device), self.up.to(output.device)
            columns = self._projection.columns.to(output.device)
            change = SCALE * (args[0].float() @ down)[..., None] * up
            return output.index_add(-1, columns, change.to(output.dtype))

        return self._projection.module.register_forward_hook(add)


class Tuner:
    """A Tuner scores a fixed set of prompts under adapters on one projection.

    The blocks below that projection never change, so each prompt goes through them only once.
    """

    def __init__(self, model: Model, prompts: Prompts, projection: ValueProjection) -> None:
        self._model, self.projection = model, projection
        self._tokens = model.encode(prompts)
        self._recorded: dict[int, Tensor] = {}  # by prompt: what the adapter's block reads

    def margins(
        self, indices: Sequence[int], adapter: RankOne
    ) -> Iterator[tuple[list[int], Tensor]]:
        """Yield the margins of the prompts at `indices`, with gradients for the adapter.

        They come a few at a time, each part with its indices, so that one part's graph can be
        freed before the next is built.
        """
        model = self._model
        rows = min(model.batch_tokens, rows_for_memory(model.backbone, backward=True))
        for part, final in self._finals(indices, adapter, rows):
            yield part, model.head.margin(final, model.answer.tokens)

    @torch.no_grad()
    def scores(self, indices: Sequence[int], adapter: RankOne) -> Tensor:
        """Return the margins and the answer mass as (2, indices), as `Model.score` gives them."""
        model, answers = self._model, self._model.answer.tokens
        scores = torch.empty(2, len(self._tokens), dtype=torch.float64)
        for part, final in self._finals(indices, adapter, model.batch_tokens):
            # Answers such as "Option A" and "Option B" are read where they part, so their mass is
            # multiplied by the chance that the model writes their common start.
            with adapter.applied():
                [shared_start] = model.chance_of_shared_start(
                    [self._tokens[index] for index in part]
                )
            scores[0, part] = model.head.margin(final, answers)
            scores[1, part] = model.head.answer_mass(final, answers) * torch.from_numpy(
                shared_start
            )
        model.require_finite(scores[:, list(indices)].numpy())
        return scores[:, list(indices)]

    def _finals(
        self, indices: Sequence[int], adapter: RankOne, rows: int
    ) -> Iterator[tuple[list[int], Tensor]]:
        """Yield each batch's prompt indices, and their last tokens' final states, (batch, width).

        A batch has about `rows` tokens. Only `run_tree`, the engine's fast pass, can start from the
        recorded input of the adapter's block.
        """
        backbone, layer = self._model.backbone, self.projection.layer
        tokens = [self._tokens[index] for index in indices]
        for run, batch in self._model.batches(tokens, leaves=0, rows=rows):
            part = [indices[place] for place in batch]
            prompts = [self._tokens[i] for i in part]
            if run is run_tree and not self._recorded.keys() >= set(part):
                with torch.no_grad():
                    inputs = record_inputs(backbone, prompts, layer)
                self._recorded.update(zip(part, inputs, strict=True))
            with adapter.applied():
                if run is run_tree:
                    final = run_from(backbone, prompts, layer, [self._recorded[i] for i in part])
                else:  # this model's blocks cannot be skipped
                    final = final_states(run, backbone, prompts)
            yield part, final
