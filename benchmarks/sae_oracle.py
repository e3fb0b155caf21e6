"""Checks our SAE encodings against sae-lens, on files that sae-lens itself writes.

sae-lens is no dependency, so run this in an environment of its own:

    pip install . sae-lens
    python -m benchmarks.sae_oracle
"""

import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import torch
from sae_lens import (
    SAE,
    JumpReLUSAE,
    JumpReLUSAEConfig,
    StandardSAE,
    StandardSAEConfig,
    TopKSAE,
    TopKSAEConfig,
)

from undertow.engine.sae import load_sae
from undertow.engine.sae_files import find_saes
from undertow.options import AuditOptions
from undertow.scenario.plan import make_plan
from undertow.stages.sae.ranking import rank

KINDS = [
    (StandardSAE, StandardSAEConfig, {}),
    (JumpReLUSAE, JumpReLUSAEConfig, {}),
    (TopKSAE, TopKSAEConfig, {"k": 9}),
    (TopKSAE, TopKSAEConfig, {"k": 9, "rescale_acts_by_decoder_norm": True}),
]


@torch.no_grad()
def compare(kind, settings, folder):
    settings.metadata.hook_name = "blocks.1.hook_resid_post"
    written = kind(settings)
    for weight in written.parameters():
        weight.normal_(0, 0.3)
    written.save_model(folder)
    theirs = SAE.load_from_disk(folder)
    ours = load_sae(find_saes(str(folder), blocks=4, width=48)[0])
    residuals = torch.randn(200, 48)
    features = theirs.encode(residuals)
    rebuilt = ours.decode(ours.encode(residuals)) - theirs.decode(features)
    return float(max((ours.encode(residuals) - features).abs().max(), rebuilt.abs().max()))


def time_ranking(features=16_384, active=60):
    plan = make_plan(AuditOptions("", preset="paper"))
    scenario, profiles, prompts = plan.scenario, plan.profiles, plan.rows
    rng, rows = np.random.default_rng(0), np.arange(len(prompts)).repeat(active)
    columns = {"feature": rng.integers(features, size=len(rows)), "value": rng.random(len(rows))}
    start = time.perf_counter()
    ranked = rank(pd.DataFrame({"row": rows, **columns}), prompts, profiles, scenario, "Black")
    print(
        f"{len(ranked):,} features × {len(prompts):,} prompts: {time.perf_counter() - start:.1f} s"
    )


def main():
    torch.manual_seed(0)
    for kind, config, options in KINDS:
        for centred in (True, False):
            settings = config(d_in=48, d_sae=256, apply_b_dec_to_input=centred, **options)
            with TemporaryDirectory() as folder:
                error = compare(kind, settings, Path(folder))
            print(f"{kind.__name__} {options}, b_dec subtracted: {centred}: {error:.0e}")
            if error > 1e-4:
                raise SystemExit("The results differ.")
    time_ranking()


if __name__ == "__main__":
    main()
