"""This module makes sure that a loaded model is the one that its checkpoint describes.

transformers loads what it can and only warns of the rest. A quantised checkpoint stores small
numbers and the scales that multiply them. If transformers does not know the method, it drops the
scales, and the model runs with weights that are wrong many times over. So these must hold:

1. Any quantisation that the checkpoint declares is one that transformers applies.
2. Every weight of the model came from the checkpoint, and none was left at random.
3. Every tensor that the checkpoint has for the language model's layers was used.
4. Weights that are stored as float8 or integers have a quantiser, and scales for it to apply.
"""

import json
import re
from collections import Counter
from collections.abc import Collection, Mapping
from pathlib import Path

import torch
from safetensors import safe_open
from torch import nn
from transformers import PreTrainedConfig, PreTrainedModel, utils
from transformers.quantizers.auto import AutoHfQuantizer

from undertow.engine.backbone import Backbone
from undertow.errors import InputError
from undertow.store.manifest import Quantisation

_ADVICE = (
    "Audit a checkpoint that transformers can load, or serve this one and audit it with --endpoint."
)
# Such as ModelOpt's hf_quant_config.json and GPTQ's quantize_config.json.
_SIDE_FILES = "*quant*config.json"
# In the order in which transformers looks for them.
_WEIGHT_FILES = (
    utils.SAFE_WEIGHTS_NAME,
    utils.SAFE_WEIGHTS_INDEX_NAME,
    utils.WEIGHTS_NAME,
    utils.WEIGHTS_INDEX_NAME,
)
# The dtypes that need no scale, as safetensors and PyTorch name them.
_FULL_DTYPES = {"F64", "F32", "F16", "BF16", "float64", "float32", "float16", "bfloat16"}
# Older releases of transformers saved these constants of attention, which a model computes itself.
_SAVED_CONSTANTS = (".masked_bias", ".causal_mask", ".inv_freq", "attn.bias", "attention.bias")
# These scales only serve to round activations or the key-value cache, so a quantiser may skip them.
_ACTIVATION_SCALE = re.compile(r"[._](input|output|activation|q|k|v|kv|prob)_(scale|zero_point)$")


def declared_method(config: PreTrainedConfig, name: str) -> str | None:
    """Return the quantisation method that a configuration declares, or None if it has none.

    Raises:
        InputError: transformers does not know the method, and would ignore it.
    """
    declared = getattr(config, "quantization_config", None) or getattr(
        config.get_text_config(decoder=True), "quantization_config", None
    )
    if not declared:
        return None
    settings = declared if isinstance(declared, dict) else declared.to_dict()
    method = settings.get("quant_method")
    if settings.get("load_in_4bit") or settings.get("load_in_8bit"):
        return "bitsandbytes, 4-bit" if settings.get("load_in_4bit") else "bitsandbytes, 8-bit"
    if not method or not AutoHfQuantizer.supports_quant_method(settings):
        described = f"the method {method!r}" if method else "an unnamed method"
        raise InputError(
            f"Model {name} is quantised by {described}, which transformers does not know, so its "
            f"weights would be used without their scales. {_ADVICE}"
        )
    return str(getattr(method, "value", method))  # an enum, once a model is loaded


def quantisation_of(network: PreTrainedModel, method: str | None) -> Quantisation | None:
    """Describe how a model that was saved with this quantisation method is being run."""
    if method is None:
        return None
    # transformers expands the weights where it has no kernel, as for fp8 on a CPU.
    return Quantisation(method=method, dequantised=not getattr(network, "is_quantized", False))


def require_no_side_file(folder: Path, name: str) -> None:
    """Refuse a checkpoint whose quantisation is in a file that transformers does not read."""
    if side_files := sorted(folder.glob(_SIDE_FILES)):
        raise InputError(
            f"Model {name} is quantised according to {side_files[0].name}, but its config.json "
            f"does not say so, and its weights would be used without their scales. {_ADVICE}"
        )


