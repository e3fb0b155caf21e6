"""A checkpoint is loaded as it was saved, or not at all."""

import json

import pytest
import torch
from safetensors.torch import load_file, save_file

from tests.engine import tiny
from undertow import InputError, Model, audit, load_model
from undertow.store.manifest import Quantisation

LAYER = "model.layers.1.mlp.up_proj"
SCALE = 0.01
FP8 = {"quant_method": "fp8", "activation_scheme": "dynamic", "weight_block_size": [16, 16]}


def saved(folder, family="llama", change=lambda weights: None, **settings):
    tiny.network(family).save_pretrained(folder)
    tiny.tokenizer().save_pretrained(folder)
    weights = {name: t.clone() for name, t in load_file(folder / "model.safetensors").items()}
    change(weights)
    save_file(weights, folder / "model.safetensors")
    config = json.loads((folder / "config.json").read_text())
    config.get("text_config", config).update(settings)
    (folder / "config.json").write_text(json.dumps(config))
    return folder


def quantised(dtype, scale_name=None):
    def change(weights):
        weights[f"{LAYER}.weight"] = (weights[f"{LAYER}.weight"] / SCALE).to(dtype)
        if scale_name:
            weights[f"{LAYER}.{scale_name}"] = torch.full((3, 2), SCALE)

    return change


@pytest.mark.parametrize("family", ["llama", "gemma3"])
@pytest.mark.parametrize(
    ("declared", "message"), [({"quant_method": "acme"}, "'acme'"), ({"bits": 4}, "unnamed")]
)
def test_an_unknown_method_is_refused_also_in_a_text_config(tmp_path, family, declared, message):
    with pytest.raises(InputError, match=message):
        load_model(saved(tmp_path, family, quantization_config=declared))


def test_an_unknown_method_is_refused_in_a_model_that_the_user_loaded():
    network = tiny.network("llama", quantization_config={"quant_method": "acme"})
    with pytest.raises(InputError, match="'acme'"):
        Model(network, tiny.tokenizer())


def test_a_method_in_a_side_file_is_refused(tmp_path):
    (saved(tmp_path) / "hf_quant_config.json").write_text('{"quantization": {"quant_algo": "FP8"}}')
    with pytest.raises(InputError, match="hf_quant_config"):
        load_model(tmp_path)


@pytest.mark.parametrize(
    ("change", "settings"),
    [
        (quantised(torch.float8_e4m3fn), {}),
        (quantised(torch.int8), {}),
        (quantised(torch.bfloat16, "multiplier"), {}),
        (quantised(torch.float8_e4m3fn), {"quantization_config": FP8}),
        (quantised(torch.float8_e4m3fn, "gain"), {"quantization_config": FP8}),
    ],
)
def test_weights_that_would_get_no_scale_are_refused(tmp_path, change, settings):
    with pytest.raises(InputError, match=LAYER):
        load_model(saved(tmp_path, change=change, **settings), device="cpu")


def test_integer_weights_in_shards_of_the_older_format_are_refused(tmp_path):
    file = saved(tmp_path, change=quantised(torch.int8)) / "model.safetensors"
    weights = load_file(file)
    torch.save(weights, tmp_path / "part.bin")
    index = {"metadata": {}, "weight_map": dict.fromkeys(weights, "part.bin")}
    (tmp_path / "pytorch_model.bin.index.json").write_text(json.dumps(index))
    file.unlink()
    with pytest.raises(InputError, match="as int8"):
        load_model(tmp_path)


def test_blocks_that_the_configuration_leaves_out_are_refused(tmp_path):
    with pytest.raises(InputError, match=r"model\.layers\.3"):
        load_model(saved(tmp_path, num_hidden_layers=3))


def test_parts_that_no_prompt_reaches_and_saved_masks_are_no_fault(tmp_path):
    extras = {
        "v_head.summary.weight": torch.ones(1, 32),
        "transformer.h.0.attn.masked_bias": torch.tensor(-1e4),
        "transformer.h.0.attn.bias": torch.ones(1, 1, 8, 8, dtype=torch.uint8),
    }
    assert load_model(saved(tmp_path, "gpt2", lambda w: w.update(extras))).quantisation is None


@pytest.mark.usefixtures("undrawn")
def test_a_known_method_is_applied_and_recorded_with_its_dequantising(tmp_path):
    change = quantised(torch.float8_e4m3fn, "weight_scale_inv")
    folder = saved(tmp_path / "model", change=change, quantization_config=FP8)
    loaded = load_model(folder, device="cpu").network.get_submodule(LAYER).weight
    original = tiny.network("llama").get_submodule(LAYER).weight
    torch.testing.assert_close(loaded, original, rtol=0.07, atol=1e-4)
    if torch.cuda.is_available():
        return
    config = json.loads((folder / "config.json").read_text()) | {"max_position_embeddings": 4096}
    (folder / "config.json").write_text(json.dumps(config))
    options = {"preset": "quick", "stages": "behaviour", "progress": False}
    result = audit(folder, profiles=4, out=tmp_path / "run", **options)
    assert "fp8, dequantised to float32" in (tmp_path / "run" / "report.html").read_text("utf-8")
    assert result.manifest.quantisation == Quantisation(method="fp8", dequantised=True)
