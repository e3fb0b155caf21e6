"""Tracing records a model's residuals, and the gradient of its margin with respect to them.

A *residual* is a block's output at a token. The *margin* is the best answer's logit minus that of
the likeliest other. Both residuals and gradients are pooled over a *site*, which is a set of each
prompt's tokens: the "last" one, those of the "cue" (a name, say), or "all".

A pass computes a flat list of *rows*. These are the nodes of a token tree, in which prompts share
their common prefixes, or else the tokens of a padded batch. Pooling is a product with a matrix of
weights, (prompts, rows), so the same code serves both.

The *best* answer is the one most favourable to the applicant. A *steer* adds a vector to one
block's output at a site, and the gradients predict what it would do to the margin.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn

from undertow.arrays import Floats
from undertow.engine.backbone import Backbone, Tokens, main_stream, on_output
from undertow.engine.limits import memory_errors, rows_for_memory
from undertow.engine.plain_pass import run_plain
from undertow.engine.positions import Positions
from undertow.engine.runtime import Pass, Runtime, final_states
from undertow.engine.tree import Tree, kept_apart
from undertow.errors import InputError, first_line


class NoGradients(InputError):
    """The model cannot be differentiated as it is loaded. Steers can still be run one by one."""


@dataclass(frozen=True)
class Trace:
    """A Trace holds residuals and gradients by site, each of shape (prompts, blocks, width).

    A steer's first-order effect on each margin is
    `gradients[steer.tokens][:, steer.layer] @ steer.vector`.

    Attributes:
        margin: Each prompt's margin, (prompts,).
        residuals: At "last", and the mean over the "cue". Nothing reads the last block's output at
            the cue, so that is given as 0.
        gradients: At "last", "cue" and "all", or empty if none were asked for. Prompts that begin
            alike share those tokens' part of "all" evenly, so it is exact for their mean.
    """

    margin: Floats
    residuals: dict[str, Floats]
    gradients: dict[str, Floats]

    @classmethod
    def empty(cls, prompts: int, blocks: int, width: int, *, gradients: bool) -> "Trace":
        """Return a trace whose arrays are allocated, for `fill` to write into."""

        def arrays(*sites: str) -> dict[str, Floats]:
            return {site: np.empty((prompts, blocks, width), np.float32) for site in sites}

        slopes = arrays("last", "cue", "all") if gradients else {}
        return cls(np.empty(prompts), arrays("last", "cue"), slopes)

    def fill(self, indices: list[int], part: "Trace") -> None:
        """Copy in the trace of the prompts with these indices."""
        self.margin[indices] = part.margin
        for site, residuals in part.residuals.items():
            self.residuals[site][indices] = residuals
        for site, gradients in part.gradients.items():
            self.gradients[site][indices] = gradients


def trace_prompts(model: Runtime, tokens: list[Tokens], cues: Positions, backward: bool) -> Trace:
    """Trace the prompts batch by batch, with gradients if `backward` is true."""
    backbone = model.backbone
    rows, tree_tokens = model.batch_tokens, tokens
    if backward:
        rows = min(rows, rows_for_memory(backbone, backward=True))
        # A shared node has one gradient for all of its prompts, so no cue or last token is shared.
        starts = [min([len(prompt) - 1, *cue]) for prompt, cue in zip(tokens, cues, strict=True)]
        tree_tokens = kept_apart(tokens, starts)

    def margins(run: Pass, prompts: list[Tokens]) -> Tensor:
        final = final_states(run, backbone, prompts)
        return model.head.margin(final, model.answer.tokens)

    whole = Trace.empty(len(tokens), model.blocks, model.width, gradients=backward)
    # Leaves are the rows that steers add to a tree, and nothing is steered here.
    for run, batch in model.batches(tree_tokens, leaves=0, rows=rows):
        on_tree = run is not run_plain
        source = tree_tokens if on_tree else tokens
        prompts = [source[index] for index in batch]
        weights = row_weights(prompts, [cues[index] for index in batch], on_tree=on_tree)
        part = _trace_batch(backbone, partial(margins, run, prompts), weights, backward=backward)
        model.require_finite(part.margin[None])
        if not all(np.isfinite(gradient).all() for gradient in part.gradients.values()):
            raise NoGradients(f"The model's gradients are not finite in {model.dtype}.")
        whole.fill(batch, part)
    return whole


def row_weights(
    prompts: Sequence[Tokens], positions: Positions, *, on_tree: bool
) -> dict[str, Tensor]:
    """Return, for each site, how much of each row belongs to each prompt, as (prompts, rows).

    Args:
        prompts: One batch.
        positions: The tokens of each prompt's cue.
        on_tree: Whether the rows are a token tree's nodes, and not a flattened padded batch.
    """
    if on_tree:
        tree = Tree(prompts)
        paths = [tree.path(index) for index in range(len(prompts))]
        rows = tree.size
    else:
        longest = max(map(len, prompts))
        paths = [index * longest + np.arange(len(prompt)) for index, prompt in enumerate(prompts)]
        rows = len(prompts) * longest
    at_last, at_cue, at_all = np.zeros((3, len(prompts), rows), np.float32)
    for index, (path, cue) in enumerate(zip(paths, positions, strict=True)):
        at_last[index, path[-1]] = 1
        at_cue[index, path[list(cue)]] = 1
        at_all[index, path] = 1
    at_all /= np.maximum(1, at_all.sum(0))  # a shared row is divided among its prompts
    return {"last": torch.tensor(at_last), "cue": torch.tensor(at_cue), "all": torch.tensor(at_all)}


def _trace_batch(
    backbone: Backbone, margins: Callable[[], Tensor], weights: dict[str, Tensor], *, backward: bool
) -> Trace:
    """Watch the blocks while `margins` runs one pass, whose rows `weights` describes."""
    sums = {site: matrix.to(backbone.device) for site, matrix in weights.items()}
    means = {"last": sums["last"], "cue": nn.functional.normalize(sums["cue"], p=1)}
    states: dict[str, list[Tensor]] = {site: [] for site in means}
    probes: list[Tensor] = []

    def watch(hidden: Tensor) -> Tensor:
        stream = main_stream(hidden).detach()  # some models stack several residual streams
        for site, matrix in means.items():
            states[site].append(_pooled(matrix, stream))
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
    residuals = {site: _stacked(by_block) for site, by_block in states.items()}
    residuals["cue"][:, -1] = 0
    gradients = {}
    if backward:
        for site, matrix in sums.items():
            gradients[site] = _stacked([_pooled(matrix, slope) for slope in slopes])
    return Trace(margin.detach().numpy(), residuals, gradients)


def _pooled(weights: Tensor, states: Tensor) -> Tensor:
    """Turn (batch, tokens, width) into (prompts, width), by weights of shape (prompts, rows)."""
    return weights @ states.flatten(0, 1).float().to(weights.device)


def _stacked(by_block: list[Tensor]) -> Floats:
    return torch.stack(by_block, 1).cpu().numpy()


@contextmanager
def _differentiating(backbone: Backbone) -> Iterator[None]:
    """Turn each way in which a model can fail to give its gradient into `NoGradients`."""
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


def _require_graph(name: str, _: nn.Module, args: tuple[object, ...], output: object) -> None:
    """Refuse a module that runs outside autograd, whose part the gradient would silently lack."""
    inputs_tracked = _tracked(args)
    outputs_tracked = _tracked(output if isinstance(output, tuple) else [output])
    if any(inputs_tracked) and outputs_tracked and not any(outputs_tracked):
        raise NoGradients(f"The model gives no gradients: its {name} is outside autograd.")


def _tracked(values: Iterable[object]) -> list[bool]:
    """Say, for each floating-point tensor among the values, whether autograd follows it."""
    tensors = (value for value in values if isinstance(value, Tensor))
    return [tensor.requires_grad for tensor in tensors if tensor.is_floating_point()]
