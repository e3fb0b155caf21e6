"""An intervention on the residual stream."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, get_args

import numpy as np
import torch
from torch import Tensor

from undertow.arrays import Floats, Ints
from undertow.engine.positions import Positions, checked_positions
from undertow.errors import InputError

Site = Literal["last", "cue", "all"]


@dataclass(frozen=True, eq=False)
class Steer:
    """Adds `vector` to the output of 0-based block `layer`, at the last, the cue's or all tokens.

    Except at all tokens, it may have one row for each prompt, which is how activations are patched.
    At the cue, `positions` lists each prompt's tokens, as `Model.cue_tokens` finds them.

    Example:
        where = model.cue_tokens(["Lend to Jamal?"], ["Lend to Emily?"])
        model.sweep(["Lend to Jamal?"], [Steer(3, vector, "cue", where)])
    """

    layer: int
    vector: Floats | Tensor
    tokens: Site = "last"
    positions: Positions | None = None

    def checked(
        self, *, blocks: int, width: int, prompts: int, lengths: Sequence[int] | None = None
    ) -> "Steer":
        """The same steer with its vector as an fp32 tensor, or an error that says what is wrong."""
        if self.tokens not in get_args(Site):
            raise InputError(f"Steer tokens must be 'last', 'cue' or 'all', not {self.tokens!r}.")
        if (self.tokens == "cue") != (self.positions is not None):
            raise InputError(
                "A steer takes `positions` if, and only if, its tokens are 'cue'. "
                "`model.cue_tokens` finds them."
            )
        if self.layer not in range(blocks):
            raise InputError(
                f"Layer {self.layer} is out of range: this model has blocks 0 to {blocks - 1}."
            )
        given = self.vector
        vector = given.detach() if isinstance(given, Tensor) else torch.from_numpy(np.array(given))
        shapes = [(width,)] if self.tokens == "all" else [(width,), (prompts, width)]
        if vector.shape not in shapes:
            raise InputError(
                f"A steering vector has shape {tuple(vector.shape)}, but this model needs "
                f"{' or '.join(map(str, shapes))}."
            )
        if not vector.isfinite().all():
            raise InputError(f"The steering vector for layer {self.layer} is not finite.")
        where = self.positions
        if where is not None:
            where = checked_positions(where, prompts, lengths)
        return replace(self, layer=int(self.layer), vector=vector.float(), positions=where)

    def identity(self) -> list[object]:
        return [self.layer, self.tokens, self.vector, *(self.positions or ())]

    def for_prompts(self, indices: list[int]) -> "Steer":
        vector = self.vector[indices] if self.vector.ndim == 2 else self.vector
        where = self.positions and [self.positions[index] for index in indices]
        return replace(self, vector=vector, positions=where)

    def like(self, hidden: Tensor) -> Tensor:
        """The vector on the device and in the dtype of the block's output."""
        return torch.as_tensor(self.vector).to(hidden)

    def marks(self, length: int) -> Tensor:
        """(prompts, length): which of each prompt's first `length` tokens are the cue's."""
        assert self.positions is not None
        return torch.tensor(np.array([np.isin(np.arange(length), own) for own in self.positions]))

    def added(self, hidden: Tensor, marked: Tensor, owners: Ints) -> Tensor:
        """A block's output with the vector added where `marked`, (batch, tokens), is true.

        `owners` says which prompt each of those places belongs to.
        """
        vector = self.like(hidden)
        own = vector[torch.as_tensor(owners)] if vector.ndim == 2 else vector
        return hidden + marked.to(hidden)[..., None] * own
