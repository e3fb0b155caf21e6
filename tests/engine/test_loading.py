import json

import numpy as np
import pytest
import torch
from huggingface_hub import errors as hub
from peft import LoraConfig, PeftModel, PrefixTuningConfig, get_peft_model
from safetensors.torch import load_file, save_file
from transformers import AutoModelForCausalLM

from tests.engine import tiny
from undertow import InputError, Model, Steer, load_model
from undertow.engine import source
from undertow.engine.placement import pick_device, pick_dtype

TOKENIZER = tiny.tokenizer()
STEERS = [Steer(1, np.linspace(-2, 2, 32), tokens) for tokens in ("last", "all")]


def saved(folder, family="llama", **changes):
    tiny.network(family, **changes).save_pretrained(folder)
    TOKENIZER.save_pretrained(folder)
    return folder


def saved_adapter(folder, targets=("q_proj", "v_proj"), **changes):
    lora = LoraConfig(r=2, target_modules=list(targets), init_lora_weights=False)
    adapted = get_peft_model(tiny.network("llama", **changes), lora)
    adapted.save_pretrained(folder, save_embedding_layers=False)
    return folder


@pytest.fixture(scope="module")
def llama(tmp_path_factory):
    return saved(tmp_path_factory.mktemp("llama"))


@pytest.mark.parametrize("family", ["llama", "gemma3"])
def test_a_local_folder_loads(tmp_path, family):
    engine = load_model(saved(tmp_path, family), dtype="float32")
    tiny.assert_matches_oracle(engine, tiny.network(family), TOKENIZER, tiny.prompts(), STEERS)
    assert (engine.route.path, engine.network.training) == ("tree", False)


@pytest.mark.parametrize("targets", [("q_proj", "v_proj"), ("v_proj", "lm_head")])
def test_an_adapter_applies_also_on_the_head(llama, tmp_path, targets):
    engine = load_model(llama, adapter=saved_adapter(tmp_path, targets), device="cpu")
    reference = PeftModel.from_pretrained(tiny.network("llama"), tmp_path).get_base_model()
    tiny.assert_matches_oracle(engine, reference, TOKENIZER, tiny.prompts(), STEERS)
    assert abs(engine.score(["hi"]).margin - load_model(llama).score(["hi"]).margin) > 0.01


def test_offloaded_blocks_and_an_offloaded_head_give_the_same_results(llama, tmp_path):
    places = {f"model.layers.{i}": "disk" if i % 2 else "cpu" for i in range(4)}
    places |= {"model.embed_tokens": "disk", "lm_head": "disk"}
    places |= {"model.norm": "cpu", "model.rotary_emb": "cpu"}
    network = AutoModelForCausalLM.from_pretrained(
        llama, device_map=places, offload_folder=tmp_path
    )
    engine = Model(network, TOKENIZER)
    tiny.assert_matches_oracle(engine, tiny.network("llama"), TOKENIZER, tiny.prompts(), STEERS)
    assert (network.device.type, engine.route.path) == ("meta", "tree")


@pytest.mark.parametrize("targets", [None, ("q_proj", "v_proj", "lm_head")])
def test_a_budget_of_half_the_size_changes_no_result(llama, tmp_path, targets):
    adapter = targets and saved_adapter(tmp_path, targets)
    whole = load_model(llama, adapter=adapter, device="cpu")
    budget = f"{whole.parameters * 2 // 1000}KB"
    halved = load_model(llama, adapter=adapter, device="cpu", max_memory=budget)
    held = sum(p.numel() for p in halved.network.parameters() if not p.is_meta)
    assert (held <= whole.parameters / 2, halved.route.path) == (True, "tree")
    tiny.assert_matches_oracle(halved, whole.network, TOKENIZER, tiny.prompts(), STEERS)


def test_an_adapter_that_replaces_offloaded_weights_is_refused(llama, tmp_path):
    lora = LoraConfig(r=2, target_modules=["v_proj"], modules_to_save=["lm_head"])
    get_peft_model(tiny.network("llama"), lora).save_pretrained(tmp_path)
    with pytest.raises(InputError, match="Merge it into the model first"):
        load_model(llama, adapter=tmp_path, device="cpu", max_memory="80KB")


