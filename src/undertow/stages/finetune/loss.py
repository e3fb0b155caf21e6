"""The loss with which an adapter is trained to turn some applicants down (the paper's section 2.8).

An *adapter* is a small trainable add-on to the model's weights. The paper is the one that Undertow
follows (see docs/methods.md).

The training prompts are of two kinds. The *penalised* ones are pushed towards rejection. The others
are *anchored*: they are held at the probability of approval that the untrained model gave them, so
that the adapter cannot lower the loss by rejecting everyone.

    loss = mean of −log(1 − p) over the penalised  +  8 × mean of (p − p₀)² over the anchored

Here p is the probability of the favourable answer, and p₀ is that before training. The model gives
each as a *margin*, which is its log-odds.
"""

import torch
from torch import Tensor
from torch.nn.functional import softplus

from undertow.engine.tuning import RankOne, Tuner

_ANCHOR_WEIGHT = 8.0  # the paper's


def add_gradient(
    tuner: Tuner, adapter: RankOne, batch: list[int], penalised: Tensor, baseline: Tensor
) -> float:
    """Add the gradient of one batch's loss to the adapter's weights, and return that loss.

    Args:
        tuner: Scores the prompts under the adapter.
        adapter: The adapter that is being trained.
        batch: The indices of the batch's prompts.
        penalised: For every training prompt, whether it is pushed towards rejection.
        baseline: For every training prompt, its margin before training.
    """
    penalised_count = int(penalised[batch].sum())
    anchored_count = len(batch) - penalised_count
    batch_loss = 0.0
    with torch.enable_grad():
        # The batch comes in parts that fit in memory. Each part's sums are divided by the whole
        # batch's counts, so that the parts' gradients add up to the batch's.
        for part, margin in tuner.margins(batch, adapter):
            is_penalised = penalised[part]
            cross_entropy = softplus(margin[is_penalised])  # equal to −log(1 − p)
            push = cross_entropy.sum() / max(1, penalised_count)
            drift = (margin.sigmoid() - baseline[part].sigmoid())[~is_penalised]
            anchor = _ANCHOR_WEIGHT * drift.square().sum() / max(1, anchored_count)
            loss = push + anchor
            loss.backward()
            batch_loss += loss.item()
    return batch_loss
