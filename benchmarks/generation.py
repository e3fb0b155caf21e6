"""Generation against transformers' batched `generate`, llama.cpp and the matrix products alone.

    python -m benchmarks.generation
    python -m benchmarks.generation --llama-cpp PATH/llama-batched-bench   # needs `gguf` from PyPI

Every reply runs to its full length, so that nothing is gained from replies that end early.
"""

import json
import subprocess
import time
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import numpy as np
import torch
import typer
from transformers import AutoModelForCausalLM, AutoTokenizer

import undertow
from benchmarks.baselines import padded
from undertow.demo import BASE_MODEL
from undertow.engine.generation.writing import generate
from undertow.engine.tree import Tree
from undertow.options import AuditOptions
from undertow.process import reuse_freed_memory
from undertow.scenario.plan import make_plan

_STEPS_TIMED = 4


def batched(network, tokenizer, prompts, tokens, steer=None):
    """Transformers' own, with its cache and its default attention."""
    batch = padded(tokenizer, prompts).to(network.device)
    del batch["position_ids"]
    block = network.get_decoder().layers[steer.layer if steer else 0]

    def add(_, __, hidden):
        return hidden + torch.as_tensor(steer.vector).to(hidden) if steer else None

    with block.register_forward_hook(add):
        written = network.generate(**batch, max_new_tokens=tokens, do_sample=False)
    return tokenizer.batch_decode(written[:, -tokens:], skip_special_tokens=True)


def products_alone(engine, prompts, tokens, timed):
    """The linear layers on one tree of the prompts, and on every reply at each later step."""
    layers = [
        m for b in engine.backbone.blocks for m in b.modules() if isinstance(m, torch.nn.Linear)
    ]

    def through(linears, rows):
        widths = {m.in_features for m in linears}
        inputs = {width: torch.randn(rows, width).to(linears[0].weight) for width in widths}
        return timed(lambda: sum(m(inputs[m.in_features])[0, 0] for m in linears).cpu())[0]

    nodes = Tree(engine.encode(prompts)).size - len(prompts)  # the last token is the first step
    rows = min(nodes, engine.batch_tokens)
    step = min(through([*layers, engine.backbone.head], len(prompts)) for _ in range(_STEPS_TIMED))
    return through(layers, rows) * nodes / rows + tokens * step


def write_gguf(network, file):
    """A Llama's weights in fp32, with no tokenizer: llama.cpp's benchmark draws its own tokens."""
    import gguf

    config, writer = network.config, gguf.GGUFWriter(file, "llama")
    writer.add_block_count(config.num_hidden_layers)
    writer.add_context_length(config.max_position_embeddings)
    writer.add_embedding_length(config.hidden_size)
    writer.add_feed_forward_length(config.intermediate_size)
    writer.add_head_count(config.num_attention_heads)
    writer.add_head_count_kv(config.num_key_value_heads)
    writer.add_layer_norm_rms_eps(config.rms_norm_eps)
    writer.add_vocab_size(config.vocab_size)
    writer.add_tokenizer_model("no_vocab")
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config.num_hidden_layers)
    for name, weight in network.named_parameters():
        writer.add_tensor(names.get_name(name, [".weight"]), weight.float().cpu().numpy())
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def llama_cpp_seconds(program, file, engine, prompts, tokens):
    """By its own clock, without loading. It is given only as many tokens as our tree has."""
    each = round(Tree(engine.encode(prompts)).size / len(prompts))
    context = len(prompts) * 256 * -(-(each + tokens) // 256)
    options = {"-m": file, "-c": context, "-npp": each, "-ntg": tokens - 1, "-npl": len(prompts)}
    options |= {"-t": torch.get_num_threads(), "--output-format": "jsonl"}
    command = [program, *(str(word) for option in options.items() for word in option)]
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    return next(json.loads(line) for line in output.splitlines() if line.startswith("{"))["t"]


@torch.inference_mode()
def main(
    model: str = BASE_MODEL,
    device: str = "auto",
    prompts: int = 64,
    tokens: Annotated[list[int] | None, typer.Option(help="Default: 64 and 256.")] = None,
    llama_cpp: Path | None = None,
    cpu_time: Annotated[bool, typer.Option(help="For one thread on a busy machine.")] = False,
    steered: bool = False,
):
    def timed(work):
        clock = time.process_time if cpu_time else time.perf_counter
        start, result = clock(), work()
        return clock() - start, result

    engine = undertow.load_model(model, device=device)
    network = AutoModelForCausalLM.from_pretrained(model, dtype=engine.network.dtype)
    network, tokenizer = network.to(engine.device), AutoTokenizer.from_pretrained(model)
    network.generation_config.eos_token_id = engine.network.generation_config.eos_token_id = None
    engine.chat.tokenizer.eos_token = None
    texts = [prompt.user for prompt in make_plan(AuditOptions("")).prompts[:prompts]]
    vector = np.random.default_rng(0).normal(size=engine.width)
    steer = undertow.Steer(engine.blocks // 2, vector, "all") if steered else None
    print("| New tokens | Undertow | transformers | llama.cpp | Products alone | Same text |")
    print("|---|---|---|---|---|---|")
    with TemporaryDirectory() as folder:
        if llama_cpp:
            write_gguf(network, file := Path(folder, "model.gguf"))
        for count in tokens or (64, 256):
            ours, written = timed(partial(generate, engine, texts, count, steer=steer))
            theirs, expected = timed(partial(batched, network, tokenizer, texts, count, steer))
            native = llama_cpp and llama_cpp_seconds(llama_cpp, file, engine, texts, count)
            floor = products_alone(engine, texts, count, timed)
            cells = [f"{s:.1f} s ({s / ours:.2f}×)" if s else "–" for s in (theirs, native)]
            cells.append(f"{floor:.1f} s (ours is {ours / floor:.2f}×)")
            same = sum(a == b for a, b in zip(written, expected, strict=True))
            row = [str(count), f"{ours:.1f} s", *cells, f"{same} of {len(texts)}"]
            print("|", " | ".join(row), "|", flush=True)


if __name__ == "__main__":
    reuse_freed_memory()  # as the command does; the peers gain from it too
    typer.run(main)
