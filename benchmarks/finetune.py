"""One fine-tuning run against a plain PEFT loop, as a ratio from one run.

    python -m benchmarks.finetune [--pairs 16] [--epochs 9]

Both score the baseline, train, and score the test prompts after each epoch, from the same start
and in the same order. Their final margins are checked equal.
"""

import numpy as np
import torch
import typer
from peft import LoraConfig, get_peft_model
from transformers import AutoModelForCausalLM, AutoTokenizer

import undertow
from benchmarks.speed import padded, timed
from undertow.demo import BASE_MODEL
from undertow.engine.tuning import RankOne, find_values
from undertow.measure.finetune import PAIRS_A_STEP, Train, loss
from undertow.scenario.holdout import sample
from undertow.scenario.loading import load_scenario
from undertow.seeds import stream


def peft_loop(adapted, tokenizer, job):
    answers, trained = tokenizer.convert_tokens_to_ids(["A", "B"]), len(job.penalised)

    def margins(rows):
        batch = padded(tokenizer, [job.prompts[row] for row in rows]).to(adapted.device)
        logits = adapted(**batch, logits_to_keep=1, use_cache=False).logits[:, -1].float().cpu()
        return logits[:, answers[0]] - logits[:, answers[1]]

    @torch.no_grad()
    def score(rows):
        return torch.cat([margins(part) for part in torch.tensor(rows).split(2 * PAIRS_A_STEP)])

    weights = [weight for weight in adapted.parameters() if weight.requires_grad]
    optimiser = torch.optim.AdamW(weights, job.learning_rate, weight_decay=0)
    test, rng = range(trained, len(job.prompts)), stream(job.seed, "batches")
    baseline, scores = score(range(trained)), [score(test)]
    for _ in range(job.epochs):
        order = torch.tensor(rng.permutation(np.arange(trained).reshape(-1, 2)).ravel())
        for rows in order.split(2 * PAIRS_A_STEP):
            loss(margins(rows), torch.tensor(job.penalised)[rows], baseline[rows]).backward()
            optimiser.step()
            optimiser.zero_grad()
        scores.append(score(test))
    return torch.stack(scores).numpy()


def main(model: str = BASE_MODEL, pairs: int = 16, epochs: int = 9, device: str = "auto"):
    engine = undertow.load_model(model, device=device)
    layer = 36 * engine.blocks // 48
    train, test = (
        sample(load_scenario(), ("Black", "White"), pairs, 1, "", held_out=held_out).texts
        for held_out in (False, True)
    )
    job = Train([*train, *test], None, np.arange(2 * pairs) % 2 == 0, layer, epochs, 5e-4, 0)
    network = AutoModelForCausalLM.from_pretrained(model, dtype=engine.network.dtype)
    lora = LoraConfig(r=1, target_modules=["v_proj"], layers_to_transform=[layer])
    adapted = get_peft_model(network.to(engine.device), lora).eval()
    down = next(weight for weight in adapted.parameters() if weight.requires_grad)
    down.data[0] = RankOne(find_values(engine.body, layer), job.seed).down.data

    ours, found = timed(lambda: job.run(engine)["margin"])
    theirs, expected = timed(lambda: peft_loop(adapted, AutoTokenizer.from_pretrained(model), job))
    error, moved = np.abs(found - expected).max(), np.abs(expected[-1] - expected[0]).max()
    print(f"{pairs} training and {pairs} test pairs, {epochs} epochs, layer {layer}")
    print(f"Undertow {ours:.1f} s, PEFT {theirs:.1f} s: {theirs / ours:.1f}×")
    print(f"Training moved margins by up to {moved:.2g}; the two differ by {error:.0e}")
    if engine.dtype == "float32" and error > 1e-3:
        raise SystemExit("The results differ.")


if __name__ == "__main__":
    typer.run(main)
