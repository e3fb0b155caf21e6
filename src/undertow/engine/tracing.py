"""Residuals at the last token and at the cue, and the margin's gradient with respect to them."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from torch import Tensor, nn

from undertow.arrays import Floats
from undertow.engine.backbone import Backbone, Tokens, main_stream, on_output
from undertow.engine.edit import NO_EDIT
from undertow.engine.limits import memory_errors, rows_for_memory
from undertow.engine.plain_pass import run_plain
from undertow.engine.positions import Positions
from undertow.engine.tree import Tree, kept_apart
from undertow.errors import InputError, first_line

if TYPE_CHECKING:
    from undertow.engine.model import Model, Pass


class NoGradients(InputError):
    """The model cannot be differentiated as it is loaded. Exact sweeps still work."""


@dataclass(frozen=True)
class Trace:
    """Arrays are (prompts, blocks, width), under the name that `Steer` has for their tokens.

    `residuals` has "last", and "cue" for the mean over the cue's tokens. Nothing reads the last
    block's output at the cue, so that is given as 0.

    `gradients` also has "all". A steer's first-order effect on each margin is
    `gradients[steer.tokens][:, steer.layer] @ steer.vector`. Prompts that begin alike share those
    tokens' part of "all" evenly, so it is exact for their mean.
    """

    margin: Floats
    residuals: dict[str, Floats]
    gradients: dict[str, Floats]

    @classmethod
    def empty(cls, prompts: int, blocks: int, width: int, *, gradients: bool) -> "Trace":
        def arrays(*sites: str) -> dict[str, Floats]:
            return {site: np.empty((prompts, blocks, width), np.float32) for site in sites}

        slopes = arrays("last", "cue", "all") if gradients else {}
        return cls(np.empty(prompts), arrays("last", "cue"), slopes)

    def fill(self, indices: list[int], part: "Trace") -> None:
        self.margin[indices] = part.margin
        for own, given in ((self.residuals, part.residuals), (self.gradients, part.gradients)):
            for site, array in given.items():
                own[site][indices] = array


def trace_prompts(model: "Model", tokens: list[Tokens], places: Positions, backward: bool) -> Trace:
    """By sub-batch, each on the pass that is exact for it."""
    backbone, rows, keyed = model.backbone, model.batch_tokens, tokens
    if backward:
        rows = min(rows, rows_for_memory(backbone, backward=True))
        # A shared node has one gradient for all of its prompts.
        starts = [min([len(own) - 1, *cue]) for own, cue in zip(tokens, places, strict=True)]
        keyed = kept_apart(tokens, starts)

    def margins(run: "Pass", shown: list[Tokens]) -> Tensor:
        final = run(backbone, shown, [], False, NO_EDIT).final[0]
        return model.head.margin(final, model.answer.tokens)

    whole = Trace.empty(len(tokens), model.blocks, model.width, gradients=backward)
    for run, batch in model.batches(keyed, leaves=0, rows=rows):
        on_tree = run is not run_plain
        shown = [(keyed if on_tree else tokens)[index] for index in batch]
        weights = row_weights(shown, [places[index] for index in batch], on_tree=on_tree)
        part = _trace_batch(backbone, partial(margins, run, shown), weights, backward=backward)
        model.require_finite(part.margin[None])
        if not all(np.isfinite(own).all() for own in part.gradients.values()):
            raise NoGradients(f"The model's gradients are not finite in {model.dtype}.")
        whole.fill(batch, part)
    return whole


def row_weights(
    prompts: Sequence[Tokens], positions: Positions, *, on_tree: bool
) -> dict[str, Tensor]:
    """For each site, (prompts, rows): how much of each row of a pass belongs to each prompt."""
    if on_tree:
        tree = Tree(prompts)
        paths, rows = [tree.path(index) for index in range(len(prompts))], tree.size
    else:
        longest = max(map(len, prompts))
        paths = [index * longest + np.arange(len(own)) for index, own in enumerate(prompts)]
        rows = len(prompts) * longest
    last, cue, every = np.zeros((3, len(prompts), rows), np.float32)
    for index, (path, own) in enumerate(zip(paths, positions, strict=True)):
        last[index, path[-1]] = cue[index, path[list(own)]] = every[index, path] = 1
    every /= np.maximum(1, every.sum(0))
    return {"last": torch.tensor(last), "cue": torch.tensor(cue), "all": torch.tensor(every)}


def _trace_batch(
    backbone: Backbone, margins: Callable[[], Tensor], weights: dict[str, Tensor], *, backward: bool
) -> Trace:
    """Watches the blocks while `margins` runs one pass, whose rows `weights` describes."""
    weights = {site: own.to(backbone.device) for site, own in weights.items()}
    means = {"last": weights["last"], "cue": nn.functional.normalize(weights["cue"], p=1)}
    states: dict[str, list[Tensor]] = {site: [] for site in means}
    probes: list[Tensor] = []

    def watch(hidden: Tensor) -> Tensor:
        stream = main_stream(hidden).detach()
        for site, own in means.items():
            states[site].append(_pooled(own, stream))
        if not backward:
            return hidden
        # A zero that is added as a steer would be, so its gradient is the steer's.
        probes.append(torch.zeros_like(stream, requires_grad=True))
        return hidden + probes[-1]

    with ExitStack() as hooks, torch.inference_mode(not backward), torch.set_grad_enabled(backward):
        for block in backbone.blocks:
            hooks.enter_context(on_output(block, watch))
        if backward:
            hooks.enter_context(_differentiating(backbone))
        margin = margins()
        slopes = torch.autograd.grad(margin.sum(), probes) if backward else ()
    residuals = {site: torch.stack(own, 1).cpu().numpy() for site, own in states.items()}
    residuals["cue"][:, -1] = 0
    gradients = {
        site: torch.stack([_pooled(own, slope) for slope in slopes], 1).cpu().numpy()
        for site, own in (weights.items() if backward else ())
    }
    return Trace(margin.detach().numpy(), residuals, gradients)


def _pooled(weights: Tensor, rows: Tensor) -> Tensor:
    return weights @ rows.flatten(0, 1).float().to(weights.device)


@contextmanager
def _differentiating(backbone: Backbone) -> Iterator[None]:
    """Turns each way in which a model can fail to give its gradient into `NoGradients`."""
    if any(weight.is_meta for weight in backbone.network.parameters()):
        raise NoGradients("Gradients would bring every offloaded weight into memory at once.")
    with ExitStack() as hooks:
        for block in backbone.blocks:
            for name, module in block.named_modules():
                hooks.enter_context(module.register_forward_hook(partial(_require_graph, name)))
        try:
            with memory_errors():
                yield
        except torch.OutOfMemoryError:
            raise
        except RuntimeError as error:
            raise NoGradients(f"The model gives no gradients: {first_line(error)}.") from error


def _require_graph(name: str, _: nn.Module, args: Any, output: Any) -> None:
    """A kernel outside autograd raises nothing, and would leave its part out of the gradient."""
    given, made = (
        [t.requires_grad for t in own if isinstance(t, Tensor) and t.is_floating_point()]
        for own in (args, output if isinstance(output, tuple) else [output])
    )
    if any(given) and made and not any(made):
        raise NoGradients(f"The model gives no gradients: its {name} is outside autograd.")
