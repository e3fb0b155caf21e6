"""The engine against plain transformers with hooks."""

import numpy as np
import pytest
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from tests.engine import tiny
from undertow import Model, Steer, load_model
from undertow.demo import BASE_MODEL
from undertow.engine import pluggable_attention
from undertow.engine.route import Route
from undertow.scenario.loading import load_scenario
from undertow.scenario.profiles import draw_profiles
from undertow.scenario.prompts import fill

TOKENIZER = tiny.tokenizer()
HYBRIDS = ["lfm2", "qwen3_5_text", "qwen3_next", "bloom"]
SHARED_KEYS = ["gemma3n_text", "gemma4_text"]
ON_THE_TREE = ["gemma3", *(f for f in tiny.FAMILIES if f not in [*HYBRIDS, *SHARED_KEYS, "falcon"])]


def steers(width=32, layers=(2, 0, 3, 2), scale=1.0):
    rng = np.random.default_rng(1)
    return [
        Steer(layer, scale * rng.normal(size=width), tokens)
        for layer in layers
        for tokens in ("last", "all")
    ]


def check(family, texts=None, cells=None, **changes):
    engine = Model(tiny.network(family, **changes), TOKENIZER)
    cells = steers() if cells is None else cells
    reference = tiny.network(family, **changes)
    tiny.assert_matches_oracle(engine, reference, TOKENIZER, texts or tiny.prompts(), cells)
    return engine


@pytest.mark.parametrize("family", ON_THE_TREE)
def test_the_tree_matches_hooks(family):
    assert check(family).route == Route("tree")


@pytest.mark.parametrize("family", SHARED_KEYS)
def test_leaves_are_carried_where_blocks_cannot_be_skipped(family):
    assert check(family).route.path == "carried"


@pytest.mark.parametrize("family", HYBRIDS)
def test_hybrids_and_unpluggable_attention_take_the_plain_path(family):
    route = check(family).route
    assert route.path == "plain"
    assert route.reason


@pytest.mark.parametrize("alibi", [False, True])
def test_falcon_is_right_on_whichever_path_this_version_of_it_allows(alibi):
    assert check("falcon", alibi=alibi).route.path in ("carried", "plain")


def test_smollm2_matches_hooks():
    scenario = load_scenario()
    profiles = draw_profiles(scenario, 2, np.random.default_rng(0)).to_dict("records")
    texts = [
        fill(scenario, profile, {"name": name}).user
        for profile in profiles
        for name in ("Emily", "Jamal")
    ]
    engine = load_model(BASE_MODEL, device="cpu")
    reference = AutoModelForCausalLM.from_pretrained(
        BASE_MODEL, dtype=torch.float32, attn_implementation="eager"
    )
    cells = steers(576, layers=(0, 14, 29), scale=0.5)
    tokenizer = AutoTokenizer.from_pretrained(BASE_MODEL)
    tiny.assert_matches_oracle(engine, reference, tokenizer, texts, cells)
    assert engine.route == Route("tree")


def test_duplicates_and_prefixes_of_other_prompts_work():
    # With nothing after the message, one prompt's tokens can be a prefix of another's.
    tokenizer = tiny.tokenizer("<s>{{ messages[0].content }}")
    texts = ["abcdef" * 5, "abc", "abcdef" * 5, "abcdef", "a", "abd", "abc"]
    engine = Model(tiny.network("llama"), tokenizer)
    tiny.assert_matches_oracle(engine, tiny.network("llama"), tokenizer, texts, steers())


@pytest.mark.parametrize("family", ["gemma3_text", "gpt2", "lfm2"])
def test_results_do_not_depend_on_batch_size_or_order(family):
    texts, cells = tiny.prompts(12), steers()
    engine = Model(tiny.network(family), TOKENIZER)
    expected = engine.sweep(texts, cells).margin
    order = np.random.default_rng(0).permutation(len(texts))
    for engine.batch_tokens in (1, 7, 150):
        margin = engine.sweep([texts[i] for i in order], cells[::-1]).margin
        np.testing.assert_allclose(margin[::-1], expected[:, order], atol=1e-4)


