"""This module applies a steer and an edit to whichever tokens a pass of generation computes.

A *steer* adds a vector to a block's output, and an *edit* erases a subspace from it. Each names its
tokens. "all" includes the generated ones, "last" is the prompt's last token, and "cue" is the
tokens that signal a group, such as a name. A *draft* is a reply that is being written.
"""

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
from undertow.engine.tree import kept_apart


@dataclass(frozen=True)
class Interventions:
    """Interventions are the changes to the model under which replies are written.

    Attributes:
        steer: A vector to add. If it has a vector or cue positions for each prompt, those are in
            the order of `Draft.index`.
        edit: The subspaces to erase.
        answers_at_once: Whether the answer is the reply's first token. If it comes later, an edit
            at the "last" token, which was fitted where the answer is chosen, is not applied.
    """

    steer: Steer | None = None
    edit: Edit = NO_EDIT
    answers_at_once: bool = True

    @contextmanager
    def applied(
        self, backbone: Backbone, drafts: Sequence[Draft], owners: Ints, positions: Ints
    ) -> Iterator[None]:
        """Hook the interventions into the model for one forward pass.

        Args:
            backbone: The model.
            drafts: The replies that the pass works on.
            owners: For each token of the pass, its draft's index in `drafts`, as (batch, tokens).
            positions: Each token's position in its draft's text, as (batch, tokens).
        """
        prompt_ends = np.array([len(draft.request.prompt) - 1 for draft in drafts])
        is_last = positions == prompt_ends[owners]
        batch, token = torch.as_tensor(is_last & self.answers_at_once).nonzero(as_tuple=True)
        with ExitStack() as hooks:
            for layer in self.edit.layers:
                erase = partial(self.edit.at, layer, (batch, token))
                hooks.enter_context(on_output(backbone.blocks[layer], erase, first=True))
            if self.steer:
                steer = self.steer.for_prompts([draft.index for draft in drafts])
                if steer.tokens == "cue":
                    steered = steer.cue_mask(int(positions.max()) + 1).numpy()[owners, positions]
                else:
                    steered = is_last | (steer.tokens == "all")
                add = partial(steer.added, marked=torch.as_tensor(steered), owners=owners)
                hooks.enter_context(on_output(backbone.blocks[steer.layer], add))
            yield

    def kept_apart(self, drafts: Sequence[Draft]) -> list[Tokens]:
        """Return each draft's prompt and reply so far, marked for merging into a token tree.

        The tree computes a common prefix once. That is wrong from the first token at which an
        intervention may act in one draft and not in another: the draft's cue, or else its prompt's
        last token. The marks stop the sharing there.
        """
        cues = self.steer.positions if self.steer else None
        texts, starts = [], []
        for draft in drafts:
            cue = cues[draft.index] if cues else ()
            texts.append((*draft.request.prompt, *draft.tokens))
            starts.append(min([len(draft.request.prompt) - 1, *cue]))
        return kept_apart(texts, starts)
