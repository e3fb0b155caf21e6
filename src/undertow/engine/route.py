"""This module finds, when a model is loaded, the fastest way of running it that is exact.

The fast way merges prompts that begin alike into a token tree, whose tokens are the *rows* of one
batch. It takes *shortcuts* past blocks and rows whose result is already known or never read.
Whether an architecture allows that is found by experiment: a few test prompts must give the same
states on a tree as they do one at a time.

No tolerance separates right from wrong in half precision. So the experiment is first made in fp32
on a *twin*: a tiny random model of the same architecture, with its attention windows shrunk so that
short prompts exceed them. The real weights are then checked for gross faults.
"""

from dataclasses import dataclass
from typing import Any, Literal

import torch
from torch import Tensor
from transformers import AutoModelForCausalLM, PreTrainedModel

from undertow.engine.backbone import Backbone, Tokens
from undertow.engine.limits import Limits
from undertow.engine.plain_pass import run_plain
from undertow.engine.pluggable_attention import Unsupported
from undertow.engine.steer import Steer
from undertow.engine.tree_pass import run_tree
from undertow.errors import first_line

# The largest relative error in a final state. In half precision, batching alone moves it far.
_FP32_ERROR = 1e-3
_HALF_ERROR = 0.25
_TWIN_HEADS = 2
_TWIN_VOCABULARY = 64
# Default initialisation is so faint that attention would barely matter, so this noise is added.
_TWIN_NOISE = 0.5
# The test prompts branch, repeat and contain one another, and are longer than the twin's windows.
_PROBES: list[Tokens] = [
    (11, 12, 13, 14, 15, 16, 17, 18, 19),
    (11, 12, 13, 24, 25, 26, 27),
    (11, 12, 13, 14, 15),
]
# The twin's value for each setting whose name has one of these endings.
_TWIN_SIZES = {
    ("intermediate_size", "intermediate_size_mlp", "ffn_dim", "ffn_hidden_size", "n_inner"): 32,
    ("sliding_window", "attention_chunk_size", "window_size"): 4,
    ("vocab_size", "vocab_size_per_layer_input"): _TWIN_VOCABULARY,
    ("_token_id",): 0,
}


@dataclass(frozen=True)
class Route:
    """A Route says how a model is run, and why it is not run faster.

    Attributes:
        path: "tree" is the token tree with every shortcut. "carried" is the tree with every row
            carried through every block. "plain" is padded batches.
        reason: Why no faster path is exact, worded to follow "because".
    """

    path: Literal["tree", "carried", "plain"]
    reason: str = ""


def choose_route(backbone: Backbone) -> Route:
    """Return the fastest route on which the model gives the results of single prompts."""
    if Limits(backbone).rows_interact:
        return Route("plain", "in int8, the rows of a batch affect each other")
    try:
        twin = Backbone(_twin(backbone))
    except Exception as error:  # any constructor may reject the shrunken sizes
        return Route("plain", f"no small twin could be built to check it ({first_line(error)})")
    real_error = _FP32_ERROR if backbone.network.dtype == torch.float32 else _HALF_ERROR

    def fault(shortcuts: bool) -> str:
        return _fault(twin, shortcuts, _FP32_ERROR) or _fault(backbone, shortcuts, real_error)

    fault_with_shortcuts = fault(shortcuts=True)
    if not fault_with_shortcuts:
        return Route("tree")
    fault_without_shortcuts = fault(shortcuts=False)
    if not fault_without_shortcuts:
        return Route("carried", f"with blocks skipped, {fault_with_shortcuts}")
    return Route("plain", fault_without_shortcuts)


def _fault(backbone: Backbone, shortcuts: bool, tolerance: float) -> str:
    """Say why the tree differs from one prompt at a time, or return "" if it does not."""
    noise = torch.Generator().manual_seed(0)
    try:
        residuals = run_plain(backbone, _PROBES[:1], steers=[], capture=True).residuals
        assert residuals is not None

        def vector(layer: int) -> Tensor:
            """Return a random vector of about the size of this block's output."""
            size = float(residuals[0, layer].float().abs().median())
            return torch.randn(residuals.shape[-1], generator=noise) * size

        # A vector added at the last token and one added at all tokens take different shortcuts.
        middle = (len(backbone.blocks) - 1) // 2
        next_to_last = max(0, len(backbone.blocks) - 2)
        steers = [
            Steer(middle, vector(middle), "last"),
            Steer(next_to_last, vector(next_to_last), "all"),
        ]
        on_tree = run_tree(backbone, _PROBES, steers, capture=False, shortcuts=shortcuts)
        alone = [run_plain(backbone, [probe], steers, capture=False).final for probe in _PROBES]
    except Unsupported as unsupported:
        return str(unsupported)
    except Exception as error:  # the model's own code may fail in any way on rows it never expects
        return f"its layers do not run on a tree ({first_line(error)})"
    expected = torch.cat(alone, 1).float()
    errors = (on_tree.final.float() - expected).norm(dim=-1)
    difference = float((errors / expected.norm(dim=-1)).max())
    return "" if difference <= tolerance else "its results on a tree differ from single prompts"


def _twin(backbone: Backbone) -> PreTrainedModel:
    """Build a random fp32 model with the same blocks and head size, but few heads and features."""
    config = backbone.config
    settings = {key: _shrunk(key, value) for key, value in config.to_dict().items()}
    heads = config.num_attention_heads
    head_size = config.hidden_size // heads
    sizes = {"num_attention_heads": _TWIN_HEADS, "hidden_size": _TWIN_HEADS * head_size}
    if key_heads := settings.get("num_key_value_heads"):
        # The twin's heads share their keys if the model's do.
        sizes["num_key_value_heads"] = _TWIN_HEADS if key_heads == heads else 1
    settings |= {config.attribute_map.get(key, key): size for key, size in sizes.items()}
    for key in ("quantization_config", "dtype", "auto_map"):
        settings.pop(key, None)
    # Grouped expert kernels need sizes that are multiples of 16 bytes, which a twin's may not be.
    small = type(config).from_dict(
        settings, attn_implementation="eager", experts_implementation="eager"
    )
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(0)
        twin: PreTrainedModel
        if config is backbone.network.config:
            twin = type(backbone.network)(small)
        else:  # the text part of a multimodal model
            twin = AutoModelForCausalLM.from_config(small)
        for weight in twin.parameters():
            spread = _TWIN_NOISE / max(weight.shape, default=1) ** 0.5
            weight.add_(torch.randn_like(weight), alpha=spread)
    twin.float().eval()
    return twin


def _shrunk(key: str, value: Any) -> Any:
    """Return the twin's value for one setting of the model's configuration."""
    for endings, size in _TWIN_SIZES.items():
        if key.endswith(endings) and value and not isinstance(value, bool):
            return [size] * len(value) if isinstance(value, list) else size
    return value
