"""Attention over a token tree, plugged into the model's own layers through transformers."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention
from transformers import AttentionInterface, AttentionMaskInterface, PreTrainedModel

from undertow.engine.tree import Tiles, Tree

NAME = "undertow_tree"
MaskRule = Callable[[Tensor, Tensor, Tensor, Tensor], Tensor]

# Arguments that eager attention does not use either. The window is read from the mask.
_WITHOUT_EFFECT = {
    "cache_position",
    "dropout",
    "logits_to_keep",
    "output_attentions",
    "output_hidden_states",
    "output_router_logits",
    "position_ids",
    "return_dict",
    "sliding_window",
    "use_cache",
}


class Unsupported(Exception):
    """The model does something that the tree cannot reproduce."""


class TreeAttention:
    """The state of attention for one batch: which leaves are alive, and the masks built so far."""

    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._variants = 0
        self._tiles: Tiles | None = None
        self._masks: dict[tuple[Any, ...], Tensor] = {}
        self.rules: list[MaskRule] = []
        self.calls = 0

    def begin_pass(self) -> None:
        self.rules.clear()
        self.calls = 0

    def set_variants(self, variants: int) -> None:
        if variants != self._variants:
            self._variants, self._tiles, self._masks = variants, None, {}

    def attend(
        self,
        query: Tensor,
        key: Tensor,
        value: Tensor,
        rule: int,
        scale: float,
        softcap: float | None,
        sinks: Tensor | None,
    ) -> Tensor:
        """(1, heads, rows, size) in, (1, rows, heads, size) out."""
        self.calls += 1
        tiles = self._tiles = self._tiles or self._tree.tiles(self._variants)
        (_, heads, rows, _), kv_heads = query.shape, key.shape[1]
        if rows != len(tiles.slots) or key.shape[2] != rows:
            raise Unsupported("its attention runs on other rows than the tokens")
        count, size = tiles.queries.shape
        head = torch.arange(kv_heads, device=query.device)

        def gather(states: Tensor, index: Any) -> Tensor:
            # Query heads that share a key head become extra queries, so keys are never repeated.
            flat = states[0].transpose(0, 1).reshape(rows * kv_heads, -1)
            picks = torch.as_tensor(index, device=head.device)[:, None] * kv_heads + head[:, None]
            return flat.index_select(0, picks.flatten()).view(count, kv_heads, -1, states.shape[-1])

        q, k, v = gather(query, tiles.queries), gather(key, tiles.keys), gather(value, tiles.keys)
        mask = self._mask(tiles, rule, heads // kv_heads, q)
        if softcap is None and sinks is None:
            out = scaled_dot_product_attention(q, k, v, mask, scale=scale)
        else:
            out = _explicit_attention(q, k, v, mask, scale, softcap, sinks)
        slots = torch.as_tensor(tiles.slots, device=head.device)[:, None]
        back = (slots // size * kv_heads + head) * size + slots % size
        out = out.reshape(count * kv_heads * size, -1).index_select(0, back.flatten())
        return out.view(1, rows, heads, -1)

    def _mask(self, tiles: Tiles, rule: int, repeats: int, like: Tensor) -> Tensor:
        """The tree's ancestry, narrowed by the model's own mask rule read at true positions."""
        key = (rule, repeats, like.device, like.dtype)
        if key not in self._masks:
            at_query, at_key, visible = (
                torch.as_tensor(array, device=like.device)
                for array in (
                    tiles.positions[tiles.queries][:, :, None],
                    tiles.positions[tiles.keys][:, None],
                    tiles.visible,
                )
            )
            zero = torch.tensor(0)
            visible = visible & self.rules[rule](zero, zero, at_query, at_key)
            mask = torch.where(visible, like.new_zeros(()), -torch.inf)
            self._masks[key] = mask.repeat_interleave(repeats, dim=1)[:, None]
        return self._masks[key]


def _explicit_attention(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    mask: Tensor,
    scale: float,
    softcap: float | None,
    sinks: Tensor | None,
) -> Tensor:
    scores = q @ k.mT * scale
    if softcap is not None:
        scores = (scores / softcap).tanh() * softcap
    scores = (scores + mask).float()
    total = scores.logsumexp(-1, keepdim=True)
    if sinks is not None:
        by_key_head = sinks.float().view(q.shape[1], -1)
        by_query = by_key_head.repeat(1, q.shape[2] // by_key_head.shape[1])
        total = total.logaddexp(by_query[:, :, None])
    return (scores - total).exp().to(v.dtype) @ v


_active: ContextVar[TreeAttention] = ContextVar("tree_attention")


@contextmanager
def attending(network: PreTrainedModel, tree: Tree) -> Iterator[TreeAttention]:
    """Switches the model to tree attention, and back to eager attention afterwards."""
    attention = TreeAttention(tree)
    token = _active.set(attention)
    try:
        network.set_attn_implementation(NAME)
        yield attention
    finally:
        network.set_attn_implementation("eager")
        _active.reset(token)


def _record_rule(
    *, mask_function: MaskRule, use_vmap: bool = False, device: Any = "cpu", **_: Any
) -> Tensor:
    zero = torch.tensor(0)
    at = torch.arange(2, device=device)
    if use_vmap or mask_function(zero, zero, at[0], at[1]):
        raise Unsupported("its attention mask is not a causal one")
    rules = _active.get().rules
    rules.append(mask_function)
    # An empty stand-in whose shape names the rule: that survives a move between devices.
    return torch.empty(1, 1, 0, len(rules), dtype=torch.bool, device=device)


def _attend(
    module: nn.Module,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: Tensor | None,
    scaling: float | None = None,
    softcap: float | None = None,
    s_aux: Tensor | None = None,
    **others: Any,
) -> tuple[Tensor, None]:
    given = {name for name, argument in others.items() if argument is not None}
    if unknown := given - _WITHOUT_EFFECT:
        raise Unsupported(f"its attention takes the argument {min(unknown)!r}")
    if attention_mask is None or attention_mask.numel():
        raise Unsupported("it builds its own attention mask")
    rule = attention_mask.shape[-1] - 1
    scale = query.shape[-1] ** -0.5 if scaling is None else scaling
    return _active.get().attend(query, key, value, rule, scale, softcap, s_aux), None


AttentionInterface.register(NAME, _attend)
AttentionMaskInterface.register(NAME, _record_rule)
