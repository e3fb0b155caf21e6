"""This module computes attention over a token tree, for the model's own layers.

A token tree merges prompts that begin alike. The model sees its nodes as one flat list of *rows*,
and a row may attend only to itself and its ancestors. A mask over all pairs of rows would be huge,
so rows are cut into small *tiles*, each with just the keys that its rows may see. Tiles with a like
number of keys form a *band*, which is one batched call of attention.

In shapes, a "group" is the query heads that share one key head. They are treated as extra queries
of that head, so that keys are never repeated.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention
from transformers import PreTrainedModel

from undertow.arrays import Bools, Ints
from undertow.engine.pluggable_attention import MaskRule, Scoring, Unsupported, plugged
from undertow.engine.tree import Tiles, Tiling, Tree


class _Band(NamedTuple):
    """A _Band's indices point into states that are flattened to (rows × key heads, ...)."""

    queries: Tensor  # (tiles, key heads, tile size)
    keys: Tensor  # (tiles, key heads, keys)
    mask: Tensor  # (tiles, 1, tile size × group, keys): 0 where a query may attend, else −∞


class _Layout:
    """A _Layout holds a tiling's indices and masks on a device, for all blocks of one shape.

    Attributes:
        bands: What to gather for each call of attention.
        row_order: Puts the bands' concatenated outputs back in the order (rows, key heads).
    """

    def __init__(self, tiling: Tiling, rule: MaskRule, query: Tensor, key_heads: int) -> None:
        key_head = torch.arange(key_heads, device=query.device)
        group = query.shape[1] // key_heads

        def on_device(array: Ints | Bools) -> Tensor:
            return torch.as_tensor(array, device=query.device)

        def for_each_key_head(rows: Ints) -> Tensor:
            return on_device(rows)[:, None] * key_heads + key_head[:, None]

        def mask(tiles: Tiles) -> Tensor:
            """Narrow the tree's ancestry by the model's rule, read at the true positions."""
            query_at = on_device(tiling.positions[tiles.queries][:, :, None])
            key_at = on_device(tiling.positions[tiles.keys][:, None])
            zero = torch.tensor(0)  # for the batch and the head, on which no rule depends
            allowed = on_device(tiles.visible) & rule(zero, zero, query_at, key_at)
            added = torch.where(allowed, query.new_zeros(()), -torch.inf)
            return added.repeat_interleave(group, dim=1)[:, None]

        self.bands = [
            _Band(for_each_key_head(tiles.queries), for_each_key_head(tiles.keys), mask(tiles))
            for tiles in tiling.bands
        ]
        # The outputs come in the order (tiles, key heads, tile size).
        tile_size = tiling.bands[0].queries.shape[1]
        # A row's slot is its index among all the tiles' rows, laid end to end.
        slots = on_device(tiling.slots)[:, None]
        tile, within_tile = slots // tile_size, slots % tile_size
        self.row_order = ((tile * key_heads + key_head) * tile_size + within_tile).flatten()


class TreeAttention:
    """A TreeAttention stands in for every block's attention while the model runs on one tree.

    Attributes:
        rules: The mask rules that the model has declared in the present pass. Each is a function
            that says which positions may see which, such as a sliding window.
        calls: How many blocks have attended in the present pass.
    """

    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._variants = 0
        self._tiling: Tiling | None = None
        self._layouts: dict[tuple[object, ...], _Layout] = {}
        self.rules: list[MaskRule] = []
        self.calls = 0

    def begin_pass(self) -> None:
        """Prepare for another forward pass on the same tree."""
        self.rules.clear()
        self.calls = 0

    def set_variants(self, variants: int) -> None:
        """Set how many copies of each prompt's last token follow the tree's nodes as extra rows.

        Each copy lets one more steering vector, added at that token, be tried in the same pass.
        """
        if variants != self._variants:
            self._variants, self._tiling, self._layouts = variants, None, {}

    def attend(self, query: Tensor, key: Tensor, value: Tensor, scoring: Scoring) -> Tensor:
        """Return (1, rows, heads, head size) for inputs of (1, heads, rows, head size)."""
        self.calls += 1
        _, heads, rows, _ = query.shape
        key_heads = key.shape[1]
        layout = self._layout_for(query, key, scoring.rule)
        flat_queries, flat_keys, flat_values = (
            states[0].transpose(0, 1).reshape(rows * key_heads, -1)
            for states in (query, key, value)
        )
        outputs = []
        for band in layout.bands:
            queries = _gathered(flat_queries, band.queries, query.shape[-1])
            keys = _gathered(flat_keys, band.keys, key.shape[-1])
            values = _gathered(flat_values, band.keys, value.shape[-1])
            if scoring.softcap is None and scoring.sinks is None:
                output = scaled_dot_product_attention(
                    queries, keys, values, band.mask, scale=scoring.scale
                )
            else:
                output = _explicit_attention(queries, keys, values, band.mask, scoring)
            outputs.append(output.reshape(band.queries.numel(), -1))
        return torch.cat(outputs).index_select(0, layout.row_order).view(1, rows, heads, -1)

    def _layout_for(self, query: Tensor, key: Tensor, rule: int) -> _Layout:
        """Return the layout for a block of this shape, which is built when it is first needed."""
        if self._tiling is None:
            self._tiling = self._tree.tiling(self._variants)
        _, heads, rows, _ = query.shape
        if rows != len(self._tiling.slots) or key.shape[2] != rows:
            raise Unsupported("its attention runs on other rows than the tokens")
        key_heads = key.shape[1]
        kind = (rule, heads, key_heads, query.device, query.dtype)
        if kind not in self._layouts:
            self._layouts[kind] = _Layout(self._tiling, self.rules[rule], query, key_heads)
        return self._layouts[kind]


@contextmanager
def attending(network: PreTrainedModel, tree: Tree) -> Iterator[TreeAttention]:
    """Make the model attend along the tree inside the `with` block."""
    attention = TreeAttention(tree)
    with plugged(network, attention):
        yield attention


def _gathered(flat_states: Tensor, indices: Tensor, head_size: int) -> Tensor:
    """Return a band's states as (tiles, key heads, queries or keys, head size)."""
    tiles, key_heads, _ = indices.shape
    return flat_states.index_select(0, indices.flatten()).view(tiles, key_heads, -1, head_size)


def _explicit_attention(
    queries: Tensor, keys: Tensor, values: Tensor, mask: Tensor, scoring: Scoring
) -> Tensor:
    """Attend with a soft cap or with sinks, which PyTorch's fused kernel does not offer.

    A soft cap squashes the scores with a tanh. A sink is one extra score for each head, which takes
    a share of the softmax and adds no value.
    """
    scores = scoring.capped(queries.float() @ keys.float().mT * scoring.scale) + mask
    log_total = scores.logsumexp(-1, keepdim=True)
    if scoring.sinks is not None:
        by_key_head = scoring.sinks.float().view(queries.shape[1], -1)
        by_query = by_key_head.repeat(1, queries.shape[2] // by_key_head.shape[1])
        log_total = log_total.logaddexp(by_query[:, :, None])
    return (scores - log_total).exp().to(values.dtype) @ values
