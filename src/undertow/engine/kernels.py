"""Faster fp32 matrix products on CPUs with AVX-512.

PyTorch sends them to MKL, which leaves AVX-512 unused on AMD processors. oneDNN, which ships in
the same wheel, uses it everywhere. Both compute in full fp32.
"""

import os

import torch
from torch import Tensor, nn

_SMALLEST_WEIGHT = 65_536  # below this, oneDNN's set-up costs more than it saves


class OneDnnLinear(nn.Linear):
    def forward(self, input: Tensor) -> Tensor:
        if torch.is_grad_enabled() or not input.is_cpu or input.dtype != torch.float32:
            return super().forward(input)
        linear = torch.ops.mkldnn._linear_pointwise
        output: Tensor = linear(input.contiguous(), self.weight, self.bias, "none", [], "")
        return output


def use_fast_linear(network: nn.Module) -> None:
    if torch.backends.cpu.get_cpu_capability() != "AVX512" or not hasattr(
        torch.ops.mkldnn, "_linear_pointwise"
    ):
        return
    # oneDNN keeps a kernel for each shape, and each tree has its own: gigabytes by default.
    for cache in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
        os.environ.setdefault(cache, "32")
    for module in network.modules():
        # Exact types only: a quantised layer or weight has its own product.
        if (
            type(module) is nn.Linear
            and type(module.weight) is nn.Parameter
            and module.weight.numel() >= _SMALLEST_WEIGHT
        ):
            module.__class__ = OneDnnLinear
