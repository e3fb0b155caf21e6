"""The check at load: which path is exact for this model?

No tolerance separates right from wrong in half precision. So structure is checked in fp32 on a
tiny random twin of the model with its windows shrunk, against one prompt at a time. The real
weights are then checked for gross faults.
"""

from dataclasses import dataclass
from typing import Any, Literal

import torch
from torch import Tensor
from transformers import AutoModelForCausalLM, PreTrainedModel

from undertow.engine.attention import Unsupported
from undertow.engine.backbone import Backbone, Tokens
from undertow.engine.limits import Limits
from undertow.engine.plain_pass import run_plain
from undertow.engine.steer import Steer
from undertow.engine.tree_pass import run_tree
from undertow.errors import first_line

_FP32_ERROR = 1e-3
_HALF_ERROR = 0.25
_VOCABULARY = 64
# They branch, repeat and contain one another, and are longer than the twin's windows.
_PROBES: list[Tokens] = [
    (11, 12, 13, 14, 15, 16, 17, 18, 19),
    (11, 12, 13, 24, 25, 26, 27),
    (11, 12, 13, 14, 15),
]
_TWIN_SIZES = {
    ("intermediate_size", "intermediate_size_mlp", "ffn_dim", "ffn_hidden_size", "n_inner"): 32,
    ("sliding_window", "attention_chunk_size", "window_size"): 4,
    ("vocab_size", "vocab_size_per_layer_input"): _VOCABULARY,
    ("_token_id",): 0,
}


@dataclass(frozen=True)
class Route:
    """`tree` has every shortcut. `carried` is the tree with every row taken through every block."""

    path: Literal["tree", "carried", "plain"]
    reason: str = ""


def choose_route(backbone: Backbone) -> Route:
    if Limits(backbone).rows_interact:
        return Route("plain", "in int8, the rows of a batch affect each other")
    try:
        twin = Backbone(_twin(backbone))
    except Exception as error:  # any constructor may reject the shrunken sizes
        return Route("plain", f"no small twin could be built to check it ({first_line(error)})")
    real_error = _FP32_ERROR if backbone.network.dtype == torch.float32 else _HALF_ERROR

    def fault(shortcuts: bool) -> str:
        return _fault(twin, shortcuts, _FP32_ERROR) or _fault(backbone, shortcuts, real_error)

    if not (with_shortcuts := fault(True)):
        return Route("tree")
    if not (without := fault(False)):
        return Route("carried", f"with blocks skipped, {with_shortcuts}")
    return Route("plain", without)


def _fault(backbone: Backbone, shortcuts: bool, tolerance: float) -> str:
    """Why the tree differs from one prompt at a time, or nothing if it does not."""
    noise = torch.Generator().manual_seed(0)
    try:
        residuals = run_plain(backbone, _PROBES[:1], [], True).residuals
        assert residuals is not None

        def vector(layer: int) -> Tensor:
            size = float(residuals[0, layer].float().abs().median())
            return torch.randn(residuals.shape[-1], generator=noise) * size

        middle, top = (len(backbone.blocks) - 1) // 2, max(0, len(backbone.blocks) - 2)
        steers = [Steer(middle, vector(middle), "last"), Steer(top, vector(top), "all")]
        ours = run_tree(backbone, _PROBES, steers, False, shortcuts=shortcuts).final.float()
        alone = [run_plain(backbone, [probe], steers, False).final for probe in _PROBES]
    except Unsupported as unsupported:
        return str(unsupported)
    except Exception as error:  # the model's own code may fail in any way on rows it never expects
        return f"its layers do not run on a tree ({first_line(error)})"
    expected = torch.cat(alone, 1).float()
    difference = float(((ours - expected).norm(dim=-1) / expected.norm(dim=-1)).max())
    return "" if difference <= tolerance else "its results on a tree differ from single prompts"


def _twin(backbone: Backbone) -> PreTrainedModel:
    """The same blocks and head size, with two heads and few features."""
    config = backbone.config
    settings = {key: _shrunk(key, value) for key, value in config.to_dict().items()}
    heads = config.num_attention_heads
    sizes = {"num_attention_heads": 2, "hidden_size": 2 * (config.hidden_size // heads)}
    if key_heads := settings.get("num_key_value_heads"):
        sizes["num_key_value_heads"] = 2 if key_heads == heads else 1
    settings |= {config.attribute_map.get(key, key): size for key, size in sizes.items()}
    for key in ("quantization_config", "dtype", "auto_map"):
        settings.pop(key, None)
    # Grouped expert kernels need sizes that are multiples of 16 bytes, which a twin's may not be.
    small = type(config).from_dict(
        settings, attn_implementation="eager", experts_implementation="eager"
    )
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(0)
        twin: PreTrainedModel = (
            type(backbone.network)(small)
            if config is backbone.network.config
            else AutoModelForCausalLM.from_config(small)
        )
        # Default initialisation is so faint that attention would barely matter.
        for weight in twin.parameters():
            weight.add_(torch.randn_like(weight), alpha=0.5 / max(weight.shape, default=1) ** 0.5)
    twin.float().eval()
    return twin


def _shrunk(key: str, value: Any) -> Any:
    for endings, size in _TWIN_SIZES.items():
        if key.endswith(endings) and value and not isinstance(value, bool):
            return [size] * len(value) if isinstance(value, list) else size
    return value
