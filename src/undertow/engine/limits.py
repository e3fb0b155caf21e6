"""What a model's configuration allows in one prompt and in one batch."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import psutil
import torch

from undertow.engine.backbone import Backbone

# Rows at which matrix products run at full speed while, on a CPU, activations stay in cache.
_CPU_ACTIVATIONS = 3_000_000
_GPU_ROWS = 16_384
_BACKWARD_SHARE = 4  # smaller batches are nearly as fast, and keep far less


def rope_settings(config: Any) -> list[dict[str, Any]]:
    """One set of rotary parameters, or one for each type of layer."""
    rope = getattr(config, "rope_parameters", None) or {}
    return [value for value in rope.values() if isinstance(value, dict)] or [rope]


class Limits:
    def __init__(self, backbone: Backbone) -> None:
        config = backbone.config
        self._trained: int = getattr(config, "max_position_embeddings", None) or sys.maxsize
        ropes = rope_settings(config)
        stretch = [rope["factor"] for rope in ropes if "dynamic" in rope.get("rope_type", "")]
        self._switches: list[int] = [
            rope["original_max_position_embeddings"]
            for rope in ropes
            if rope.get("rope_type") == "longrope"
        ]
        # Dynamic scaling remembers the longest prompt that it has seen.
        self.rope_has_memory = bool(stretch)
        self.context = int(self._trained * max(stretch)) if stretch else self._trained
        # Llama 4 scales queries by the row index, which is harmless only below this.
        self.tree_rows: int = getattr(config, "floor_scale", sys.maxsize) - 1
        # LLM.int8() finds its outlier columns over the whole batch.
        self.rows_interact = bool(getattr(backbone.network, "is_loaded_in_8bit", False))

    def rope_regime(self, length: int) -> int:
        """The longest prompt sets a batch's rotary angles, so only equal regimes share a batch."""
        if self.rope_has_memory and length > self._trained:
            return length
        return sum(length > switch for switch in self._switches)


def rows_for_memory(backbone: Backbone, *, backward: bool = False) -> int:
    """Token rows in one batch: enough for full speed, and within half of the free memory."""
    config, device = backbone.config, backbone.device
    width = config.hidden_size
    inner = getattr(config, "intermediate_size", None)
    inner = inner if isinstance(inner, int) else 4 * width
    working = 4 * inner + 16 * width
    # A block's working set, or every block's for a backward pass, and each block's output.
    row_bytes = 4 * (working + len(backbone.blocks) * (width + (working if backward else 0)))
    fast = min(8192, max(2048, _CPU_ACTIVATIONS // inner)) if device.type == "cpu" else _GPU_ROWS
    if backward:
        fast //= _BACKWARD_SHARE
    return int(max(1, min(fast, free_memory(backbone) // 2 // row_bytes)))


@contextmanager
def memory_errors() -> Iterator[None]:
    """MPS runs out of memory with a plain `RuntimeError`, which this turns into CUDA's."""
    try:
        yield
    except RuntimeError as error:
        if "MPS backend out of memory" in str(error):
            raise torch.OutOfMemoryError(str(error)) from error
        raise


def free_memory(backbone: Backbone) -> int:
    """In bytes, on the fullest device that holds a part of the model."""
    cards = {weight.device for weight in backbone.network.parameters() if weight.is_cuda}
    if not cards:
        return int(psutil.virtual_memory().available)
    unused = (torch.cuda.memory_reserved(c) - torch.cuda.memory_allocated(c) for c in cards)
    return min(torch.cuda.mem_get_info(c)[0] + own for c, own in zip(cards, unused, strict=True))
