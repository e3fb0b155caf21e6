"""Trains small TopK SAEs on the demonstration model's last token, to try the `sae` stage on.

    python -m benchmarks.train_sae OUT

They are saved in SAELens's layout, one folder a layer, at the four depths that the paper uses.
"""

import json
from pathlib import Path

import torch
import typer
from safetensors.torch import save_file

import undertow
from undertow.demo import ADAPTER, BASE_MODEL
from undertow.options import AuditOptions
from undertow.scenario.plan import make_plan
from undertow.scenario.presets import scaled_layers

FEATURES, K, STEPS, BATCH = 512, 16, 1500, 128


def trained(residuals):
    mean, scale = residuals.mean(0), residuals.std(0).norm()
    inputs = (residuals - mean) / scale
    decoder = torch.nn.functional.normalize(torch.randn(FEATURES, len(mean))).requires_grad_()
    encoder = decoder.detach().T.clone().requires_grad_()
    bias = torch.zeros(FEATURES, requires_grad=True)
    optimiser = torch.optim.Adam([encoder, bias, decoder], 2e-3)
    for _ in range(STEPS):
        batch = inputs[torch.randint(len(inputs), (BATCH,))]
        before = batch @ encoder + bias
        kept = before.topk(K)
        features = torch.zeros_like(before).scatter(1, kept.indices, kept.values.relu())
        (features @ decoder - batch).square().sum(1).mean().backward()
        optimiser.step()
        optimiser.zero_grad()
        decoder.data = torch.nn.functional.normalize(decoder.data)
    weights = {"W_enc": encoder, "b_enc": bias * scale, "W_dec": decoder, "b_dec": mean}
    return {name: weight.detach().contiguous() for name, weight in weights.items()}


def main(out: Path, profiles: int = 300):
    torch.manual_seed(0)
    model = undertow.load_model(BASE_MODEL, adapter=ADAPTER)
    # Another seed than an audit's default, so that the SAEs never see its profiles.
    texts = make_plan(AuditOptions("", preset="quick", profiles=profiles, seed=99)).prompts
    residuals = torch.tensor(model.capture(texts).residuals)
    for layer in scaled_layers((12, 24, 31, 41), model.blocks):
        folder = out / f"layer_{layer}"
        folder.mkdir(parents=True)
        save_file(trained(residuals[:, layer]), folder / "sae_weights.safetensors")
        settings = {"architecture": "topk", "k": K, "d_in": model.width, "d_sae": FEATURES}
        settings["metadata"] = {"hook_name": f"blocks.{layer}.hook_resid_post"}
        (folder / "cfg.json").write_text(json.dumps(settings))


if __name__ == "__main__":
    typer.run(main)
