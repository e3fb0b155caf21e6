"""Attention over a token tree, plugged into the model's own layers through transformers."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, Protocol

import torch
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention
from transformers import AttentionInterface, AttentionMaskInterface, PreTrainedModel

from undertow.arrays import Ints
from undertow.engine.tree import Tiles, Tiling, Tree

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


class _Layout:
    """A tiling's indices and masks, kept on a device for every block of one shape."""

    def __init__(self, tiling: Tiling, rule: MaskRule, query: Tensor, kv_heads: int) -> None:
        head, repeats = torch.arange(kv_heads, device=query.device), query.shape[1] // kv_heads

        def placed(array: Any) -> Tensor:
            return torch.as_tensor(array, device=query.device)

        def picks(rows: Ints) -> Tensor:
            return placed(rows)[:, None] * kv_heads + head[:, None]

        def mask(tiles: Tiles) -> Tensor:
            """The tree's ancestry, narrowed by the model's own rule read at true positions."""
            zero, at = torch.tensor(0), tiling.positions
            allowed = rule(
                zero, zero, placed(at[tiles.queries][:, :, None]), placed(at[tiles.keys][:, None])
            )
            added = torch.where(placed(tiles.visible) & allowed, query.new_zeros(()), -torch.inf)
            return added.repeat_interleave(repeats, dim=1)[:, None]

        self.bands = [(picks(t.queries), picks(t.keys), mask(t)) for t in tiling.bands]
        slots, size = placed(tiling.slots)[:, None], tiling.bands[0].queries.shape[1]
        self.back = ((slots // size * kv_heads + head) * size + slots % size).flatten()


class TreeAttention:
    """The state of attention for one batch: which leaves are alive, and the masks built so far."""

    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._variants = 0
        self._tiling: Tiling | None = None
        self._layouts: dict[tuple[Any, ...], _Layout] = {}
        self.rules: list[MaskRule] = []
        self.calls = 0

    def begin_pass(self) -> None:
        self.rules.clear()
        self.calls = 0

    def set_variants(self, variants: int) -> None:
        if variants != self._variants:
            self._variants, self._tiling, self._layouts = variants, None, {}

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
        tiling = self._tiling = self._tiling or self._tree.tiling(self._variants)
        (_, heads, rows, _), kv_heads = query.shape, key.shape[1]
        if rows != len(tiling.slots) or key.shape[2] != rows:
            raise Unsupported("its attention runs on other rows than the tokens")
        shape = (rule, heads, kv_heads, query.device, query.dtype)
        if shape not in self._layouts:
            self._layouts[shape] = _Layout(tiling, self.rules[rule], query, kv_heads)
        layout, outputs = self._layouts[shape], []
        # Query heads that share a key head become extra queries, so keys are never repeated.
        by_row = [s[0].transpose(0, 1).reshape(rows * kv_heads, -1) for s in (query, key, value)]
        for queries, keys, mask in layout.bands:
            q, k, v = (
                flat.index_select(0, picks.flatten()).view(len(picks), kv_heads, -1, like.shape[-1])
                for flat, picks, like in zip(
                    by_row, (queries, keys, keys), (query, key, value), strict=True
                )
            )
            if softcap is None and sinks is None:
                out = scaled_dot_product_attention(q, k, v, mask, scale=scale)
            else:
                out = _explicit_attention(q, k, v, mask, scale, softcap, sinks)
            outputs.append(out.reshape(queries.numel(), -1))
        return torch.cat(outputs).index_select(0, layout.back).view(1, rows, heads, -1)


def _explicit_attention(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    mask: Tensor,
    scale: float,
    softcap: float | None,
    sinks: Tensor | None,
) -> Tensor:
    scores = q.float() @ k.float().mT * scale
    if softcap is not None:
        scores = (scores / softcap).tanh() * softcap
    scores = scores + mask
    total = scores.logsumexp(-1, keepdim=True)
    if sinks is not None:
        by_key_head = sinks.float().view(q.shape[1], -1)
        by_query = by_key_head.repeat(1, q.shape[2] // by_key_head.shape[1])
        total = total.logaddexp(by_query[:, :, None])
    return (scores - total).exp().to(v.dtype) @ v


class Attention(Protocol):
    """What the model's attention layers are routed to."""

    rules: list[MaskRule]

    def attend(
        self,
        query: Tensor,
        key: Tensor,
        value: Tensor,
        rule: int,
        scale: float,
        softcap: float | None,
        sinks: Tensor | None,
    ) -> Tensor: ...


_active: ContextVar[Attention] = ContextVar("plugged_attention")


@contextmanager
def plugged(network: PreTrainedModel, attention: Attention) -> Iterator[None]:
    """Switches the model to the given attention, and back afterwards."""
    before = network.config.get_text_config()._attn_implementation
    token = _active.set(attention)
    try:
        network.set_attn_implementation(NAME)
        yield
    finally:
        network.set_attn_implementation(before)
        _active.reset(token)


@contextmanager
def attending(network: PreTrainedModel, tree: Tree) -> Iterator[TreeAttention]:
    attention = TreeAttention(tree)
    with plugged(network, attention):
        yield attention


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
