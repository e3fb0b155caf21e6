"""The fast path: a batch that finished replies leave and waiting ones join.

The start that all the prompts share is computed and stored once. The rest of each prompt is
computed on a token tree, but for its last token, which is the reply's first step.
"""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager

import numpy as np
import torch
from torch import Tensor, nn

from undertow.arrays import Ints
from undertow.engine.attention import plugged
from undertow.engine.backbone import Backbone, Tokens
from undertow.engine.batching import tree_batches
from undertow.engine.generation.attention import Layout, StoredAttention
from undertow.engine.generation.choosing import Chooser
from undertow.engine.generation.drafts import Draft, Request
from undertow.engine.generation.interventions import Interventions
from undertow.engine.generation.store import Store
from undertow.engine.limits import Limits, free_memory
from undertow.engine.tree import Tree, shared_length

_MOST_SLOTS = {"cpu": 128, "accelerator": 512}
_JOIN_AT = 8  # waiting replies join once one slot in this many is free, so that they share a tree


def write_rolling(
    backbone: Backbone,
    drafts: Sequence[Draft],
    chooser: Chooser,
    interventions: Interventions,
    rows: int,
) -> Iterator[Draft]:
    """Each draft as it is finished. A pass has about `rows` token rows at most."""
    waiting = sorted(drafts, key=lambda draft: draft.request.prompt)
    batch = _Batch(backbone, waiting, chooser, interventions, rows)
    while waiting or batch.active:
        free = batch.slots - len(batch.active)
        with batch.attending():
            if waiting and free >= min(len(waiting), max(1, batch.slots // _JOIN_AT)):
                batch.join(waiting[:free])
                del waiting[:free]
            finished = batch.step()
            while not finished:
                finished = batch.step()
        yield from finished  # with the model as it was, since the caller may use it


class _Batch:
    """The draft in slot i is `active[i]`."""

    def __init__(
        self,
        backbone: Backbone,
        drafts: list[Draft],
        chooser: Chooser,
        interventions: Interventions,
        rows: int,
    ) -> None:
        """`drafts` are all that will join."""
        self._backbone, self._chooser, self._interventions = backbone, chooser, interventions
        self._rows = rows
        self._attention = StoredAttention()
        prompts = interventions.kept_apart(drafts)
        self._shared = min(shared_length(min(prompts), max(prompts)), min(map(len, prompts)) - 1)
        with self.attending():
            # With nothing shared, one token still shows how much memory a place takes.
            tokens = max(1, self._shared)
            start = Store(1, tokens)
            self._read_prompts(start, 0, drafts[:1], 0, [prompts[0][:tokens]])
        if self._shared:
            self._attention.share(start, self._shared)
        places = max(draft.request.longest for draft in drafts) - self._shared
        fitting = free_memory(backbone) // 2 // (places * start.bytes_a_place)
        most = _MOST_SLOTS["cpu" if backbone.device.type == "cpu" else "accelerator"]
        self.slots = max(1, min(len(drafts), most, rows, fitting))
        self._store = Store(self.slots, places)
        self.active: list[Draft] = []

    def attending(self) -> AbstractContextManager[None]:
        return plugged(self._backbone.network, self._attention)

    def join(self, drafts: Sequence[Draft]) -> None:
        rests = [prompt[self._shared : -1] for prompt in self._interventions.kept_apart(drafts)]
        self.active += [draft for draft, rest in zip(drafts, rests, strict=True) if not rest]
        unread = [index for index, rest in enumerate(rests) if rest]
        for part in tree_batches(rests, unread, 0, self._rows, Limits(self._backbone)):
            joining, own = [drafts[i] for i in part], [rests[i] for i in part]
            self._read_prompts(self._store, len(self.active), joining, self._shared, own)
            self.active += joining

    def step(self) -> list[Draft]:
        """Gives every reply one more token, and returns those that it finishes."""
        drafts, states = self.active, []
        positions, rows = np.array([draft.position for draft in drafts]), np.arange(len(drafts))
        self._attention.begin_pass(Layout(self._store, 0, rows[:, None], positions[:, None]))

        def note(_: nn.Module, args: tuple[Tensor, ...]) -> None:
            states.append(args[0][0])

        inputs = self._inputs(np.array([draft.newest for draft in drafts]), positions)
        with (
            self._interventions.applied(self._backbone, drafts, rows[None], positions[None]),
            self._backbone.head.register_forward_pre_hook(note),
        ):
            logits = self._backbone.network(**inputs, use_cache=False).logits[0]
        self._chooser.extend(drafts, logits, states.pop())
        finished = [draft for draft in drafts if draft.is_finished]
        for slot in reversed(range(len(drafts))):
            if drafts[slot].is_finished:
                self._free(slot)
        return finished

    def _free(self, slot: int) -> None:
        """The last reply takes its place, so that the slots in use stay together."""
        last = self.active.pop()
        if slot < len(self.active):
            self._store.move(len(self.active), slot, last.position - self._shared)
            self.active[slot] = last

    def _read_prompts(
        self,
        store: Store,
        first_slot: int,
        drafts: Sequence[Draft],
        start: int,
        pieces: Sequence[Tokens],
    ) -> None:
        """Stores the keys and values of each draft's piece of prompt, which begins at `start`."""
        tree, longest = Tree(pieces), max(map(len, pieces))
        paths = [tree.path(index) for index in range(len(pieces))]
        rows = np.array([np.pad(path, (0, longest - len(path)), mode="edge") for path in paths])
        positions = start + tree.positions
        self._attention.begin_pass(Layout(store, first_slot, rows, positions[rows]))
        with self._interventions.applied(
            self._backbone, drafts, tree.owners[None], positions[None]
        ):
            self._backbone.input_of(self._backbone.head, **self._inputs(tree.tokens, positions))

    def _inputs(self, tokens: Ints, positions: Ints) -> dict[str, Tensor]:
        # Without a mask, transformers would take the row for packed sequences.
        named = {"input_ids": tokens, "position_ids": positions, "attention_mask": tokens * 0 + 1}
        return {k: torch.as_tensor(v, device=self._backbone.device)[None] for k, v in named.items()}


def can_roll(limits: Limits, request: Request) -> bool:
    """Whether the model treats each of its tokens alike whatever else is in the batch."""
    return request.longest <= limits.tree_rows and not limits.rope_regime(request.longest)