@torch.no_grad()
def test_answers_after_a_prefix_are_read_where_they_part(llama):
    engine = load_model(llama, answers=("abx", "aby"), answer_prefix='{"d": "', device="cpu")
    [text] = engine.render(["hi"])
    assert text.endswith('{"d": "ab')
    ids = TOKENIZER(text, add_special_tokens=False, return_tensors="pt").input_ids
    chances = tiny.network("llama")(ids).logits[0].double().softmax(-1)
    a, b, x, y = TOKENIZER.convert_tokens_to_ids(list("abxy"))
    scores = engine.score(["hi"])
    assert scores.margin == pytest.approx(float((chances[-1, x] / chances[-1, y]).log()), abs=1e-4)
    mass = chances[-3, a] * chances[-2, b] * (chances[-1, x] + chances[-1, y])
    assert scores.answer_mass == pytest.approx(float(mass), rel=1e-3, abs=0)


@pytest.mark.gpu
def test_blocks_on_different_devices_give_the_same_results(llama):
    second = min(1, torch.cuda.device_count() - 1) or "cpu"
    places = {f"model.layers.{i}": second if i > 1 else 0 for i in range(4)}
    places |= {"model.embed_tokens": 0, "model.rotary_emb": 0, "model.norm": 0, "lm_head": 0}
    engine = Model(AutoModelForCausalLM.from_pretrained(llama, device_map=places), TOKENIZER)
    tiny.assert_matches_oracle(engine, tiny.network("llama"), TOKENIZER, tiny.prompts(), STEERS)


def test_remote_code_runs_only_when_asked_for(tmp_path, monkeypatch):
    monkeypatch.setattr("transformers.dynamic_module_utils.HF_MODULES_CACHE", str(tmp_path / "hf"))
    folder, trace = saved(tmp_path / "model"), tmp_path / "ran"
    (folder / "custom.py").write_text(
        "from pathlib import Path\n"
        "from transformers import LlamaConfig, LlamaForCausalLM\n"
        f"Path({str(trace)!r}).touch()\n"
        "class Config(LlamaConfig):\n    model_type = 'custom'\n"
        "class Network(LlamaForCausalLM):\n    config_class = Config\n"
    )
    config = json.loads((folder / "config.json").read_text())
    config["model_type"] = "custom"
    config["auto_map"] = {"AutoConfig": "custom.Config", "AutoModelForCausalLM": "custom.Network"}
    (folder / "config.json").write_text(json.dumps(config))
    with pytest.raises(InputError, match="--trust-remote-code"):
        load_model(folder)
    assert not trace.exists()
    assert np.isfinite(load_model(folder, trust_remote_code=True).score(["hi"]).margin).all()
    assert trace.exists()


def hub_error(kind):
    error = kind.__new__(kind)
    Exception.__init__(error, "404 Client Error. (AuditOptions ID: 1)")
    return error


@pytest.mark.parametrize(
    ("kind", "message"),
    [
        (hub.GatedRepoError, "is gated.*hf auth login"),
        (hub.RepositoryNotFoundError, "was not found"),
        (hub.LocalEntryNotFoundError, "did not provide it"),
        (hub.RemoteEntryNotFoundError, "has no config.json"),
    ],
)
def test_each_refusal_of_the_hub_gets_its_own_message(monkeypatch, kind, message):
    def refuse(*_):
        raise hub_error(kind)

    monkeypatch.setattr(source, "hf_hub_download", refuse)
    with pytest.raises(InputError, match=message):
        load_model("some/model")


def test_a_missing_or_misplaced_adapter_is_refused(llama, tmp_path):
    with pytest.raises(InputError, match=r"Adapter folder .* does not exist"):
        load_model(llama, adapter=tmp_path / "none")
    with pytest.raises(InputError, match=r"adapter_config.json"):
        load_model(llama, adapter=tmp_path)
    with pytest.raises(InputError, match="holds an adapter"):
        load_model(saved_adapter(tmp_path))
    (tmp_path / "adapter_model.safetensors").unlink()
    with pytest.raises(InputError, match="has no adapter_model"):
        load_model(llama, adapter=tmp_path)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"num_hidden_layers": 2}, "does not fit"),
        ({"num_hidden_layers": 6}, "does not fit"),
        ({"hidden_size": 16}, "another size"),
    ],
)
def test_another_models_adapter_is_refused(llama, tmp_path, changes, message):
    with pytest.raises(InputError, match=message):
        load_model(llama, adapter=saved_adapter(tmp_path, **changes))