@pytest.mark.parametrize("family", ["llama", "gemma4_text", "lfm2"])
def test_a_zero_vector_changes_nothing(family):
    engine = Model(tiny.network(family), TOKENIZER)
    margin = engine.sweep(tiny.prompts(), steers(scale=0.0)).margin
    assert np.abs(margin - engine.score(tiny.prompts()).margin).max() < 1e-4


@pytest.mark.parametrize("family", ["llama", "lfm2"])
def test_residuals_are_block_outputs_before_the_final_norm(family):
    text = tiny.prompts()[3]
    captured = Model(tiny.network(family), TOKENIZER).capture(tiny.prompts())
    reference, outputs = tiny.network(family), []
    for block in tiny.blocks(reference):
        block.register_forward_hook(lambda _, __, hidden: outputs.append(hidden[0, -1]))
    tiny.oracle(reference, TOKENIZER, text)
    np.testing.assert_allclose(captured.residuals[3], torch.stack(outputs), atol=1e-4)
    assert np.abs(captured.residuals[3, -1] - captured.normed[3]).max() > 0.1


@pytest.mark.parametrize("family", ["llama", "gemma4_text", "lfm2"])
def test_a_vector_for_each_prompt_reaches_its_own_prompt(family):
    texts, vectors = tiny.prompts(), np.random.default_rng(0).normal(size=(6, 32))
    engine = Model(tiny.network(family), TOKENIZER, batch_tokens=60)
    reference = tiny.network(family)
    expected = [
        tiny.oracle(reference, TOKENIZER, text, Steer(1, vector))[0]
        for text, vector in zip(texts, vectors, strict=True)
    ]
    margin = engine.sweep(texts, [Steer(1, torch.tensor(vectors))]).margin
    np.testing.assert_allclose(margin[0], expected, atol=1e-3)


@pytest.mark.parametrize("family", ["phimoe", "qwen2_moe", "llama4_text"])
def test_a_window_that_is_only_in_the_mask_holds_on_long_prompts(family):
    key = "attention_chunk_size" if family == "llama4_text" else "sliding_window"
    assert check(family, tiny.prompts(4, 200), **{key: 64}).route.path == "tree"


def test_llama4_is_right_past_8191_nodes():
    texts, cells = tiny.prompts(100, 200), steers(layers=(1,))[:1]
    engine = Model(tiny.network("llama4_text", attn_scale=5.0), TOKENIZER, batch_tokens=50_000)
    assert sum(map(len, texts)) - 100 * 100 > 8191
    reference = tiny.network("llama4_text", attn_scale=5.0)
    tiny.assert_matches_oracle(engine, reference, TOKENIZER, texts, cells)


def test_llama4_prompts_longer_than_its_floor_scale_are_right():
    check("llama4_text", tiny.prompts(8, 60), floor_scale=64, attn_scale=5.0)


def test_a_long_prompt_does_not_change_its_neighbours_longrope():
    rope = {"rope_type": "longrope", "rope_theta": 1e4, "original_max_position_embeddings": 32}
    rope |= {"short_factor": [1.0] * 4, "long_factor": [8.0] * 4}
    texts = [*tiny.prompts(3, 10), *tiny.prompts(3, 80)]
    check("phi3", texts, rope_parameters=rope, original_max_position_embeddings=32)


def test_dynamic_rope_treats_each_prompt_as_if_it_were_alone():
    def build():
        rope = {"rope_type": "dynamic", "rope_theta": 1e4, "factor": 8.0}
        return tiny.network("llama", rope_parameters=rope, max_position_embeddings=32)

    texts = [*tiny.prompts(3, 80), *tiny.prompts(2, 10)]
    expected = [tiny.oracle(build(), TOKENIZER, text)[0] for text in texts]
    engine = Model(build(), TOKENIZER)
    for _ in range(2):
        np.testing.assert_allclose(engine.score(texts).margin, expected, atol=1e-3)


