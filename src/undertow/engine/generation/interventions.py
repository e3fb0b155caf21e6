"""Steering and edits, on whichever tokens a pass of generation computes."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch

from undertow.arrays import Ints
from undertow.engine.backbone import Backbone, Tokens, on_output
from undertow.engine.edit import NO_EDIT, Edit
from undertow.engine.generation.drafts import Draft
from undertow.engine.steer import Steer
from undertow.engine.tree_pass import apart_at_cues


@dataclass(frozen=True)
class Interventions:
    """What acts at every token acts at the generated ones too. "Last" is the prompt's last."""

    steer: Steer | None = None
    edit: Edit = NO_EDIT
    # False if the answer comes later, so that an erasure at the answer has no place in the prompt.
    answers_at_once: bool = True

    @contextmanager
    def applied(
        self, backbone: Backbone, drafts: Sequence[Draft], owners: Ints, positions: Ints
    ) -> Iterator[None]:
        """`owners` and `positions` are (batch, tokens): each row's draft, and its place there."""
        ends = np.array([len(draft.request.prompt) - 1 for draft in drafts])
        is_last = positions == ends[owners]
        batch, token = torch.as_tensor(is_last & self.answers_at_once).nonzero(as_tuple=True)
        with ExitStack() as hooks:
            for layer in self.edit.layers:
                edited = partial(self.edit.at, layer, (batch, token))
                hooks.enter_context(on_output(backbone.blocks[layer], edited, first=True))
            if self.steer:
                steer = self.steer.for_prompts([draft.index for draft in drafts])
                if steer.tokens == "cue":
                    steered = steer.marks(int(positions.max()) + 1).numpy()[owners, positions]
                else:
                    steered = is_last | (steer.tokens == "all")
                add = partial(steer.added, marked=torch.as_tensor(steered), owners=owners)
                hooks.enter_context(on_output(backbone.blocks[steer.layer], add))
            yield

    def kept_apart(self, drafts: Sequence[Draft]) -> list[Tokens]:
        """The drafts' prompts, marked so that they share no token which is steered as a cue."""
        indices = [draft.index for draft in drafts]
        steers = [self.steer.for_prompts(indices)] if self.steer else []
        return apart_at_cues([draft.request.prompt for draft in drafts], steers)