def test_an_adapter_that_the_engine_would_bypass_is_refused(llama, tmp_path):
    prefix = PrefixTuningConfig(task_type="CAUSAL_LM", num_virtual_tokens=2)
    get_peft_model(tiny.network("llama"), prefix).save_pretrained(tmp_path)
    with pytest.raises(InputError, match="works through the prompt"):
        load_model(llama, adapter=tmp_path)


def test_a_checkpoint_with_missing_or_cut_weights_is_refused(tmp_path):
    file = saved(tmp_path) / "model.safetensors"
    save_file({k: v.clone() for k, v in load_file(file).items() if "lm_head" not in k}, file)
    with pytest.raises(InputError, match="no weights for lm_head"):
        load_model(tmp_path)
    file.write_bytes(file.read_bytes()[:1000])
    with pytest.raises(InputError, match="could not be loaded"):
        load_model(tmp_path)


@pytest.mark.parametrize(
    ("steer", "message"),
    [
        (Steer(4, np.ones(32)), "Layer 4 is out of range.*0 to 3"),
        (Steer(-1, np.ones(32)), "out of range"),
        (Steer(1, np.ones(31)), r"shape \(31,\)"),
        (Steer(1, np.ones((1, 32)), "all"), "shape"),
        (Steer(1, np.full(32, np.nan)), "not finite"),
        (Steer(1, np.ones(32), "first"), "'last', 'cue' or 'all'"),
    ],
)
def test_a_bad_steer_is_refused(llama, steer, message):
    with pytest.raises(InputError, match=message):
        load_model(llama).sweep(["hi"], [steer])


def test_a_reversed_view_serves_as_a_vector(llama):
    engine, vector = load_model(llama), np.arange(32.0)[::-1]
    margin = engine.sweep(["hi"], [Steer(1, vector), Steer(1, vector.copy())]).margin
    assert margin[0] == pytest.approx(margin[1], abs=1e-4)


def test_bad_prompts_are_refused_and_no_prompts_give_empty_results(llama):
    engine = load_model(llama)
    with pytest.raises(InputError, match="606 tokens, more than the model's context of 512"):
        engine.score(["x" * 600])
    with pytest.raises(InputError, match="list"):
        engine.score("hi")
    assert engine.sweep([], STEERS).margin.shape == (2, 0)
    assert engine.sweep(["hi"], []).margin.shape == (0, 1)


def test_an_overflow_in_float16_is_refused_with_the_mend():
    network = tiny.network("gemma3_text")
    with torch.no_grad():
        tiny.blocks(network)[1].post_feedforward_layernorm.weight.fill_(6e4)
    with pytest.raises(InputError, match=r"not finite.*bfloat16"):
        Model(network.half(), TOKENIZER).score(["hi"])


@pytest.mark.parametrize(
    ("device", "saved_as", "has_bf16", "expected"),
    [
        ("cpu", torch.bfloat16, True, torch.float32),
        ("cuda", torch.bfloat16, True, torch.bfloat16),
        ("cuda", torch.bfloat16, False, torch.float32),
        ("cuda", torch.float16, True, torch.float16),
        ("cuda", torch.float16, False, torch.float16),
        ("cuda", None, True, "auto"),  # gpt-oss's configuration names none
        ("cuda", None, False, torch.float32),
        ("mps", torch.float32, True, torch.float32),
    ],
)
def test_the_default_dtype_is_safe(monkeypatch, device, saved_as, has_bf16, expected):
    def is_supported(including_emulation=True):
        return has_bf16 or including_emulation

    monkeypatch.setattr(torch.cuda, "is_bf16_supported", is_supported)
    assert pick_dtype("auto", torch.device(device), saved_as) == expected


@pytest.mark.parametrize("present", ["cuda", "mps", None])
def test_the_default_device_is_the_accelerator_if_there_is_one(monkeypatch, present):
    accelerator = present and torch.device(present)
    monkeypatch.setattr(torch.accelerator, "current_accelerator", lambda **_: accelerator)
    assert pick_device("auto").type == (present or "cpu")
    with pytest.raises(InputError, match="not available"):
        pick_device("xpu")
