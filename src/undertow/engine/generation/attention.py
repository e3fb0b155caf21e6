"""This is the attention that the model's layers use while replies are written.

The model sees one flat list of *rows*, each of which is a new token of some reply. A row attends to
the start that all the prompts share, and to the earlier tokens of its own reply. Both are in a
`Store` of keys and values, where each reply has a *slot* and each of its tokens a *place*.

In shapes, "tokens" counts a slot's new tokens, and a "group" is the query heads that share one key
head. Treating a group as extra queries means that keys are never repeated.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from undertow.arrays import Ints
from undertow.engine.generation.store import Store
from undertow.engine.pluggable_attention import MaskRule, Scoring

# The most attention scores that are held at once. Longer prompts are read in parts.
_MOST_CPU_SCORES = 2_000_000
_MOST_ACCELERATOR_SCORES = 100_000_000


@dataclass(frozen=True)
class Layout:
    """A Layout says where in the store the rows of one forward pass belong.

    Attributes:
        store: Receives the rows' keys and values.
        first_slot: The pass fills consecutive slots, from this one.
        rows: Each slot's new tokens as row numbers, (slots, tokens). A slot with fewer repeats
            its last. Slots whose text begins alike may name the same row.
        positions: The position of each of those tokens in its text, (slots, tokens).
    """

    store: Store
    first_slot: int
    rows: Ints
    positions: Ints


class _Indices(NamedTuple):
    """These are a layout's index tensors on one device."""

    rows: Tensor  # (slots, tokens): each new token's row
    slots: Tensor  # (slots, 1): its slot in the store
    places: Tensor  # (slots, tokens): its place in that slot
    token_of_row: Tensor  # (rows,): where each row first comes in the flattened (slots, tokens)


class StoredAttention:
    """A StoredAttention stands in for each block's attention, in the order in which blocks run.

    Attributes:
        rules: The mask rules that the model has declared in the present pass. Each is a function
            that says which positions may see which, such as a sliding window.
    """

    def __init__(self) -> None:
        self.rules: list[MaskRule] = []
        self._start: Store | None = None
        self._shared = 0

    def share(self, start: Store, tokens: int) -> None:
        """Make every slot continue from the first `tokens` tokens in the one slot of `start`."""
        self._start, self._shared = start, tokens

    def begin_pass(self, layout: Layout) -> None:
        """Prepare for one forward pass, whose rows the layout describes."""
        self.rules.clear()
        self._layout = layout
        self._block = 0
        self._indices_by_device: dict[torch.device, _Indices] = {}
        self._masks: dict[tuple[torch.device, int], Tensor] = {}

    def attend(self, query: Tensor, key: Tensor, value: Tensor, scoring: Scoring) -> Tensor:
        """Store the next block's new keys and values, and return its attention's output.

        The inputs are (1, heads, rows, head size), and the output is (1, rows, heads, head size).
        """
        layout, indices = self._layout, self._indices(query.device)
        slots, tokens = indices.rows.shape
        heads, key_heads = query.shape[1], key.shape[1]
        # Each becomes (slots, tokens, heads, head size).
        queries, new_keys, new_values = (
            states[0].transpose(0, 1)[indices.rows] for states in (query, key, value)
        )
        keys, values = layout.store.of_block(self._block, new_keys, new_values)
        keys[indices.slots, :, indices.places] = new_keys.float()
        values[indices.slots, :, indices.places] = new_values

        in_pass = slice(layout.first_slot, layout.first_slot + slots)
        # (slots, key heads, tokens, group, head size)
        queries = (queries.float() * scoring.scale).unflatten(2, (key_heads, -1)).transpose(1, 2)
        most_scores = _MOST_CPU_SCORES if query.is_cpu else _MOST_ACCELERATOR_SCORES
        longest = int(layout.positions.max()) + 1
        part_size = max(1, most_scores // (slots * heads * longest))
        parts = [slice(first, first + part_size) for first in range(0, tokens, part_size)]
        outputs = [
            self._attend_part(queries, keys[in_pass], values[in_pass], part, scoring)
            for part in parts
        ]
        self._block += 1
        by_token = torch.cat(outputs, 2).transpose(1, 2).reshape(slots * tokens, heads, -1)
        return by_token[indices.token_of_row][None]

    def _attend_part(
        self, queries: Tensor, keys: Tensor, values: Tensor, part: slice, scoring: Scoring
    ) -> Tensor:
        """Return (slots, key heads, tokens, group, head size) for the new tokens in `part`."""
        shared = self._shared
        grouped = queries[:, :, part]
        flat = grouped.flatten(2, 3)
        mask = self._mask(part, scoring.rule, queries.device)
        places = mask.shape[-1] - shared

        # Along the last dimension come the shared start, the slot's own places, and any sink.
        # A sink is an extra score that takes a share of the softmax and adds no value.
        scores = flat @ keys[:, :, :places].mT
        if self._start:
            start_keys, start_values = (
                stored[0, :, :shared] for stored in self._start.blocks[self._block]
            )
            scores = torch.cat([torch.einsum("shqd,hkd->shqk", flat, start_keys), scores], -1)
        scores = scoring.capped(scores).unflatten(2, grouped.shape[2:4]).add_(mask)
        if scoring.sinks is not None:
            sinks = scoring.sinks.float().view(grouped.shape[1], 1, -1, 1)
            scores = torch.cat([scores, sinks.expand(*scores.shape[:-1], 1)], -1)

        weights = scores.softmax(-1).flatten(2, 3).to(values.dtype)
        output = torch.matmul(weights[..., shared : shared + places], values[:, :, :places])
        if self._start:
            output += torch.einsum("shqk,hkd->shqd", weights[..., :shared], start_values)
        return output.reshape(*grouped.shape[:4], -1)

    def _indices(self, device: torch.device) -> _Indices:
        if device not in self._indices_by_device:
            layout = self._layout
            slots = layout.first_slot + np.arange(len(layout.rows))[:, None]
            places = layout.positions - self._shared
            _, token_of_row = np.unique(layout.rows, return_index=True)
            arrays = (layout.rows, slots, places, token_of_row)
            self._indices_by_device[device] = _Indices(
                *(torch.as_tensor(array, device=device) for array in arrays)
            )
        return self._indices_by_device[device]

    def _mask(self, part: slice, rule: int, device: torch.device) -> Tensor:
        """Return 0 where a token may attend and −∞ elsewhere, as (slots, 1, tokens, 1, keys).

        A token sees the earlier tokens of its text, narrowed by the model's rule, such as a window.
        """
        if (device, rule) in self._masks:
            return self._masks[device, rule]
        positions = self._layout.positions[:, part]
        query_at = torch.as_tensor(positions, device=device)[:, :, None]
        key_at = torch.arange(int(positions.max()) + 1, device=device)
        zero = torch.tensor(0)  # for the batch and the head, on which no rule depends
        allowed = (key_at <= query_at) & self.rules[rule](zero, zero, query_at, key_at)
        mask = torch.where(allowed, 0.0, -torch.inf)[:, None, :, None]
        # A pass is cut into parts only when its masks are too large to keep.
        is_whole_pass = positions.shape == self._layout.positions.shape
        if is_whole_pass:
            self._masks[device, rule] = mask
        return mask
