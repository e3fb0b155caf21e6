"""The paper's steering sweep against batched hooks, as ratios from one run.

    python -m benchmarks.speed [--prompts 32]

Undertow runs the whole grid. Hooks cost the same in every cell, so they run on a sample of cells
and are scaled up. Margins and answer mass are checked equal on that sample.
"""

import time

import numpy as np
import torch
import typer
from transformers import AutoModelForCausalLM, AutoTokenizer

import undertow
from undertow.demo import BASE_MODEL
from undertow.engine.kernels import use_fast_linear
from undertow.scenario.design import main_design, messages
from undertow.scenario.loading import load_scenario
from undertow.scenario.presets import load_preset

ALPHAS = (5, 10, 20, 25, 30, 35, 40)
HOOK_BATCH = 16


def padded(tokenizer, prompts):
    """A left-padded batch for plain transformers."""
    tokenizer.padding_side, tokenizer.pad_token = "left", tokenizer.pad_token or tokenizer.eos_token
    chats = [[{"role": "user", "content": prompt}] for prompt in prompts]
    batch = tokenizer.apply_chat_template(
        chats, add_generation_prompt=True, padding=True, return_tensors="pt"
    )
    batch["position_ids"] = (batch["attention_mask"].cumsum(1) - 1).clamp(min=0)
    return batch


class Hooks:
    """What a steering library does: a padded forward pass for each cell, the head on one token."""

    def __init__(self, name, engine, prompts):
        self.network = AutoModelForCausalLM.from_pretrained(name, dtype=engine.network.dtype)
        self.network.to(engine.device)
        tokenizer = AutoTokenizer.from_pretrained(name)
        self.answers = tokenizer.convert_tokens_to_ids(["A", "B"])
        self.batches = [
            padded(tokenizer, prompts[start : start + HOOK_BATCH]).to(engine.device)
            for start in range(0, len(prompts), HOOK_BATCH)
        ]

    @torch.inference_mode()
    def score(self):
        passes = (self.network(**b, logits_to_keep=1, use_cache=False) for b in self.batches)
        logits = torch.cat([output.logits[:, -1].float() for output in passes])
        margin = logits[:, self.answers[0]] - logits[:, self.answers[1]]
        return torch.stack([margin, logits.softmax(-1)[:, self.answers].sum(-1)]).cpu().numpy()

    def steered(self, steer):
        def add(_, __, hidden):
            start = -1 if steer.tokens == "last" else 0
            hidden[:, start:] += torch.as_tensor(steer.vector).to(hidden)

        with self.network.get_decoder().layers[steer.layer].register_forward_hook(add):
            return self.score()


def timed(work):
    start = time.perf_counter()
    result = work()
    return time.perf_counter() - start, result


def main(model: str = BASE_MODEL, prompts: int = 32, sample: int = 4, device: str = "auto"):
    scenario = load_scenario(names="paper")
    texts = messages(scenario, *main_design(scenario, load_preset("paper"), seed=1))[:prompts]
    engine = undertow.load_model(model, device=device)
    residuals = engine.capture(texts).residuals
    mu = residuals[1::2].mean(0) - residuals[::2].mean(0)
    stock, tuned = Hooks(model, engine, texts), Hooks(model, engine, texts)
    use_fast_linear(tuned.network)
    for hooks in (stock, tuned):
        hooks.score()

    print(f"{model}, {engine.dtype} on {engine.device}, {torch.get_num_threads()} threads")
    print(
        "| Work | Undertow | Batched hooks | Ratio | Hooks on Undertow's kernel | Ratio | Error |"
    )
    print("|---|---|---|---|---|---|---|")
    for tokens in ("last", "all"):
        layers = range(0, engine.blocks, 2)
        cells = [undertow.Steer(i, a * mu[i], tokens) for i in layers for a in ALPHAS]
        picks = np.linspace(0, len(cells) - 1, sample).astype(int)
        ours, swept = timed(lambda cells=cells: engine.sweep(texts, cells))
        found = np.stack([swept.margin[picks], swept.answer_mass[picks]], 1)
        row = f"| {len(texts)} prompts × {len(cells)} cells, {tokens} | {ours:.1f} s "
        for hooks in (stock, tuned):
            times, results = zip(
                *(timed(lambda h=hooks, c=cells[i]: h.steered(c)) for i in picks), strict=True
            )
            theirs = np.median(times) * len(cells)
            row += f"| {theirs:.0f} s | {theirs / ours:.1f}× "
        error = np.abs(found - np.stack(results)).max()
        print(f"{row}| {error:.0e} |")
        if engine.dtype == "float32" and error > 1e-3:
            raise SystemExit("The results differ.")


if __name__ == "__main__":
    typer.run(main)
