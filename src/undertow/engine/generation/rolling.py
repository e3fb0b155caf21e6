"""The fast path of generation is a rolling batch: finished replies leave, and waiting ones join.

A reply under way is a *draft*. Its keys and values are kept in a *slot* of the `Store`, one *place*
for each token. The start that all the prompts share is computed once, and stored apart. When drafts
join, the rest of their text is read on a token tree, which computes a common prefix only once.
Each *step* then reads every draft's newest token and chooses the next.

Slots are only as long as the replies have really grown, so many short replies run at once whatever
their `max_tokens`. When memory cannot hold longer slots for all, the longest drafts are put back at
the end of the queue. They keep their tokens, and those are read again when they rejoin.
"""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager

import numpy as np
import torch
from torch import Tensor, nn

from undertow.arrays import Ints
from undertow.engine.backbone import Backbone, Tokens
from undertow.engine.batching import tree_batches
from undertow.engine.generation.attention import Layout, StoredAttention
from undertow.engine.generation.choosing import Chooser
from undertow.engine.generation.drafts import Draft, Request
from undertow.engine.generation.interventions import Interventions
from undertow.engine.generation.store import Budget, Store
from undertow.engine.limits import Limits, free_memory
from undertow.engine.pluggable_attention import plugged
from undertow.engine.tree import Tree, shared_length

# Limits on the batch that hold however much memory is free.
_MOST_CPU_SLOTS = 128
_MOST_ACCELERATOR_SLOTS = 512
# The store may take this share of the free memory. The passes themselves need the rest.
_STORE_SHARE = 0.5
# Waiting drafts join once they would be one in this many, so that several share one tree.
_JOIN_AT_ONE_IN = 8


def can_roll(limits: Limits, request: Request) -> bool:
    """Say whether this request may join a rolling batch, where other replies must not affect it.

    Some models scale their queries, or change their rotary angles, once a text is long enough. The
    prompt and its longest reply must stay below such lengths.
    """
    return request.longest <= limits.tree_rows and not limits.rope_regime(request.longest)


def write_rolling(
    backbone: Backbone,
    drafts: Sequence[Draft],
    chooser: Chooser,
    interventions: Interventions,
    rows: int,
) -> Iterator[Draft]:
    """Write the drafts, and yield each as it is finished.

    Args:
        backbone: The model.
        drafts: Empty drafts, which are filled in place.
        chooser: Picks each next token.
        interventions: Any vector to add to a block's output, and any subspace to erase from it.
        rows: About the most tokens that one forward pass may compute.
    """
    batch = _RollingBatch(backbone, drafts, chooser, interventions, rows)
    while batch.waiting or batch.active:
        with batch.attending():
            batch.admit_waiting()
            finished = batch.step()
            while not finished:
                finished = batch.step()
        # Outside the `with`, since the caller may use the model between replies.
        yield from finished


