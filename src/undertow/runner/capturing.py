"""Scores prompts on local weights, and keeps their residuals (hidden states) at the last token."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from undertow.arrays import Floats
from undertow.runner.context import StageContext, joined
from undertow.runner.jobs import CaptureJob, chunks, sorted_places
from undertow.scenario.prompts import Prompt
from undertow.store.run import Arrays

if TYPE_CHECKING:  # torch is slow to import
    from undertow.engine.edit import Edit


def capture(
    context: StageContext,
    title: str,
    texts: Sequence[Prompt],
    *,
    layers: Sequence[int] = (),
    pools: Floats | None = None,
    edit: "Edit | None" = None,
) -> Arrays:
    """Run the prompts in saved jobs, and return their scores and residuals.

    Args:
        context: The stage's model and run folder.
        title: Of the progress bar.
        texts: The prompts.
        layers: The layers at which every prompt's residual is kept.
        pools: Weights for sums of residuals over the prompts, with the shape (pools, prompts).
        edit: A change to the model's residual stream, under which the prompts are run.

    Returns:
        "logits", "margin", "answer_mass" and "whole" (the residuals at `layers`), each in the order
        of `texts`; and "pooled", the weighted sums, with the shape (pools, all layers, width).
        The logits are those of the allowed answers, the margin is the log-odds of the favourable
        one, and the answer mass is the probability of them all together.
    """
    if pools is None:
        pools = np.empty((0, len(texts)))
    order = sorted_places(texts)
    jobs = []
    for places in chunks(order, context.job_size(texts)):
        prompts = [texts[place] for place in places]
        jobs.append(CaptureJob(prompts, pools[:, places], whole_layers=layers, edit=edit))
    results = list(context.results(title, jobs))
    original_order = np.argsort(order)
    by_prompt = {
        name: joined(results, name)[original_order]
        for name in ("logits", "margin", "answer_mass", "whole")
    }
    return by_prompt | {"pooled": np.sum([result["pooled"] for result in results], axis=0)}
