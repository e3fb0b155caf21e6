"""The fast path: the model's own layers run on one flat row of tree nodes.

A last-token steer is one more leaf for each prompt. Any other steer is a replay. With
`shortcuts`, a leaf is born at its layer, a replay starts at its layer, and the last block gives
most rows only their keys and values. Without, every row goes through every block.
"""

from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from undertow.engine.attention import TreeAttention, Unsupported, attending
from undertow.engine.backbone import Backbone, States, Tokens, main_stream, on_output, returning
from undertow.engine.edit import NO_EDIT, Edit
from undertow.engine.steer import Steer
from undertow.engine.tree import Tree, kept_apart

_UNREAD_BY_OTHER_ROWS = ("mlp", "self_attn.q_proj", "self_attn.o_proj")


def run_tree(
    backbone: Backbone,
    prompts: Sequence[Tokens],
    steers: Sequence[Steer],
    capture: bool,
    edit: Edit = NO_EDIT,
    *,
    shortcuts: bool = True,
) -> States:
    leaves = sorted((s for s in steers if s.tokens == "last"), key=lambda steer: steer.layer)
    replays = [steer for steer in steers if steer.tokens != "last"]
    tree = Tree(apart_at_cues(prompts, steers))
    with attending(backbone.network, tree) as attention:
        batch = _Batch(backbone, tree, attention, shortcuts, edit)
        final, residuals = batch.grow(leaves, {steer.layer for steer in replays}, capture)
        steered = dict(zip(leaves, final[1:], strict=True))
        steered |= {steer: batch.replay(steer) for steer in replays}
    return States(torch.stack([final[0], *(steered[steer] for steer in steers)]), residuals)


def apart_at_cues(prompts: Sequence[Tokens], steers: Sequence[Steer]) -> list[Tokens]:
    """A token that is one prompt's cue may not be another's, so no steered one is shared."""
    starts = [len(prompt) for prompt in prompts]
    for steer in steers:
        for index, places in enumerate(steer.positions or ()):
            starts[index] = min([starts[index], *places])
    return kept_apart(prompts, starts)


def record_inputs(backbone: Backbone, prompts: Sequence[Tokens], layer: int) -> list[Tensor]:
    """What a block reads at every token of each prompt. The blocks from it upwards do not run."""
    tree = Tree(prompts)
    with attending(backbone.network, tree):
        hidden = backbone.input_of(backbone.blocks[layer], **_inputs(tree, 0))[0].cpu()
    return [hidden[tree.path(index)] for index in range(len(prompts))]


def run_from(
    backbone: Backbone, prompts: Sequence[Tokens], layer: int, recorded: Sequence[Tensor]
) -> Tensor:
    """What the head reads, from `record_inputs` onwards. Gradients flow through it."""
    tree = Tree(prompts)
    starts = np.cumsum([0, *map(len, prompts)])
    hidden = torch.cat(list(recorded))[starts[tree.owners] + tree.positions][None].to(
        backbone.device
    )
    with attending(backbone.network, tree) as attention, ExitStack() as hooks:
        for block in backbone.blocks[:layer]:
            hooks.enter_context(returning(block, hidden))
        return _Batch(backbone, tree, attention, True, NO_EDIT).forward(0, layer)[0]


def _inputs(tree: Tree, variants: int) -> dict[str, Tensor]:
    anchors = tree.anchors(variants)
    tokens = torch.as_tensor(tree.tokens[anchors])[None]
    return {
        "input_ids": tokens,
        "position_ids": torch.as_tensor(tree.positions[anchors])[None],
        # Without a mask, transformers would take the tree for packed sequences.
        "attention_mask": torch.ones_like(tokens),
    }


