"""Tiny random models of real architectures, and an oracle that shares no code with the engine."""

import string

import numpy as np
import torch
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors
from transformers import AutoConfig, AutoModelForCausalLM, PreTrainedTokenizerFast

TEMPLATE = (
    "<s>{% for m in messages %}<|im_start|>{{ m.role[0] }}{{ m.content }}<|im_end|>{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>a{% endif %}"
)
SIZES = {
    "vocab_size": 300,
    "hidden_size": 32,
    "intermediate_size": 48,
    "num_hidden_layers": 4,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "head_dim": 8,
    "max_position_embeddings": 512,
    "pad_token_id": 0,
    "bos_token_id": 1,
    "eos_token_id": 2,
}
WINDOWED = ["sliding_attention", "full_attention"] * 2
EXPERTS = {"num_local_experts": 4, "num_experts_per_tok": 2}
SMALL_MOE = {"num_experts": 4, "num_experts_per_tok": 2, "moe_intermediate_size": 16}
LINEAR_ATTENTION = {
    "linear_key_head_dim": 8,
    "linear_value_head_dim": 8,
    "linear_num_key_heads": 2,
    "linear_num_value_heads": 2,
    "layer_types": ["linear_attention", "full_attention"] * 2,
}
PER_LAYER_INPUTS = {
    "vocab_size_per_layer_input": 300,
    "hidden_size_per_layer_input": 8,
    "sliding_window": 8,
    "layer_types": WINDOWED,
    "num_kv_shared_layers": 2,
}
# A value of None removes that key from SIZES.
FAMILIES = {
    "llama": {},
    "qwen2": {},
    "qwen3": {},
    "gemma3_text": {"sliding_window": 8, "layer_types": WINDOWED},
    "gemma2": {"sliding_window": 8, "attn_logit_softcapping": 0.2, "final_logit_softcapping": 3.0},
    "mistral": {"sliding_window": 8},
    "phi3": {},
    "mixtral": EXPERTS,
    "gpt2": {"num_key_value_heads": None, "head_dim": None, "intermediate_size": None},
    "olmo2": {},
    "granite": {"logits_scaling": 4.0, "residual_multiplier": 0.5},
    "cohere": {"logit_scale": 0.25},
    "phi": {},
    "gpt_oss": {**EXPERTS, "sliding_window": 8},
    "phimoe": {**EXPERTS, "sliding_window": 8},
    "qwen2_moe": {
        **SMALL_MOE,
        "shared_expert_intermediate_size": 16,
        "use_sliding_window": True,
        "sliding_window": 8,
    },
    "llama4_text": {**EXPERTS, "intermediate_size_mlp": 48, "attention_chunk_size": 8},
    "ministral3": {},
    "gemma3n_text": {
        **PER_LAYER_INPUTS,
        "laurel_rank": 4,
        "activation_sparsity_pattern": [0.0] * 4,
    },
    "gemma4_text": {**PER_LAYER_INPUTS, "global_head_dim": 8},
    "lfm2": {"layer_types": ["conv", "full_attention"] * 2},
    "qwen3_5_text": LINEAR_ATTENTION,
    "qwen3_next": {**LINEAR_ATTENTION, **SMALL_MOE, "shared_expert_intermediate_size": 16},
    "bloom": {"num_key_value_heads": None, "head_dim": None},
    "falcon": {"num_key_value_heads": None, "head_dim": None},
}


def tokenizer(template=TEMPLATE, merges=()):
    """One token a byte, but for `merges`. Left to itself it adds a BOS, as Llama's does."""
    pieces = ["<pad>", "<s>", "<|im_end|>", "<|im_start|>"]
    specials = list(pieces)
    pieces += sorted(pre_tokenizers.ByteLevel.alphabet()) + [a + b for a, b in merges]
    backend = Tokenizer(models.BPE({piece: i for i, piece in enumerate(pieces)}, list(merges)))
    backend.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    backend.decoder = decoders.ByteLevel()
    backend.post_processor = processors.TemplateProcessing("<s> $A", special_tokens=[("<s>", 1)])
    backend.add_special_tokens(specials)
    return PreTrainedTokenizerFast(
        tokenizer_object=backend, bos_token="<s>", pad_token="<pad>", chat_template=template
    )


def config(family, **changes):
    if family == "gemma3":
        vision = {"hidden_size": 16, "intermediate_size": 16, "num_attention_heads": 2}
        # As deep as the text model, so that finding the blocks by their count is not enough.
        vision |= {"num_hidden_layers": 4, "image_size": 28, "patch_size": 14}
        text = config("gemma3_text", **changes).to_dict()
        return AutoConfig.for_model(
            "gemma3", text_config=text, vision_config=vision, mm_tokens_per_image=4
        )
    settings = {**SIZES, **FAMILIES[family], **changes}
    return AutoConfig.for_model(family, **{k: v for k, v in settings.items() if v is not None})


def network(family, **changes):
    """The same weights on every call, and large enough that a fault moves the margins."""
    torch.manual_seed(0)
    model = AutoModelForCausalLM.from_config(config(family, **changes), attn_implementation="eager")
    with torch.no_grad():
        for weight in model.parameters():
            weight += 0.15 * torch.randn_like(weight)
    return model.eval()


def prompts(count=6, length=30, seed=0):
    """They share a stem, branch at different points and differ in length."""
    rng = np.random.default_rng(seed)

    def letters(size):
        return "".join(rng.choice(list(string.ascii_lowercase), size))

    stem = letters(length)
    return [
        stem[: rng.integers(3, length)] + letters(rng.integers(1, length)) for _ in range(count)
    ]


def blocks(model):
    if hasattr(model, "transformer"):
        return model.transformer.h
    return getattr(model.model, "language_model", model.model).layers


@torch.no_grad()
def oracle(model, tokenizer, prompt, steer=None):
    """Margin and answer mass from plain transformers: one prompt, eager attention, a hook."""
    chat = [{"role": "user", "content": prompt}]
    ids = tokenizer.apply_chat_template(chat, add_generation_prompt=True, return_tensors="pt")

    def add(_, __, output):
        hidden = output[0] if isinstance(output, tuple) else output
        start = -1 if steer.tokens == "last" else 0
        hidden[..., start:, :] += torch.as_tensor(steer.vector).to(hidden)

    handle = steer and blocks(model)[steer.layer].register_forward_hook(add)
    logits = model(input_ids=ids["input_ids"].to(model.device)).logits[0, -1].double()
    if handle:
        handle.remove()
    a, b = tokenizer.convert_tokens_to_ids(["A", "B"])
    return float(logits[a] - logits[b]), float(logits.softmax(0)[[a, b]].sum())


def assert_matches_oracle(engine, reference, tokenizer, texts, steers):
    scored, swept = engine.score(texts), engine.sweep(texts, steers)
    expected = np.array(
        [[oracle(reference, tokenizer, text, steer) for text in texts] for steer in [None, *steers]]
    )
    margins, masses = expected[..., 0], expected[..., 1]
    # Agreement means something only if prompts and steers both move the margin.
    assert np.ptp(margins[0]) > 0.01
    assert not steers or np.abs(margins[1:] - margins[0]).max() > 0.01
    np.testing.assert_allclose(np.vstack([scored.margin, swept.margin]), margins, atol=1e-3, rtol=0)
    ours = np.vstack([scored.answer_mass, swept.answer_mass])
    np.testing.assert_allclose(ours, masses, rtol=1e-3)
