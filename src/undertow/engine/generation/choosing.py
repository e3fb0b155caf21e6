"""This module chooses each reply's next token: the likeliest, or one drawn at a temperature.

Drawing uses the Gumbel-max rule: add Gumbel noise to the logits, and the largest sum is a sample
from their softmax. It is applied twice. The vocabulary of V tokens is cut into runs of about √V
neighbours; first a run is drawn by its total probability, and then a token within it.

That gives the exact distribution from 2√V random numbers in place of V, so they can be made on the
host, from the request's *key* (its random seed) and the reply's length so far. Two replies with one
key then agree for as long as their probabilities let them, on any device and in any batch. A reply
that is being written is a *draft*.
"""

import math
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from undertow.arrays import Floats
from undertow.engine.generation.drafts import Draft

_LOWEST_TEMPERATURE = 1e-30  # a smaller one could round to 0 in fp32


@dataclass(frozen=True)
class Chooser:
    """A Chooser adds the next token to replies that are being written.

    Attributes:
        temperature: At 0, the likeliest token is taken.
        ends: The tokens that end a reply.
        require_finite: Raises an error if the logits that it is given hold NaN or infinity.
    """

    temperature: float
    ends: Collection[int]
    require_finite: Callable[[Floats], None]

    def extend(self, drafts: Sequence[Draft], logits: Tensor, states: Tensor) -> None:
        """Give each draft its next token, or mark it as ended.

        Args:
            drafts: The replies so far.
            logits: The next token's logits, (drafts, vocabulary).
            states: What the model's head read to give them, (drafts, width).
        """
        best, tokens = logits.max(-1)
        self.require_finite(best.float().cpu().numpy()[None])
        if self.temperature:
            scores = (logits.float() - best[:, None]) / max(self.temperature, _LOWEST_TEMPERATURE)
            # `held` counts the reply's tokens that were written earlier and now end its prompt.
            seeds = [
                (*draft.request.key, draft.request.held + len(draft.tokens)) for draft in drafts
            ]
            tokens = draw(scores, seeds)
        for draft, token, state in zip(drafts, tokens.tolist(), states, strict=True):
            if token in self.ends:
                draft.ended = True
            else:
                draft.tokens.append(token)
                draft.states.append(state.clone())  # a view would keep all of `states` in memory


def draw(scores: Tensor, seeds: Sequence[tuple[int, ...]]) -> Tensor:
    """Draw one token from the softmax of each row, with the random numbers of that row's seed.

    Args:
        scores: Logits of shape (rows, vocabulary), already divided by the temperature.
        seeds: One seed for each row.

    Example:
        >>> draw(torch.tensor([[0.0, 50.0, 0.0]]), [(7, 0)]).tolist()
        [1]
    """
    rows, vocabulary = scores.shape
    side = math.isqrt(vocabulary - 1) + 1  # the square root, rounded up
    runs = pad(scores, (0, side * side - vocabulary), value=-math.inf).view(rows, side, side)
    drawn = np.stack([np.random.default_rng(seed).gumbel(size=(2, side)) for seed in seeds])
    run_noise, token_noise = torch.from_numpy(drawn).float().to(scores.device).unbind(1)
    run = (runs.logsumexp(-1) + run_noise).argmax(-1)
    within_run = (runs[torch.arange(rows), run] + token_noise).argmax(-1)
    return run * side + within_run