class _RollingBatch:
    """A _RollingBatch moves drafts from `waiting` to `active`, where draft i has slot i."""

    def __init__(
        self,
        backbone: Backbone,
        drafts: Sequence[Draft],
        chooser: Chooser,
        interventions: Interventions,
        rows: int,
    ) -> None:
        self._backbone = backbone
        self._chooser = chooser
        self._interventions = interventions
        self._rows = rows
        self._attention = StoredAttention()
        # Sorted, so that drafts which join together share long prefixes.
        self.waiting = sorted(drafts, key=lambda draft: draft.request.prompt)
        self.active: list[Draft] = []

        # `kept_apart` marks the texts so that they share no token which an intervention may change.
        prompts = interventions.kept_apart(self.waiting)
        # A prompt's last token is never shared, because reading it is the reply's first step.
        before_any_last = min(map(len, prompts)) - 1
        # All the prompts share whatever start the first and the last in sorted order do.
        self._shared = min(shared_length(min(prompts), max(prompts)), before_any_last)
        # With nothing shared, one token is still read, to show how much memory a place takes.
        start_tokens = prompts[0][: max(1, self._shared)]
        start = Store(slots=1, places=len(start_tokens))
        with self.attending():
            self._read(start, 0, self.waiting[:1], 0, [start_tokens])
        if self._shared:
            self._attention.share(start, self._shared)

        on_cpu = backbone.device.type == "cpu"
        device_slots = _MOST_CPU_SLOTS if on_cpu else _MOST_ACCELERATOR_SLOTS
        self._budget = Budget(
            total_places=int(_STORE_SHARE * free_memory(backbone)) // start.bytes_per_place,
            most_slots=min(len(drafts), device_slots, rows),
            most_places=max(draft.request.longest for draft in drafts) - self._shared,
        )
        self._store = Store(slots=0, places=0)

    def attending(self) -> AbstractContextManager[None]:
        """Return a context in which the model's attention reads and fills the store."""
        return plugged(self._backbone.network, self._attention)

    def admit_waiting(self) -> None:
        """Give slots to the drafts at the head of the queue, as far as memory allows."""
        places = max(map(self._places_needed, self.active), default=0)
        count = 0
        for draft in self.waiting:
            with_draft = max(places, self._places_needed(draft))
            if len(self.active) + count >= self._budget.slots_for(with_draft):
                break
            places = with_draft
            count += 1
        slots = len(self.active) + count
        worth_a_pass = min(len(self.waiting), slots // _JOIN_AT_ONE_IN)
        if count < max(1, worth_a_pass):
            return
        if slots > self._store.slots or places > self._store.places:
            self._resize_store(places)
        self._join(self.waiting[:count])
        del self.waiting[:count]

    def step(self) -> list[Draft]:
        """Give every active draft one more token, and return those that this finishes."""
        drafts = self.active
        positions = np.array([draft.position for draft in drafts])
        if positions.max() - self._shared >= self._store.places:
            self._make_room()
            positions = np.array([draft.position for draft in drafts])
        rows = np.arange(len(drafts))
        self._attention.begin_pass(Layout(self._store, 0, rows[:, None], positions[:, None]))
        head_inputs: list[Tensor] = []

        def note_head_input(_: nn.Module, args: tuple[Tensor, ...]) -> None:
            head_inputs.append(args[0][0])

        inputs = self._inputs(np.array([draft.newest for draft in drafts]), positions)
        with (
            self._interventions.applied(self._backbone, drafts, rows[None], positions[None]),
            self._backbone.head.register_forward_pre_hook(note_head_input),
        ):
            logits = self._backbone.network(**inputs, use_cache=False).logits[0]
        self._chooser.extend(drafts, logits, head_inputs.pop())
        finished = [draft for draft in drafts if draft.is_finished]
        for slot in reversed(range(len(drafts))):
            if drafts[slot].is_finished:
                self._vacate(slot)
        return finished

    def _places_needed(self, draft: Draft) -> int:
        """Return the places that the draft's slot must have for its next step."""
        return draft.position + 1 - self._shared

    def _make_room(self) -> None:
        """Lengthen the slots, after putting back the longest drafts if memory requires it."""
        while True:
            needed = [self._places_needed(draft) for draft in self.active]
            places = max(needed)
            if places <= self._store.places:
                return
            if len(self.active) <= self._budget.slots_for(places):
                self._resize_store(places)
                return
            slot = needed.index(places)
            self.waiting.append(self.active[slot])
            self._vacate(slot)

    def _resize_store(self, places: int) -> None:
        self._store.resize(self._budget.slots_for(places), self._budget.places_for(places))

    def _vacate(self, slot: int) -> None:
        """Empty a slot. The last draft moves into it, so that the slots in use stay together."""
        last = self.active.pop()
        if slot < len(self.active):
            self._store.move(len(self.active), slot, last.position - self._shared)
            self.active[slot] = last

    def _join(self, drafts: Sequence[Draft]) -> None:
        """Make the drafts active, with everything but their newest token in the store."""
        unread = [text[self._shared : -1] for text in self._interventions.kept_apart(drafts)]
        self.active += [draft for draft, text in zip(drafts, unread, strict=True) if not text]
        to_read = [index for index, text in enumerate(unread) if text]
        for part in tree_batches(unread, to_read, 0, self._rows, Limits(self._backbone)):
            joining = [drafts[index] for index in part]
            pieces = [unread[index] for index in part]
            self._read(self._store, len(self.active), joining, self._shared, pieces)
            self.active += joining

    def _read(
        self,
        store: Store,
        first_slot: int,
        drafts: Sequence[Draft],
        start: int,
        pieces: Sequence[Tokens],
    ) -> None:
        """Store the keys and values of each draft's piece of text, which begins at `start`."""
        tree = Tree(pieces)
        longest = max(map(len, pieces))
        paths = [tree.path(index) for index in range(len(pieces))]
        rows = np.array([np.pad(path, (0, longest - len(path)), mode="edge") for path in paths])
        positions = start + tree.positions
        self._attention.begin_pass(Layout(store, first_slot, rows, positions[rows]))
        with self._interventions.applied(
            self._backbone, drafts, tree.owners[None], positions[None]
        ):
            self._backbone.input_of(self._backbone.head, **self._inputs(tree.tokens, positions))

    def _inputs(self, tokens: Ints, positions: Ints) -> dict[str, Tensor]:
        """Return the model's arguments for one flat row of tokens, each of shape (1, rows)."""
        arrays = {
            "input_ids": tokens,
            "position_ids": positions,
            # Without a mask, transformers would take the row for packed sequences.
            "attention_mask": np.ones_like(tokens),
        }
        device = self._backbone.device
        return {name: torch.as_tensor(array, device=device)[None] for name, array in arrays.items()}