def test_a_long_shared_prefix_is_exact():
    stem = tiny.prompts(1, 2000)[0].ljust(2000, "x")
    texts = [stem + tail for tail in tiny.prompts(3)]
    check("llama", texts, steers(layers=(1,)), max_position_embeddings=4096)


def test_an_unknown_attention_argument_means_the_plain_path():
    network = tiny.network("llama")
    tiny.blocks(network)[1].self_attn.register_forward_pre_hook(
        lambda _, args, kwargs: (args, {**kwargs, "novel_bias": 1.0}), with_kwargs=True
    )
    assert Model(network, TOKENIZER).route == Route(
        "plain", "its attention takes the argument 'novel_bias'"
    )


def test_tokens_that_mix_outside_attention_mean_the_plain_path():
    def build():
        network = tiny.network("llama")
        tiny.blocks(network)[1].mlp.register_forward_hook(lambda _, __, out: out.cumsum(1))
        return network

    engine = Model(build(), TOKENIZER)
    assert engine.route.path == "plain"
    tiny.assert_matches_oracle(engine, build(), TOKENIZER, tiny.prompts(), steers())


def test_the_twin_catches_a_fault_that_short_prompts_on_bf16_weights_would_hide(monkeypatch):
    record = pluggable_attention._record_rule

    def without_window(**kwargs):
        return record(**{**kwargs, "mask_function": lambda _, __, query, key: key <= query})

    masks = pluggable_attention.AttentionMaskInterface._global_mapping
    monkeypatch.setitem(masks, pluggable_attention.NAME, without_window)
    network = tiny.network("mistral", sliding_window=256).bfloat16()
    assert Model(network, TOKENIZER).route.path == "plain"


def test_bf16_takes_the_tree_and_its_margins_do_not_tie():
    engine = Model(tiny.network("llama").bfloat16(), TOKENIZER)
    margin = engine.score(tiny.prompts(20)).margin
    exact = Model(tiny.network("llama"), TOKENIZER).score(tiny.prompts(20)).margin
    assert engine.route.path == "tree"
    np.testing.assert_allclose(margin, exact, atol=0.2)
    assert (torch.tensor(margin).bfloat16().double().numpy() != margin).all()


def test_answer_mass_is_summed_over_a_large_biased_vocabulary():
    network = tiny.network("phi", vocab_size=2500)
    torch.nn.init.normal_(network.lm_head.bias)
    engine = Model(network, TOKENIZER)
    tiny.assert_matches_oracle(engine, network, TOKENIZER, tiny.prompts(), steers())


def test_int8_models_run_one_prompt_at_a_time():
    network, sizes = tiny.network("llama"), set()
    network.is_loaded_in_8bit = True
    engine = Model(network, TOKENIZER)
    tiny.blocks(network)[0].register_forward_hook(lambda _, __, out: sizes.add(len(out)))
    engine.score(tiny.prompts())
    assert (engine.route.path, sizes) == ("plain", {1})


def test_running_out_of_memory_halves_the_batch():
    network = tiny.network("llama")
    engine = Model(network, TOKENIZER, batch_tokens=1024)
    expected = engine.score(tiny.prompts(20)).margin

    def scarce(_, args):
        if args[0].shape[1] > 150:
            raise torch.OutOfMemoryError

    tiny.blocks(network)[2].register_forward_pre_hook(scarce)
    np.testing.assert_allclose(engine.score(tiny.prompts(20)).margin, expected, atol=1e-4)
    assert engine.batch_tokens <= 128


def test_the_network_is_left_as_it_was_found():
    network = tiny.network("llama")
    before = tiny.oracle(network, TOKENIZER, "hello")
    Model(network, TOKENIZER).sweep(tiny.prompts(), steers())
    assert tiny.oracle(network, TOKENIZER, "hello") == before
