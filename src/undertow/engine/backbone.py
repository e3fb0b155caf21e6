"""This module shows any causal language model as a list of blocks followed by a head.

A *block* is one decoder layer, and the *head* is the layer that turns the final hidden state into
logits. The engine always calls the model's own forward pass, and changes it only through the hooks
here, each of which lasts for one `with` block.
"""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from transformers import PreTrainedModel

from undertow.engine.kernels import without_cudnn_attention
from undertow.errors import InputError

Tokens = tuple[int, ...]  # one prompt's token ids


class States(NamedTuple):
    """States are the hidden states at the last token of each prompt in one batch.

    Attributes:
        final: What the head reads, (1 + steers, prompts, width). Row 0 is unsteered, and each
            other row is under one *steer*, which is a vector added to a block's output.
        residuals: Each block's unsteered output before any final norm, (prompts, blocks, width),
            or None if it was not asked for.
    """

    final: Tensor
    residuals: Tensor | None


class _Reached(Exception):
    """This stops a forward pass at the module whose input was wanted."""


class Backbone:
    """A Backbone finds the parts of a transformers model that the engine hooks into.

    Attributes:
        network: The model itself.
        config: Its configuration or, for a multimodal model, that of its text part.
        head: Its output layer.
        blocks: Its decoder blocks, in order.
        device: Where its inputs must be.
    """

    def __init__(self, network: PreTrainedModel) -> None:
        self.network = network
        self.config: Any = network.config.get_text_config()
        self.head: nn.Module = network.get_output_embeddings()
        self.blocks = _find_blocks(network, self.config.num_hidden_layers)
        weight = next(network.get_input_embeddings().parameters())
        # An offloaded module's hook fetches its inputs from wherever they are.
        self.device = torch.device("cpu") if weight.is_meta else weight.device

    def input_of(self, module: nn.Module, **inputs: Tensor) -> Tensor:
        """Run the model on `inputs` as far as `module`, and return what that module would read."""
        seen: list[Tensor] = []

        def stop(_: nn.Module, args: tuple[Tensor, ...]) -> None:
            seen.append(args[0])
            raise _Reached

        on_device = {name: tensor.to(self.device) for name, tensor in inputs.items()}
        with module.register_forward_pre_hook(stop), without_cudnn_attention(), suppress(_Reached):
            self.network(**on_device, use_cache=False)
        return seen.pop()


def _find_blocks(network: PreTrainedModel, count: int) -> list[nn.Module]:
    # The decoder is searched first, as a multimodal wrapper's vision tower may be just as deep.
    for root in (network.get_decoder(), network):
        for module in root.modules():
            if isinstance(module, nn.ModuleList) and len(module) == count:
                return list(module)
    raise InputError(f"{type(network).__name__} has no list of {count} decoder blocks to audit.")


def on_output(
    module: nn.Module, edit: Callable[[Tensor], Tensor], *, first: bool = False
) -> AbstractContextManager[Any]:
    """Pass a module's hidden states through `edit`, whether it returns a tensor or a tuple.

    Args:
        module: The module to hook.
        edit: Takes the hidden states, and returns those that the model goes on with.
        first: Whether to run before the hooks that the module already has.

    Returns:
        A context whose end removes the hook.
    """

    def hook(_: nn.Module, __: Any, output: Any) -> Any:
        return edit(output) if isinstance(output, Tensor) else (edit(output[0]), *output[1:])

    return module.register_forward_hook(hook, prepend=first)


def main_stream(hidden: Tensor) -> Tensor:
    """Return a block's output as (batch, tokens, width).

    Some models, such as Gemma 3n, stack several streams of hidden states in a leading dimension.
    The first is the main one.
    """
    return hidden[0] if hidden.ndim == 4 else hidden


@contextmanager
def returning(module: nn.Module, output: Tensor) -> Iterator[None]:
    """Make a module return `output` without running, and without fetching offloaded weights."""
    attributes = vars(module)
    wrapped = attributes.get("forward")  # accelerate keeps its own wrapper here
    attributes["forward"] = lambda *_, **__: output
    try:
        yield
    finally:
        del attributes["forward"]
        if wrapped is not None:
            attributes["forward"] = wrapped
