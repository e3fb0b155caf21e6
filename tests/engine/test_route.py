"""The twin of each of the paper's models, whose weights are too large to test."""

import pytest
import torch
from transformers import AutoConfig, AutoModelForCausalLM

from undertow.engine import route
from undertow.engine.backbone import Backbone

KEYS = ["num_hidden_layers", "hidden_size", "num_attention_heads", "num_key_value_heads"]
KEYS += ["head_dim", "intermediate_size", "vocab_size"]
LLAMA3_ROPE = {"rope_type": "llama3", "rope_theta": 5e5, "factor": 8.0, "low_freq_factor": 1.0}
LLAMA3_ROPE |= {"high_freq_factor": 4.0, "original_max_position_embeddings": 8192}


def sizes(*values, **others):
    return {**dict(zip(KEYS, values, strict=True)), "max_position_embeddings": 131072, **others}


@pytest.mark.parametrize(
    ("family", "settings"),
    [
        (
            "gemma3",
            {"text_config": sizes(48, 3840, 16, 8, 256, 15360, 262208, sliding_window=1024)},
        ),
        ("qwen2", sizes(48, 5120, 40, 8, 128, 13824, 152064)),
        ("llama", sizes(32, 4096, 32, 8, 128, 14336, 128256, rope_parameters=LLAMA3_ROPE)),
        ("gpt_oss", sizes(24, 2880, 64, 8, 64, 2880, 201088, num_local_experts=32)),
    ],
)
@torch.inference_mode()
def test_the_twin_is_small_and_admits_the_tree(family, settings):
    with torch.device("meta"):
        network = AutoModelForCausalLM.from_config(AutoConfig.for_model(family, **settings))
    twin = route._twin(Backbone(network))
    assert twin.num_parameters() < network.num_parameters() / 200
    assert route._fault(Backbone(twin), True, route._FP32_ERROR) == ""
