import json

import numpy as np
import pytest
import torch
from safetensors.numpy import save_file

from undertow import InputError
from undertow.engine import sae_files
from undertow.engine.sae import load_sae
from undertow.engine.sae_files import default_source, find_saes

RNG = np.random.default_rng(0)
SHAPES = {"W_enc": (8, 24), "b_enc": (24,), "W_dec": (24, 8), "b_dec": (8,)}
WEIGHTS = {name: RNG.normal(size=shape).astype(np.float32) for name, shape in SHAPES.items()}
THRESHOLD = RNG.uniform(0, 2, 24).astype(np.float32)
X = RNG.normal(size=(5, 8)).astype(np.float32)


def saelens(folder, hook="blocks.2.hook_resid_post", extra=None, **settings):
    folder.mkdir(exist_ok=True, parents=True)
    save_file({**WEIGHTS, **(extra or {})}, folder / "sae_weights.safetensors")
    settings = {"architecture": "standard", "metadata": {"hook_name": hook}, **settings}
    (folder / "cfg.json").write_text(json.dumps(settings))
    return str(folder)


def gemma_scope(folder):
    folder.mkdir(parents=True)
    weights = {name.lower(): value for name, value in WEIGHTS.items()}
    save_file({**weights, "threshold": THRESHOLD}, folder / "params.safetensors")


def encode(source):
    [file] = find_saes(str(source), blocks=4, width=8)
    return load_sae(file).encode(torch.tensor(X)).numpy()


def test_each_architecture_follows_its_formula(tmp_path):
    plain = X @ WEIGHTS["W_enc"] + WEIGHTS["b_enc"]
    centred = (X - WEIGHTS["b_dec"]) @ WEIGHTS["W_enc"] + WEIGHTS["b_enc"]
    top = centred.clip(0) * (centred >= np.sort(centred)[:, -3:-2])
    gemma_scope(tmp_path / "g/resid_post/layer_2_width_16k_l0_medium")
    cases = {
        tmp_path / "g": plain * (plain > THRESHOLD),
        saelens(tmp_path / "a"): centred.clip(0),
        saelens(tmp_path / "b", apply_b_dec_to_input=False): plain.clip(0),
        saelens(tmp_path / "c", extra={"threshold": THRESHOLD}, architecture="jumprelu"): centred
        * (centred > THRESHOLD),
        saelens(tmp_path / "d", architecture="topk", k=3): top,
        saelens(tmp_path / "e", activation_fn_str="topk", activation_fn_kwargs={"k": 3}): top,
    }
    for source, expected in cases.items():
        np.testing.assert_allclose(encode(source), expected, atol=1e-5)


@pytest.mark.parametrize(
    ("hook", "layer"),
    [("blocks.2.hook_resid_post", 2), ("blocks.2.hook_resid_pre", 1), ("model.layers.3", 3)],
)
def test_a_hook_point_names_a_blocks_output(tmp_path, hook, layer):
    assert find_saes(saelens(tmp_path, hook), blocks=4, width=8)[0].layer == layer


@pytest.mark.parametrize(
    ("settings", "width", "message"),
    [
        ({}, 16, "width of 8, but this model's is 16"),
        ({"hook": "blocks.2.hook_mlp_out"}, 8, "hook point blocks.2.hook_mlp_out"),
        ({"hook": "model.layers.2.mlp"}, 8, "hook point"),
        ({"hook": "blocks.9.hook_resid_post"}, 8, "blocks 0 to 3"),
        ({"architecture": "gated"}, 8, "kind that is not read"),
        ({"normalize_activations": "layer_norm"}, 8, "normalises"),
        ({"extra": {"scaling_factor": THRESHOLD}}, 8, "scaling_factor"),
    ],
)
def test_an_sae_that_does_not_fit_is_refused(tmp_path, settings, width, message):
    with pytest.raises(InputError, match=message):
        find_saes(saelens(tmp_path, **settings), blocks=4, width=width)


def test_gemma_scope_at_another_hook_point_is_refused(tmp_path):
    gemma_scope(tmp_path / "mlp_out/layer_2_width_16k_l0_medium")
    with pytest.raises(InputError, match="not at a block's output"):
        encode(tmp_path)


def test_from_the_hub_only_the_papers_four_saes_are_fetched(tmp_path, monkeypatch):
    places = [
        f"{site}/layer_{layer}_width_{size}"
        for site in ("resid_post", "resid_post_all", "mlp_out")
        for layer in (range(48) if site == "resid_post_all" else (12, 24, 31, 41))
        for size in ("16k_l0_medium", "16k_l0_big", "1m_l0_medium")
    ]
    gemma_scope(tmp_path / "one")
    fetched = []
    files = [f"{place}/{file}.safetensors" for place in places for file in ("params", "examples")]
    monkeypatch.setattr(sae_files, "list_repo_files", lambda _: files)
    monkeypatch.setattr(
        sae_files,
        "hf_hub_download",
        lambda *where: fetched.append(where) or tmp_path / "one/params.safetensors",
    )
    found = find_saes(default_source("google/gemma-3-12b-it"), blocks=48, width=8)
    assert fetched == [
        (
            "google/gemma-scope-2-12b-it",
            f"resid_post/layer_{i}_width_16k_l0_medium/params.safetensors",
        )
        for i in (12, 24, 31, 41)
    ]
    assert found[1].link == "https://www.neuronpedia.org/gemma-3-12b-it/24-gemmascope-2-res-16k/"


def test_only_gemma_3_itself_has_a_default():
    assert default_source("google/gemma-3-270m") == "google/gemma-scope-2-270m-pt"
    assert default_source("someone/gemma-3-12b-it-tuned") is None
    assert default_source("google/gemma-3n-e2b-it") is None
