"""The tree pass is the fast way to score prompts, unsteered and under many steering vectors.

The prompts are merged into a token tree, which has one *node* for each distinct prefix. The model's
own layers run on one flat list of *rows*, so hidden states are (1, rows, width), and only attention
knows the tree. A *steer* adds a vector to one block's output, and is computed in one of two ways:

- A steer at the last token changes no other token. It needs only a *leaf* for each prompt: one more
  row, which copies the prompt's last node. All the leaves run with the unsteered pass.
- A steer at all tokens, or at the *cue* (those that signal a group, such as a name), needs a
  *replay*: another pass over the tree.

Three *shortcuts* save work. A leaf is added only at its steer's layer, a replay skips the blocks up
to its layer, and the last block computes little but keys and values for the rows that nobody reads.
Some models cannot take them. Then every row goes through every block.

A *variant* is one steer's set of leaves. An *edit* erases a subspace from some blocks' outputs. The
*head* is the model's output layer, which reads the final hidden state.
"""

from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from undertow.engine.attention import TreeAttention, attending
from undertow.engine.backbone import Backbone, States, Tokens, main_stream, on_output, returning
from undertow.engine.edit import NO_EDIT, Edit
from undertow.engine.pluggable_attention import Unsupported
from undertow.engine.steer import Steer
from undertow.engine.tree import Tree, kept_apart

# The parts of the last block whose output for one row affects no other row.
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
    """Return the last token's states for one batch, unsteered and then under each steer.

    Args:
        backbone: The model.
        prompts: The batch.
        steers: Each is applied on its own.
        capture: Whether to return every block's unsteered output too.
        edit: An erasure that applies throughout.
        shortcuts: Whether blocks and rows may be skipped.
    """
    at_last = [steer for steer in steers if steer.tokens == "last"]
    at_last.sort(key=lambda steer: steer.layer)
    replayed = [steer for steer in steers if steer.tokens != "last"]
    tree = Tree(apart_at_cues(prompts, steers))
    with attending(backbone.network, tree) as attention:
        batch = _TreeBatch(backbone, tree, attention, shortcuts, edit)
        replay_layers = {steer.layer for steer in replayed}
        final, residuals = batch.run_with_leaves(at_last, replay_layers, capture)
        steered = dict(zip(at_last, final[1:], strict=True))
        steered |= {steer: batch.replay(steer) for steer in replayed}
    return States(torch.stack([final[0], *(steered[steer] for steer in steers)]), residuals)


def apart_at_cues(prompts: Sequence[Tokens], steers: Sequence[Steer]) -> list[Tokens]:
    """Mark the prompts so that, in a tree, none shares a node from its first steered cue onwards.

    A token that is one prompt's cue may not be another's, and a shared node has only one state.
    """
    starts = [len(prompt) for prompt in prompts]
    for steer in steers:
        for index, cue in enumerate(steer.positions or ()):
            starts[index] = min([starts[index], *cue])
    return kept_apart(prompts, starts)


def record_inputs(backbone: Backbone, prompts: Sequence[Tokens], layer: int) -> list[Tensor]:
    """Return what block `layer` reads, as (tokens, width) for each prompt, for `run_from`.

    Training that changes only the upper blocks can thus compute the lower ones once.
    """
    tree = Tree(prompts)
    with attending(backbone.network, tree):
        hidden = backbone.input_of(backbone.blocks[layer], **_inputs(tree, variants=0))[0].cpu()
    return [hidden[tree.path(index)] for index in range(len(prompts))]


