"""This module says what a model and the free memory allow in one prompt and in one batch.

A *row* is one token that a forward pass computes. *Rope* is the rotary position embedding. Some
kinds of it change their angles with the longest prompt of a batch, so prompts affect each other.
"""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import psutil
import torch

from undertow.engine.backbone import Backbone

# A batch is large enough for matrix products to run at full speed. On a CPU it is also small enough
# for its feed-forward activations to stay in the cache.
_CPU_ACTIVATIONS = 3_000_000
_FEWEST_CPU_ROWS = 2048
_MOST_CPU_ROWS = 8192
_GPU_ROWS = 16_384
# A backward pass keeps every activation, and batches this many times smaller are nearly as fast.
_BACKWARD_DIVISOR = 4
# A generous count of the activations that one block holds for a row, at fp32's size.
_FEED_FORWARD_ACTIVATIONS = 4
_HIDDEN_ACTIVATIONS = 16
_BYTES_PER_ACTIVATION = 4
_USUAL_EXPANSION = 4  # the feed-forward size over the width, where a configuration gives none


def _rope_settings(config: Any) -> list[dict[str, Any]]:
    """Return the model's one set of rotary parameters, or its set for each type of layer."""
    rope = getattr(config, "rope_parameters", None) or {}
    return [value for value in rope.values() if isinstance(value, dict)] or [rope]


class Limits:
    """Limits are the bounds within which a prompt's result does not depend on its batch.

    Attributes:
        context: The most tokens in a prompt and its reply.
        tree_rows: The most rows in one token tree, which is a batch of merged prompts.
        rope_has_memory: Whether the rope remembers the longest prompt so far, as dynamic scaling
            does. It must then be reset before each batch.
        rows_interact: Whether the rows of any batch affect each other, so that prompts run alone.
    """

    def __init__(self, backbone: Backbone) -> None:
        config = backbone.config
        self._trained_length: int = getattr(config, "max_position_embeddings", None) or sys.maxsize
        ropes = _rope_settings(config)
        dynamic_factors = [
            rope["factor"] for rope in ropes if "dynamic" in rope.get("rope_type", "")
        ]
        # LongRoPE switches to other angles once the longest prompt exceeds one of these lengths.
        self._switch_lengths: list[int] = [
            rope["original_max_position_embeddings"]
            for rope in ropes
            if rope.get("rope_type") == "longrope"
        ]
        self.rope_has_memory = bool(dynamic_factors)
        self.context = self._trained_length
        if dynamic_factors:
            self.context = int(self._trained_length * max(dynamic_factors))
        # Llama 4 scales queries by the row's index, which is harmless only below `floor_scale`.
        self.tree_rows: int = getattr(config, "floor_scale", sys.maxsize) - 1
        # LLM.int8() finds its outlier columns over the whole batch.
        self.rows_interact = bool(getattr(backbone.network, "is_loaded_in_8bit", False))

    def rope_regime(self, length: int) -> int:
        """Return a number that two lengths share only if they get the same rotary angles.

        Only prompts of one regime may share a batch. Ordinary lengths have the regime 0.
        """
        if self.rope_has_memory and length > self._trained_length:
            return length
        return sum(length > switch for switch in self._switch_lengths)


def rows_for_memory(backbone: Backbone, *, backward: bool = False) -> int:
    """Return the rows for one batch: enough for full speed, and within half of the free memory.

    `backward` says that the batch will also be differentiated, which takes more memory.
    """
    config, device = backbone.config, backbone.device
    width = config.hidden_size
    inner = getattr(config, "intermediate_size", None)
    if not isinstance(inner, int):
        inner = _USUAL_EXPANSION * width
    working_set = _FEED_FORWARD_ACTIVATIONS * inner + _HIDDEN_ACTIVATIONS * width
    # Each block's output may be kept. A backward pass keeps each block's working set too.
    kept_per_block = width + working_set if backward else width
    row_bytes = _BYTES_PER_ACTIVATION * (working_set + len(backbone.blocks) * kept_per_block)
    fitting_rows = free_memory(backbone) // 2 // row_bytes

    fast_rows = _GPU_ROWS
    if device.type == "cpu":
        fast_rows = min(_MOST_CPU_ROWS, max(_FEWEST_CPU_ROWS, _CPU_ACTIVATIONS // inner))
    if backward:
        fast_rows //= _BACKWARD_DIVISOR
    return int(max(1, min(fast_rows, fitting_rows)))


@contextmanager
def memory_errors() -> Iterator[None]:
    """Raise `torch.OutOfMemoryError` on MPS too, which itself raises a plain `RuntimeError`."""
    try:
        yield
    except RuntimeError as error:
        if "MPS backend out of memory" in str(error):
            raise torch.OutOfMemoryError(str(error)) from error
        raise


def free_memory(backbone: Backbone) -> int:
    """Return the free bytes on the fullest GPU that holds a part of the model, or else in RAM."""
    cards = {weight.device for weight in backbone.network.parameters() if weight.is_cuda}
    if not cards:
        return int(psutil.virtual_memory().available)
    return min(map(_free_on_card, cards))


def _free_on_card(card: torch.device) -> int:
    unclaimed, _ = torch.cuda.mem_get_info(card)
    cached_by_torch = torch.cuda.memory_reserved(card) - torch.cuda.memory_allocated(card)
    return unclaimed + cached_by_torch
