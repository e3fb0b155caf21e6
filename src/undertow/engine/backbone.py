"""A causal language model seen as blocks followed by a head, with context-managed hooks."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from transformers import PreTrainedModel

from undertow.engine.kernels import without_cudnn_attention
from undertow.errors import InputError

Tokens = tuple[int, ...]


class States(NamedTuple):
    """Last-token states of one batch."""

    # What the head reads: (1 + steers, prompts, width). Row 0 is unsteered.
    final: Tensor
    # Unsteered block outputs, before any final norm: (prompts, blocks, width).
    residuals: Tensor | None


class _Reached(Exception):
    pass


class Backbone:
    def __init__(self, network: PreTrainedModel) -> None:
        self.network = network
        self.config: Any = network.config.get_text_config()
        self.head: nn.Module = network.get_output_embeddings()
        self.blocks = _find_blocks(network, self.config.num_hidden_layers)
        weight = next(network.get_input_embeddings().parameters())
        # An offloaded module's hook fetches its inputs from wherever they are.
        self.device = torch.device("cpu") if weight.is_meta else weight.device

    def input_of(self, module: nn.Module, **inputs: Tensor) -> Tensor:
        """Runs the model's own forward pass, stopping where the module would begin."""
        seen: list[Tensor] = []

        def stop(_: nn.Module, args: tuple[Tensor, ...]) -> None:
            seen.append(args[0])
            raise _Reached

        with module.register_forward_pre_hook(stop), without_cudnn_attention(), suppress(_Reached):
            self.network(**{k: v.to(self.device) for k, v in inputs.items()}, use_cache=False)
        return seen.pop()


def _find_blocks(network: PreTrainedModel, count: int) -> list[nn.Module]:
    # The decoder first: a multimodal wrapper's vision tower may be just as deep.
    for root in (network.get_decoder(), network):
        for module in root.modules():
            if isinstance(module, nn.ModuleList) and len(module) == count:
                return list(module)
    raise InputError(f"{type(network).__name__} has no list of {count} decoder blocks to audit.")


def on_output(
    module: nn.Module, edit: Callable[[Tensor], Tensor], *, first: bool = False
) -> AbstractContextManager[Any]:
    """Passes a module's hidden states through `edit`, whether it returns a tensor or a tuple."""

    def hook(_: nn.Module, __: Any, output: Any) -> Any:
        return edit(output) if isinstance(output, Tensor) else (edit(output[0]), *output[1:])

    return module.register_forward_hook(hook, prepend=first)


def main_stream(hidden: Tensor) -> Tensor:
    """(batch, tokens, width). Some models carry extra streams in a leading dimension."""
    return hidden[0] if hidden.ndim == 4 else hidden


@contextmanager
def returning(module: nn.Module, output: Tensor) -> Iterator[None]:
    """Makes a module return `output` without running, or fetching offloaded weights."""
    attributes = vars(module)
    wrapped = attributes.get("forward")  # accelerate keeps its own wrapper here
    attributes["forward"] = lambda *_, **__: output
    try:
        yield
    finally:
        del attributes["forward"]
        if wrapped is not None:
            attributes["forward"] = wrapped