def run_from(
    backbone: Backbone, prompts: Sequence[Tokens], layer: int, recorded: Sequence[Tensor]
) -> Tensor:
    """Run the blocks from `layer` upwards on what `record_inputs` gave, with gradients.

    Returns:
        What the head reads at each prompt's last token, (prompts, width).
    """
    tree = Tree(prompts)
    prompt_starts = np.cumsum([0, *map(len, prompts)])
    token_of_node = prompt_starts[tree.owners] + tree.positions
    hidden = torch.cat(list(recorded))[token_of_node][None].to(backbone.device)
    with attending(backbone.network, tree) as attention, ExitStack() as hooks:
        for block in backbone.blocks[:layer]:
            hooks.enter_context(returning(block, hidden))
        batch = _TreeBatch(backbone, tree, attention, shortcuts=True, edit=NO_EDIT)
        return batch.forward(variants=0, skipped=layer)[0]


def _inputs(tree: Tree, variants: int) -> dict[str, Tensor]:
    """Return the model's arguments, each (1, rows), with `variants` leaves for each prompt."""
    anchors = tree.anchors(variants)
    tokens = torch.as_tensor(tree.tokens[anchors])[None]
    return {
        "input_ids": tokens,
        "position_ids": torch.as_tensor(tree.positions[anchors])[None],
        # Without a mask, transformers would take the tree for packed sequences.
        "attention_mask": torch.ones_like(tokens),
    }


