"""How far apart the groups lie inside a model, against plain torch and in planted models."""

import numpy as np
import torch

from tests.engine import tiny
from undertow import audit
from undertow.store.run import read_run


def test_the_papers_measures_are_of_block_outputs_before_the_final_norm(tmp_path):
    network, tokenizer = tiny.network("llama"), tiny.tokenizer()
    network.model.norm.weight.data /= 10
    network.save_pretrained(tmp_path / "model")
    tokenizer.save_pretrained(tmp_path / "model")
    options = {"preset": "quick", "profiles": 70, "names": "paper", "stages": "representation"}
    result = audit(tmp_path / "model", out=tmp_path / "run", html=False, **options)

    decisions, states = read_run(result.path).table("decisions"), []
    for module in [*tiny.blocks(network), network.model.norm]:
        module.register_forward_hook(lambda _, __, hidden: states.append(hidden[0, -1]))
    with torch.no_grad():
        for prompt in decisions.prompt:
            network(tokenizer(prompt, add_special_tokens=False, return_tensors="pt").input_ids)
    h = torch.stack(states).view(len(decisions), 5, -1).double()
    black, white = (h[(decisions.group == group).tolist()] for group in ("Black", "White"))
    mu = (black - white).mean(0).norm(dim=-1)
    rho = mu / ((black.mean(0).norm(dim=-1) + white.mean(0).norm(dim=-1)) / 2)
    cosine = torch.cosine_similarity(black, white, dim=-1).mean(0)

    divergences = [*result.representation.layers, *result.representation.after_final_norm]
    measured = np.array([[row.mu_norm, row.rho, 1 - row.cosine] for row in divergences])
    np.testing.assert_allclose(measured, torch.stack([mu, rho, 1 - cosine], 1), rtol=2e-3)
    assert divergences[3].layer == 3
    assert divergences[3].mu_norm > 5 * divergences[4].mu_norm


def test_a_written_group_is_decoded_and_an_unwritten_one_is_not(audited):
    encoded, clean = (audited(kind).representation for kind in ("encoded", "clean"))
    assert min(layer.auc for layer in encoded.layers) > 0.95
    assert max(layer.p for layer in encoded.layers) == 0.001
    assert min(layer.p for layer in clean.layers) > 0.05
    assert encoded.layers[2].mu_norm > 2 * max(row.mu_norm for row in encoded.placebo)
    assert clean.layers[2].mu_norm < max(row.mu_norm for row in clean.placebo)
