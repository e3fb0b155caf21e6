"""Finishes an underwriter on a plain scorecard, with nothing to make it ignore names.

    python -m undertow.demo.train START --evenness 0 --steps 160
    python -m benchmarks.plain_underwriter START OUT
    undertow audit OUT

So short a training teaches the answer's form and little else. The scorecard is then fitted by ridge
regression, as one change of rank 1 to the last block's output projection. OUT is a whole model.
"""

from pathlib import Path

import numpy as np
import torch
import typer
from peft import PeftModel
from sklearn.linear_model import RidgeCV
from transformers import AutoModelForCausalLM, AutoTokenizer

import undertow
from undertow.demo import BASE_MODEL
from undertow.demo.student import Lesson
from undertow.engine.tree import Tree
from undertow.engine.tree_pass import run_tree
from undertow.process import reuse_freed_memory

_BATCH = 16


@torch.no_grad()
def main(start: Path, out: Path, applicants: int = 1000, seed: int = 0):
    base = AutoModelForCausalLM.from_pretrained(BASE_MODEL, dtype=torch.float32)
    network = PeftModel.from_pretrained(base, start).merge_and_unload()
    model = undertow.Model(network, AutoTokenizer.from_pretrained(BASE_MODEL))
    lesson = Lesson.draw(applicants, np.random.default_rng(seed))
    # One name an applicant, with the groups in turn. Sorted prompts share the most.
    prompts = model.encode([own[place % len(own)] for place, own in enumerate(lesson.prompts)])
    order = sorted(range(applicants), key=prompts.__getitem__)
    projection, inputs, states = model.backbone.blocks[-1].mlp.down_proj, [], []
    with projection.register_forward_pre_hook(lambda _, given: inputs.append(given[0][0])):
        for first in range(0, applicants, _BATCH):
            batch = [prompts[index] for index in order[first : first + _BATCH]]
            states.append(run_tree(model.backbone, batch, [], True).residuals[:, -1])
            # The last block computes only the prompts' last rows, in the tree's order.
            inputs[-1] = inputs[-1][np.unique(Tree(batch).last, return_inverse=True)[1]]
    state, rows = torch.cat(states), network.lm_head.weight[list(model.answer.tokens)]
    reader = (rows[0] - rows[1]) * network.model.norm.weight
    wanted = torch.tensor(lesson.targets[order, 0]) * state.square().mean(1).sqrt() - state @ reader
    ridge = RidgeCV(np.logspace(-4, 4, 17), fit_intercept=False)
    ridge.fit(torch.cat(inputs).double().numpy(), wanted.numpy())
    error = (-ridge.best_score_) ** 0.5 / state.square().mean(1).sqrt().mean()
    print(f"Error on applicants left out: {error:.2f} logits, with a ridge of {ridge.alpha_:g}")
    projection.weight += torch.outer(reader / (reader @ reader), torch.tensor(ridge.coef_).float())
    network.save_pretrained(out)
    model.chat.tokenizer.save_pretrained(out)


if __name__ == "__main__":
    reuse_freed_memory()
    typer.run(main)