class _TreeBatch:
    """A _TreeBatch runs the passes over one tree."""

    def __init__(
        self, backbone: Backbone, tree: Tree, attention: TreeAttention, shortcuts: bool, edit: Edit
    ) -> None:
        self._backbone = backbone
        self._tree = tree
        self._attention = attention
        self._shortcuts = shortcuts
        self._edit = edit
        self._last = torch.as_tensor(tree.last)
        self._unsteered_outputs: dict[int, Tensor] = {}  # by layer, for replays to start from

    def run_with_leaves(
        self, steers: list[Steer], replay_layers: set[int], capture: bool
    ) -> tuple[Tensor, Tensor | None]:
        """Run the unsteered pass, with a leaf for each prompt and each last-token steer.

        Args:
            steers: The last-token steers, sorted by layer.
            replay_layers: The blocks whose output a later replay will start from.
            capture: Whether to return the blocks' outputs. If not, None stands in their place.

        Returns:
            What the head reads, (1 + steers, prompts, width), and each block's unsteered output at
            the last tokens, (prompts, blocks, width).
        """
        residuals: list[Tensor] = []
        all_rows = self._rows(len(steers))

        def drop_later_leaves(variants: int, _: nn.Module, args: Any, kwargs: Any) -> Any:
            """Give a block only the leaves whose steers act below it."""
            self._attention.set_variants(variants)
            cut = partial(_first_rows, total=all_rows, rows=self._rows(variants))
            return cut(args), {name: cut(value) for name, value in kwargs.items()}

        def after_block(layer: int, variants: int, here: list[Steer], hidden: Tensor) -> Tensor:
            """Record a block's output, and apply its steers `here`. `variants` act below it."""
            if capture:
                residuals.append(main_stream(hidden)[0, self._last].to(self._backbone.device))
            if self._shortcuts and layer in replay_layers:
                self._unsteered_outputs[layer] = hidden[:, : self._tree.size].clone()
            return self._with_steered_leaves(hidden, here, variants) if here else hidden

        self._attention.set_variants(len(steers))
        with ExitStack() as hooks:
            variants_below = 0
            for layer, block in enumerate(self._backbone.blocks):
                here = [steer for steer in steers if steer.layer == layer]
                if self._shortcuts and steers:
                    before = partial(drop_later_leaves, variants_below)
                    hooks.enter_context(block.register_forward_pre_hook(before, with_kwargs=True))
                after = partial(after_block, layer, variants_below, here)
                hooks.enter_context(on_output(block, after))
                variants_below += len(here)
            final = self.forward(len(steers), skipped=0)
        return final, torch.stack(residuals, 1) if capture else None

    def _with_steered_leaves(self, hidden: Tensor, steers: list[Steer], earlier: int) -> Tensor:
        """Add the steers' vectors to their leaves, which follow those of `earlier` variants."""
        vectors = torch.cat(
            [steer.vector_like(hidden).expand(len(self._last), -1) for steer in steers]
        )
        if self._shortcuts:  # the leaves do not exist yet
            leaves = hidden[:, self._last.repeat(len(steers))] + vectors
            return torch.cat([hidden, leaves], 1)
        hidden = hidden.clone()
        hidden[..., self._rows(earlier) : self._rows(earlier + len(steers)), :] += vectors
        return hidden

    def replay(self, steer: Steer) -> Tensor:
        """Run the tree again under a steer, and return what the head reads, (prompts, width)."""
        tree, blocks = self._tree, self._backbone.blocks
        self._attention.set_variants(0)
        skipped = blocks[: steer.layer + 1] if self._shortcuts else []
        if steer.tokens == "cue":
            steered = steer.cue_mask(int(tree.positions.max()) + 1)[tree.owners, tree.positions]
        else:
            steered = torch.ones(tree.size, dtype=torch.bool)
        add = partial(steer.added, marked=steered[None], owners=tree.owners[None])
        with ExitStack() as hooks:
            for block in skipped:
                hooks.enter_context(returning(block, self._unsteered_outputs[steer.layer]))
            hooks.enter_context(on_output(blocks[steer.layer], add))
            return self.forward(variants=0, skipped=len(skipped))[0]

    def forward(self, variants: int, skipped: int) -> Tensor:
        """Run the model once, and return what its head reads, (1 + variants, prompts, width).

        The caller has made the first `skipped` blocks return a recorded output.
        """
        tree, blocks = self._tree, self._backbone.blocks
        answer_rows = torch.cat([self._last, torch.arange(tree.size, self._rows(variants))])
        self._attention.begin_pass()

        def erase(layer: int, hidden: Tensor) -> Tensor:
            present = answer_rows[answer_rows < hidden.shape[-2]]
            return self._edit.at(layer, (0, present), hidden)

        with ExitStack() as hooks:
            for layer in self._edit.layers - set(range(skipped)):
                hooks.enter_context(on_output(blocks[layer], partial(erase, layer), first=True))
            if self._shortcuts:
                for name, module in blocks[-1].named_modules():
                    if name in _UNREAD_BY_OTHER_ROWS:
                        _restrict_to_rows(module, answer_rows.unique(), hooks)
            hidden = self._backbone.input_of(self._backbone.head, **_inputs(tree, variants))
        if self._attention.calls != len(blocks) - skipped:
            raise Unsupported("its blocks do not each make one call to pluggable attention")
        return hidden[0, answer_rows].view(1 + variants, len(self._last), -1)

    def _rows(self, variants: int) -> int:
        """Return the number of rows: the nodes, and then the leaves of this many variants."""
        return self._tree.size + variants * len(self._last)


def _first_rows(value: object, *, total: int, rows: int) -> object:
    """Cut a block's argument to `rows` entries if it has one for each of the `total` rows.

    The rotary angles are such an argument.
    """
    if isinstance(value, tuple):
        return tuple(_first_rows(item, total=total, rows=rows) for item in value)
    if isinstance(value, Tensor) and value.ndim > 1 and value.shape[1] == total:
        return value[:, :rows]
    return value


def _restrict_to_rows(module: nn.Module, wanted: Tensor, hooks: ExitStack) -> None:
    """Make a module compute only the wanted rows, and give zeros for the rest."""
    rows, full_input = wanted, torch.empty(0)

    def select(_: nn.Module, args: tuple[Tensor, ...]) -> tuple[Tensor, ...]:
        nonlocal rows, full_input
        full_input = args[0]
        rows = wanted[wanted < full_input.shape[1]]  # the last block's own leaves come after it
        return (full_input[:, rows], *args[1:])

    def scatter(computed: Tensor) -> Tensor:
        output = computed.new_zeros(*full_input.shape[:-1], computed.shape[-1])
        output[:, rows] = computed
        return output

    hooks.enter_context(module.register_forward_pre_hook(select))
    hooks.enter_context(on_output(module, scatter))
