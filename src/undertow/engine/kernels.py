"""Chooses among PyTorch's kernels, where its own choice is slow or inexact.

On a CPU it sends fp32 matrix products to MKL, which leaves AVX-512 unused on AMD processors.
oneDNN, which ships in the same wheel, uses it there, and is a little slower on Intel's own.
Both compute in full fp32.
"""

import os
from contextlib import AbstractContextManager
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel
from transformers import PreTrainedModel

_SMALLEST_WEIGHT = 65_536  # below this, oneDNN's set-up costs more than it saves


def without_cudnn_attention() -> AbstractContextManager[Any]:
    """cuDNN, which an H100 prefers, plans every new shape, and nearly every tree has its own."""
    others = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]
    return sdpa_kernel(others)


def reference_attention(network: PreTrainedModel) -> str:
    """The implementation that the plain path uses, and that the tree is checked against.

    Eager attention rounds its scores to the weights' precision, which in half precision is wrong
    on Qwen2 (transformers pull request 33317). SDPA keeps them in fp32, but ignores a soft cap.
    """
    is_capped = getattr(network.config.get_text_config(), "attn_logit_softcapping", None)
    is_half = network.dtype != torch.float32
    return "sdpa" if is_half and network._supports_sdpa and not is_capped else "eager"


def _product(rows: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    output: Tensor = torch.ops.mkldnn._linear_pointwise(
        rows.contiguous(), weight, bias, "none", [], ""
    )
    return output


class _FrozenProduct(torch.autograd.Function):
    """Passes a gradient to the input alone."""

    @staticmethod
    def forward(ctx: Any, rows: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        ctx.weight = weight
        return _product(rows, weight, bias)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, None, None]:
        return _product(gradients[0], ctx.weight.T, None), None, None


class OneDnnLinear(nn.Linear):
    def forward(self, input: Tensor) -> Tensor:
        trained = torch.is_grad_enabled() and any(p.requires_grad for p in self.parameters())
        if trained or not input.is_cpu or input.dtype != torch.float32:
            return super().forward(input)
        product = _FrozenProduct.apply if input.requires_grad else _product
        output: Tensor = product(input, self.weight, self.bias)
        return output


def slices_of(layer: nn.Module, outputs: int) -> list[nn.Module]:
    """Layers that share its weights and each give some of its outputs, if it is a plain one."""
    moved = "forward" in vars(layer)  # by accelerate, which fetches its weights or its inputs
    if moved or not (isinstance(layer, nn.Linear) and _is_plain(layer) and layer.weight.is_cpu):
        return [layer]
    slices: list[nn.Module] = []
    for start in range(0, layer.out_features, outputs):
        part = type(layer)(1, 1, layer.bias is not None, device="meta")
        for name, weight in layer.named_parameters():
            setattr(part, name, nn.Parameter(weight[start : start + outputs], False))
        slices.append(part)
    return slices


def _is_plain(layer: nn.Module) -> bool:
    """Exact types only: a quantised or adapted layer or weight has its own product."""
    return type(layer) in (nn.Linear, OneDnnLinear) and type(layer.weight) is nn.Parameter


def use_fast_linear(network: nn.Module) -> None:
    has_avx512 = torch.backends.cpu.get_cpu_capability() == "AVX512"
    is_intel = "Intel" in torch.cpu.get_capabilities().get("cpu_name", "")
    if is_intel or not has_avx512 or not hasattr(torch.ops.mkldnn, "_linear_pointwise"):
        return
    # oneDNN keeps a kernel for each shape, and each tree has its own: gigabytes by default.
    for cache in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
        os.environ.setdefault(cache, "32")
    for module in network.modules():
        if (
            isinstance(module, nn.Linear)
            and _is_plain(module)
            and module.weight.numel() >= _SMALLEST_WEIGHT
        ):
            module.__class__ = OneDnnLinear