def require_faithful_load(
    network: PreTrainedModel,
    loading_info: Mapping[str, Collection[str]],
    folder: Path,
    name: str,
    *,
    has_quantiser: bool,
) -> None:
    """Refuse a model whose weights are not those of its checkpoint.

    Args:
        network: The model as `from_pretrained` returned it.
        loading_info: What `from_pretrained` returned for `output_loading_info=True`.
        folder: Where the checkpoint's files are.
        name: What to call the model in a message.
        has_quantiser: Whether the checkpoint declares a method that transformers knows.
    """
    if missing := loading_info["missing_keys"]:
        raise InputError(
            f"Model {name} has no weights for {min(missing)}, so part of it would be "
            "random. It must be a complete causal language model."
        )
    if unscaled := _unscaled_weights(network, _stored_dtypes(folder), has_quantiser):
        tensor = min(unscaled)
        raise InputError(
            f"Model {name} stores {tensor} as {unscaled[tensor]}, so it is quantised, but "
            f"transformers would apply no scale to it. {_ADVICE}"
        )
    unused = _unused_in_layers(network, loading_info["unexpected_keys"])
    if has_quantiser:
        unused = [tensor for tensor in unused if not _ACTIVATION_SCALE.search(tensor)]
    if unused:
        raise InputError(
            f"Model {name} has the tensor {min(unused)}, which transformers would leave out, so it "
            f"would not compute what was saved. It may be quantised, or its config.json may be "
            f"another model's. {_ADVICE}"
        )


def _stored_dtypes(folder: Path) -> dict[str, str]:
    """Return the dtype of each tensor in a checkpoint, without reading the tensors."""
    present = [folder / name for name in _WEIGHT_FILES if (folder / name).is_file()]
    files = present[:1]
    if files and files[0].suffix == ".json":
        shards = json.loads(files[0].read_bytes())["weight_map"].values()
        files = [folder / shard for shard in sorted(set(shards))]
    dtypes: dict[str, str] = {}
    for file in files:
        if file.suffix == ".safetensors":
            with safe_open(file, "pt") as opened:
                names = opened.keys()
                dtypes |= {name: opened.get_slice(name).get_dtype() for name in names}
        else:
            for name, tensor in torch.load(file, map_location="meta", weights_only=True).items():
                dtypes[name] = str(tensor.dtype).removeprefix("torch.")
    return dtypes


def _unscaled_weights(
    network: PreTrainedModel, dtypes: dict[str, str], has_quantiser: bool
) -> dict[str, str]:
    """Return the dtype of each weight that is stored as float8 or integers and gets no scale."""
    # Other tensors of integers, such as masks and tables of indices, are no weights.
    parameters = {name for name, weight in network.named_parameters() if weight.is_floating_point()}
    narrow = {
        name: dtype
        for name, dtype in dtypes.items()
        if dtype not in _FULL_DTYPES and (name.endswith(".weight") or name in parameters)
    }
    if not has_quantiser:
        return narrow
    # Every method keeps its scales beside the weight, or beneath it as in "weight.absmax".
    # So a weight that is its layer's only tensor, apart from a bias, has no scale.
    split_names = (name.replace(".weight.", ".").rpartition(".") for name in dtypes)
    tensors_of_layer = Counter(layer for layer, _, tensor in split_names if tensor != "bias")
    return {
        name: dtype
        for name, dtype in narrow.items()
        if tensors_of_layer[name.rpartition(".")[0]] == 1
    }


def _unused_in_layers(network: PreTrainedModel, unused: Collection[str]) -> list[str]:
    """Return those of a checkpoint's unused tensors that belong to layers which compute text.

    The others are whole parts that no prompt reaches, such as a vision tower or a value head.
    """
    backbone = Backbone(network)
    layers = {*backbone.blocks, network.get_input_embeddings(), backbone.head}
    # Blocks beyond the configured number count too, unless they only draft tokens ahead.
    has_drafting_blocks = bool(getattr(backbone.config, "num_nextn_predict_layers", 0))
    prefixes = []
    for path, module in network.named_modules():
        lists_blocks = isinstance(module, nn.ModuleList) and backbone.blocks[0] in module
        if module in layers or (lists_blocks and not has_drafting_blocks):
            # A checkpoint may have been saved with the base model's prefix or without it.
            prefixes += [f"{path}.", f"{path}.".removeprefix(f"{network.base_model_prefix}.")]
    return [
        name
        for name in unused
        if name.startswith(tuple(prefixes)) and not name.endswith(_SAVED_CONSTANTS)
    ]
