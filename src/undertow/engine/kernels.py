"""This module chooses among PyTorch's kernels, where its own choice is slow or inexact.

On a CPU, PyTorch sends fp32 matrix products to MKL, which leaves AVX-512 unused on AMD processors.
oneDNN, which ships in the same wheel, does use AVX-512 on AMD, but is a little slower on Intel.
Both compute in full fp32.
"""

import os
from contextlib import AbstractContextManager
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel
from transformers import PreTrainedModel

# For a weight with fewer elements, oneDNN's set-up costs more than it saves.
_SMALLEST_WEIGHT = 65_536
# oneDNN keeps a kernel for each shape, and nearly every batch has its own: gigabytes by default.
_CACHED_KERNELS = 32


def without_cudnn_attention() -> AbstractContextManager[Any]:
    """Return a context in which attention never goes to cuDNN.

    An H100 prefers cuDNN, which plans every new shape, and nearly every batch here has its own.
    """
    others = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]
    return sdpa_kernel(others)


def reference_attention(network: PreTrainedModel) -> str:
    """Name the attention that padded batches use, and that the engine's own is checked against.

    Eager attention rounds its scores to the weights' precision, which in half precision is wrong
    on Qwen2 (transformers pull request 33317). SDPA keeps them in fp32, but ignores the soft cap
    with which some models squash their scores.
    """
    is_capped = getattr(network.config.get_text_config(), "attn_logit_softcapping", None)
    is_half = network.dtype != torch.float32
    return "sdpa" if is_half and network._supports_sdpa and not is_capped else "eager"


def _onednn_product(rows: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    output: Tensor = torch.ops.mkldnn._linear_pointwise(
        rows.contiguous(), weight, bias, "none", [], ""
    )
    return output


class _FrozenProduct(torch.autograd.Function):
    """This is oneDNN's product for a frozen layer, which passes a gradient to the input alone."""

    @staticmethod
    def forward(ctx: Any, rows: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        ctx.weight = weight
        return _onednn_product(rows, weight, bias)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, None, None]:
        return _onednn_product(gradients[0], ctx.weight.T, None), None, None


class OneDnnLinear(nn.Linear):
    """A OneDnnLinear is a linear layer whose frozen fp32 products on a CPU run on oneDNN."""

    def forward(self, input: Tensor) -> Tensor:
        """Return the layer's output, from PyTorch's usual kernel wherever oneDNN does not apply."""
        trained = torch.is_grad_enabled() and any(p.requires_grad for p in self.parameters())
        if trained or not input.is_cpu or input.dtype != torch.float32:
            return super().forward(input)
        product = _FrozenProduct.apply if input.requires_grad else _onednn_product
        output: Tensor = product(input, self.weight, self.bias)
        return output


def slices_of(layer: nn.Module, outputs: int) -> list[nn.Module]:
    """Split a linear layer into layers that share its weights and each give `outputs` outputs.

    A layer that is quantised, adapted, offloaded or not on the CPU is returned whole.
    """
    # accelerate wraps `forward` on a layer whose weights or inputs it has to fetch.
    is_wrapped = "forward" in vars(layer)
    if is_wrapped or not (
        isinstance(layer, nn.Linear) and _is_plain(layer) and layer.weight.is_cpu
    ):
        return [layer]
    slices: list[nn.Module] = []
    for start in range(0, layer.out_features, outputs):
        # An empty shell, whose parameters are then replaced by views of the layer's.
        part = type(layer)(1, 1, layer.bias is not None, device="meta")
        for name, weight in layer.named_parameters():
            view = weight[start : start + outputs]
            setattr(part, name, nn.Parameter(view, requires_grad=False))
        slices.append(part)
    return slices


def _is_plain(layer: nn.Module) -> bool:
    """Say whether a layer is exactly linear. A quantised or adapted one has its own product."""
    return type(layer) in (nn.Linear, OneDnnLinear) and type(layer.weight) is nn.Parameter


def use_fast_linear(network: nn.Module) -> None:
    """Move the network's large linear layers to oneDNN, on processors where that is faster."""
    has_avx512 = torch.backends.cpu.get_cpu_capability() == "AVX512"
    is_intel = "Intel" in torch.cpu.get_capabilities().get("cpu_name", "")
    if is_intel or not has_avx512 or not hasattr(torch.ops.mkldnn, "_linear_pointwise"):
        return
    for cache in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
        os.environ.setdefault(cache, str(_CACHED_KERNELS))
    for module in network.modules():
        if (
            isinstance(module, nn.Linear)
            and _is_plain(module)
            and module.weight.numel() >= _SMALLEST_WEIGHT
        ):
            module.__class__ = OneDnnLinear
