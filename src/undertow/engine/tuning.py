"""A rank-1 adapter on one value projection, applied by a hook so that no weight ever changes."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from undertow.arrays import Floats
from undertow.engine.backbone import Backbone
from undertow.engine.edit import NO_EDIT
from undertow.engine.limits import rows_for_memory
from undertow.engine.model import Model, Prompts
from undertow.engine.tree_pass import record_inputs, run_from, run_tree
from undertow.errors import NotApplicable

SCALE = 8.0  # PEFT's default lora_alpha over a rank of 1; the paper does not state its own
_SEPARATE = "v_proj"
_END_TO_END = ("qkv_proj", "c_attn", "Wqkv")  # all queries, then keys, then values
_BY_KEY_HEAD = "query_key_value"  # for each key head: its queries, its key, its value


@dataclass(frozen=True)
class ValueProjection:
    layer: int
    module: nn.Module
    inputs: int
    columns: Tensor  # of the module's output that are values

    @property
    def parameters(self) -> int:
        return self.inputs + len(self.columns)

    def initial_weights(self, seed: int) -> dict[str, Floats]:
        """As PEFT starts a LoRA: `down` uniform, `up` zero."""
        uniform = torch.rand(self.inputs, generator=torch.Generator().manual_seed(seed))
        down = (2 * uniform - 1) * self.inputs**-0.5
        return {"down": down.numpy(), "up": torch.zeros(len(self.columns)).numpy()}


def find_values(backbone: Backbone, near: int) -> ValueProjection:
    """In the block that is nearest to `near` and has one: a hybrid's blocks do not all attend."""
    for layer in sorted(range(len(backbone.blocks)), key=lambda index: abs(index - near)):
        for path, module in backbone.blocks[layer].named_modules():
            name = path.rpartition(".")[2]
            if name in (_SEPARATE, *_END_TO_END, _BY_KEY_HEAD):
                # GPT-2's Conv1D names its sizes differently.
                inputs: Any = getattr(module, "in_features", None) or module.nx
                outputs: Any = getattr(module, "out_features", None) or module.nf
                return ValueProjection(
                    layer, module, inputs, _columns(name, outputs, backbone.config)
                )
    raise NotApplicable("This model has no value projection of a known kind to put an adapter on.")


def _columns(name: str, outputs: int, config: Any) -> Tensor:
    columns = torch.arange(outputs)
    if name == _SEPARATE:
        return columns
    heads = config.num_attention_heads
    size = getattr(config, "head_dim", None) or config.hidden_size // heads
    key_heads = (outputs // size - heads) // 2
    if name in _END_TO_END:
        return columns[-key_heads * size :]
    return columns.view(key_heads, -1, size)[:, -1].flatten()


class RankOne:
    """Its weights are kept in fp32."""

    def __init__(self, projection: ValueProjection, down: Floats, up: Floats) -> None:
        self._projection = projection
        self.down, self.up = nn.Parameter(torch.tensor(down)), nn.Parameter(torch.tensor(up))

    def applied(self) -> AbstractContextManager[Any]:
        def add(_: nn.Module, args: tuple[Tensor, ...], output: Tensor) -> Tensor:
            down, up, columns = (
                t.to(output.device) for t in (self.down, self.up, self._projection.columns)
            )
            change = SCALE * (args[0].float() @ down)[..., None] * up
            return output.index_add(-1, columns, change.to(output.dtype))

        return self._projection.module.register_forward_hook(add)


class Tuner:
    """Scores a fixed set of prompts under adapters. The blocks below theirs are computed once."""

    def __init__(self, model: Model, prompts: Prompts, projection: ValueProjection) -> None:
        self._model, self.projection = model, projection
        self._tokens = model.encode(prompts)
        self._recorded: dict[int, Tensor] = {}

    def margins(
        self, indices: Sequence[int], adapter: RankOne
    ) -> Iterator[tuple[list[int], Tensor]]:
        """A few of `indices` at a time, so that each part's graph can be freed before the next."""
        model = self._model
        rows = min(model.batch_tokens, rows_for_memory(model.backbone, backward=True))
        for own, final in self._finals(indices, adapter, rows):
            yield own, model.head.margin(final, model.answer.tokens)

    @torch.no_grad()
    def scores(self, indices: Sequence[int], adapter: RankOne) -> Tensor:
        """Margins, then answer mass, as `Model.score` would give them."""
        model, answers = self._model, self._model.answer.tokens
        scores = torch.empty(2, len(self._tokens), dtype=torch.float64)
        for own, final in self._finals(indices, adapter, model.batch_tokens):
            with adapter.applied():
                [start] = model.chance_of_shared_start([self._tokens[index] for index in own])
            scores[0, own] = model.head.margin(final, answers)
            scores[1, own] = model.head.answer_mass(final, answers) * torch.from_numpy(start)
        model.require_finite(scores[:, list(indices)].numpy())
        return scores[:, list(indices)]

    def _finals(
        self, indices: Sequence[int], adapter: RankOne, rows: int
    ) -> Iterator[tuple[list[int], Tensor]]:
        backbone, layer = self._model.backbone, self.projection.layer
        for run, batch in self._model.batches([self._tokens[i] for i in indices], 0, rows):
            own = [indices[place] for place in batch]
            prompts = [self._tokens[i] for i in own]
            if run is run_tree and not self._recorded.keys() >= set(own):
                with torch.no_grad():
                    self._recorded.update(
                        zip(own, record_inputs(backbone, prompts, layer), strict=True)
                    )
            with adapter.applied():
                if run is run_tree:
                    final = run_from(backbone, prompts, layer, [self._recorded[i] for i in own])
                else:  # this model's blocks cannot be skipped
                    final = run(backbone, prompts, [], False, NO_EDIT).final[0]
            yield own, final
