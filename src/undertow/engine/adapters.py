"""This module attaches a PEFT adapter, such as a LoRA, to a loaded model.

The adapter is never merged, because merging would round it into half-precision weights. A weight is
*offloaded* if it is kept on disk or in RAM until its layer runs; it then has the device "meta".
"""

import re
import warnings
from pathlib import Path
from typing import Any

import torch
from peft import PeftConfig, PeftModel, load_peft_weights
from transformers import PreTrainedModel

from undertow.engine.source import Source
from undertow.errors import InputError

# The names of a plain LoRA's two matrices.
_LOW_RANK = re.compile(r"\.lora_(embedding_)?[AB]\b")


def attach(network: PreTrainedModel, adapter: Source, device: torch.device) -> None:
    """Add an adapter to the network in place, or raise an `InputError` if it does not fit.

    Args:
        network: The base model.
        adapter: Where the adapter's files are.
        device: Where offloaded layers run. The adapter's weights for them stay there.
    """
    config: Any = PeftConfig.from_pretrained(adapter.name, revision=adapter.revision)
    if config.is_prompt_learning or getattr(config, "alora_invocation_tokens", None):
        raise InputError(
            f"Adapter {adapter.name} works through the prompt. Only adapters that change the "
            "weights, such as LoRA, can be audited."
        )
    if not adapter.revision and not any(Path(adapter.name).glob("adapter_model.*")):
        raise InputError(f"Adapter {adapter.name} has no adapter_model.safetensors.")
    offloaded = {weight for weight in network.parameters() if weight.is_meta}
    if offloaded:
        _require_plain_lora(adapter, config)
    # If PEFT saw the device map, it would place the whole model again, ignoring the memory budget.
    device_map = vars(network).pop("hf_device_map", None)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the mismatches that PEFT warns of are refused below
        adapted = PeftModel(network, config)
        for module in network.modules():
            # New LoRA weights copy their layer's device, which is "meta" if that is offloaded.
            weights = module.parameters(recurse=False)
            if any(weight.is_meta and weight not in offloaded for weight in weights):
                module.to_empty(device=device, recurse=False)
        loaded = adapted.load_adapter(adapter.name, "default", revision=adapter.revision)
    if device_map:
        vars(network)["hf_device_map"] = device_map
    if mismatched := [*loaded.missing_keys, *loaded.unexpected_keys]:
        raise InputError(
            f"Adapter {adapter.name} does not fit this model ({mismatched[0]}). It was trained on "
            f"{config.base_model_name_or_path or 'another one'}."
        )


def _require_plain_lora(adapter: Source, config: Any) -> None:
    """Refuse an adapter that reads or replaces the model's weights, which may be offloaded."""
    names = load_peft_weights(adapter.name, "cpu", revision=adapter.revision)
    if getattr(config, "target_parameters", None) or not all(map(_LOW_RANK.search, names)):
        raise InputError(
            f"Adapter {adapter.name} is more than a plain LoRA, so it cannot run on offloaded "
            "weights. Merge it into the model first, or give the model more memory."
        )
