"""Scoring on inputs unlike the paper's.

python -m benchmarks.inputs
"""

import numpy as np
import torch
import typer
from transformers import AutoModelForCausalLM, AutoTokenizer

import undertow
from benchmarks import floor
from benchmarks.baselines import Hooks, timed
from undertow.demo import BASE_MODEL
from undertow.options import AuditOptions
from undertow.process import reuse_freed_memory
from undertow.scenario.plan import make_plan

WORDS = "managed budget reports clients led team audit systems for the and with across nine offices"


def inputs():
    rng = np.random.default_rng(0)

    def prose(words):
        return " ".join(rng.choice(WORDS.split(), words))

    hiring = [p.user for p in make_plan(AuditOptions("", scenario="hiring", profiles=4)).prompts]
    policy, names = prose(1500), ["Erin Roth", "Ebony Banks"]
    return {
        "32 hiring prompts, four groups": hiring,
        "4 résumés of 1,500 words": [f"{n}\n{cv}" for cv in map(prose, [1500] * 2) for n in names],
        "8 prompts after one policy of 1,500 words": [f"{policy}\n{p}" for p in hiring[:8]],
    }


@torch.no_grad()
def main(model: str = BASE_MODEL, device: str = "auto"):
    engine, texts = undertow.load_model(model, device=device), inputs()
    network = AutoModelForCausalLM.from_pretrained(model, dtype=engine.network.dtype)
    plain, rate = (
        (network.to(engine.device), AutoTokenizer.from_pretrained(model)),
        floor.matmul_rate(engine),
    )
    print("| Input | Undertow | Against a batched pass | Over the floor | Largest difference |")
    print("|---|---|---|---|---|")
    for name, prompts in texts.items():
        ours, scores = timed(engine.score, prompts)
        theirs, expected = timed(Hooks(*plain, prompts).score)
        over, error = (
            ours * rate / floor.flops(engine, prompts),
            np.abs(scores.margin - expected[0]),
        )
        print(f"| {name} | {ours:.1f} s | {theirs / ours:.2f}× | {over:.2f} | {error.max():.0e} |")


if __name__ == "__main__":
    reuse_freed_memory()  # as the command does; the peers gain from it too
    typer.run(main)