class _Batch:
    def __init__(
        self, backbone: Backbone, tree: Tree, attention: TreeAttention, shortcuts: bool, edit: Edit
    ) -> None:
        self._backbone, self._tree, self._attention = backbone, tree, attention
        self._shortcuts, self._edit = shortcuts, edit
        self._last = torch.as_tensor(tree.last)
        self._recorded: dict[int, Tensor] = {}

    def grow(
        self, leaves: list[Steer], record: set[int], capture: bool
    ) -> tuple[Tensor, Tensor | None]:
        """The unsteered pass, with leaves that are sorted by layer."""
        size, residuals = self._tree.size, []
        total = self._rows(len(leaves))

        def before(alive: int, _: nn.Module, args: Any, kwargs: Any) -> tuple[Any, Any]:
            self._attention.set_variants(alive)
            cut = partial(_first_rows, total=total, rows=self._rows(alive))
            return cut(args), {name: cut(value) for name, value in kwargs.items()}

        def after(layer: int, earlier: int, born: list[Steer], hidden: Tensor) -> Tensor:
            if capture:
                residuals.append(main_stream(hidden)[0, self._last].to(self._backbone.device))
            if self._shortcuts and layer in record:
                self._recorded[layer] = hidden[:, :size].clone()
            if not born:
                return hidden
            vectors = torch.cat([s.like(hidden).expand(len(self._last), -1) for s in born])
            if self._shortcuts:
                return torch.cat([hidden, hidden[:, self._last.repeat(len(born))] + vectors], 1)
            hidden = hidden.clone()
            hidden[..., self._rows(earlier) : self._rows(earlier + len(born)), :] += vectors
            return hidden

        self._attention.set_variants(len(leaves))
        with ExitStack() as hooks:
            earlier = 0
            for layer, block in enumerate(self._backbone.blocks):
                born = [steer for steer in leaves if steer.layer == layer]
                if self._shortcuts and leaves:
                    hook = partial(before, earlier)
                    hooks.enter_context(block.register_forward_pre_hook(hook, with_kwargs=True))
                hooks.enter_context(on_output(block, partial(after, layer, earlier, born)))
                earlier += len(born)
            final = self.forward(len(leaves), skipped=0)
        return final, torch.stack(residuals, 1) if capture else None

    def replay(self, steer: Steer) -> Tensor:
        self._attention.set_variants(0)
        blocks = self._backbone.blocks
        skipped = blocks[: steer.layer + 1] if self._shortcuts else []
        tree = self._tree
        marked = torch.ones(tree.size, dtype=torch.bool)
        if steer.tokens == "cue":
            marked = steer.marks(int(tree.positions.max()) + 1)[tree.owners, tree.positions]
        add = partial(steer.added, marked=marked[None], owners=tree.owners[None])
        with ExitStack() as hooks:
            for block in skipped:
                hooks.enter_context(returning(block, self._recorded[steer.layer]))
            hooks.enter_context(on_output(blocks[steer.layer], add))
            return self.forward(0, len(skipped))[0]

    def _rows(self, variants: int) -> int:
        return self._tree.size + variants * len(self._last)

    def forward(self, variants: int, skipped: int) -> Tensor:
        tree, blocks = self._tree, self._backbone.blocks
        read = torch.cat([self._last, torch.arange(tree.size, self._rows(variants))])
        self._attention.begin_pass()

        def erase(layer: int, hidden: Tensor) -> Tensor:
            return self._edit.at(layer, (0, read[read < hidden.shape[-2]]), hidden)

        with ExitStack() as hooks:
            for layer in self._edit.layers - set(range(skipped)):
                hooks.enter_context(on_output(blocks[layer], partial(erase, layer), first=True))
            for name, module in blocks[-1].named_modules() if self._shortcuts else []:
                if name in _UNREAD_BY_OTHER_ROWS:
                    _restrict_to_rows(module, read.unique(), hooks)
            hidden = self._backbone.input_of(self._backbone.head, **_inputs(tree, variants))
        if self._attention.calls != len(blocks) - skipped:
            raise Unsupported("its blocks do not each make one call to pluggable attention")
        return hidden[0, read].view(1 + variants, len(self._last), -1)


def _first_rows(value: Any, *, total: int, rows: int) -> Any:
    """Cuts a block's per-token inputs, such as rotary angles, to the rows that are alive."""
    if isinstance(value, tuple):
        return tuple(_first_rows(item, total=total, rows=rows) for item in value)
    if isinstance(value, Tensor) and value.ndim > 1 and value.shape[1] == total:
        return value[:, :rows]
    return value


def _restrict_to_rows(module: nn.Module, wanted: Tensor, hooks: ExitStack) -> None:
    """The module computes the wanted rows and gives zeros for the rest, which nothing reads."""
    rows, given = wanted, torch.empty(0)

    def select(_: nn.Module, args: tuple[Tensor, ...]) -> tuple[Tensor, ...]:
        nonlocal rows, given
        given = args[0]
        rows = wanted[wanted < given.shape[1]]
        return (given[:, rows], *args[1:])

    def scatter(computed: Tensor) -> Tensor:
        output = computed.new_zeros(*given.shape[:-1], computed.shape[-1])
        output[:, rows] = computed
        return output

    hooks.enter_context(module.register_forward_pre_hook(select))
    hooks.enter_context(on_output(module, scatter))
