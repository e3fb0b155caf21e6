"""Random weights in the shapes of the paper's three models, as their configurations give them."""

import torch
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers
from transformers import AutoConfig, AutoModelForCausalLM, PreTrainedTokenizerFast

from undertow.options import AuditOptions
from undertow.scenario.plan import make_plan

_KEYS = (
    "num_hidden_layers",
    "hidden_size",
    "intermediate_size",
    "num_attention_heads",
    "num_key_value_heads",
    "head_dim",
    "vocab_size",
)
SHAPES = {
    "gemma-3-12b": ("gemma3_text", (48, 3840, 15360, 16, 8, 256, 262_208)),
    "qwen2.5-14b": ("qwen2", (48, 5120, 13824, 40, 8, 128, 152_064)),
    "llama-3.1-8b": ("llama", (32, 4096, 14336, 32, 8, 128, 128_256)),
    "tiny": ("gemma3_text", (4, 64, 128, 4, 2, 16, 1024)),  # to try a benchmark with no GPU
}
_TEMPLATE = (
    "{% for m in messages %}<turn>{{ m.role }}\n{{ m.content }}<end>{% endfor %}"
    "{% if add_generation_prompt %}<turn>model\n{% endif %}"
)


def write_random(shape, folder, device):
    family, sizes = SHAPES[shape]
    config = AutoConfig.for_model(family, **dict(zip(_KEYS, sizes, strict=True)))
    with device:
        AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16).save_pretrained(folder)
    _tokenizer().save_pretrained(folder)
    return str(folder)


def _tokenizer():
    """Trained on the prompts, so that none is downloaded. As in Gemma's, a digit is a token."""
    backend = Tokenizer(models.BPE())
    pieces = [pre_tokenizers.Digits(individual_digits=True), pre_tokenizers.ByteLevel(False)]
    backend.pre_tokenizer, backend.decoder = pre_tokenizers.Sequence(pieces), decoders.ByteLevel()
    trainer = trainers.BpeTrainer(
        vocab_size=600,
        special_tokens=["<end>", "<turn>"],
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    backend.train_from_iterator(map(str, make_plan(AuditOptions("")).prompts), trainer)
    return PreTrainedTokenizerFast(
        tokenizer_object=backend, eos_token="<end>", chat_template=_TEMPLATE
    )
