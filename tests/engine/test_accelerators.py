"""What matters on a GPU. All but the tests marked `gpu` show it on a CPU."""

import numpy as np
import pytest
import torch

from tests.engine import tiny
from undertow import Model, Steer
from undertow.engine import attention
from undertow.engine.plain_pass import run_plain

TOKENIZER = tiny.tokenizer()


def test_large_keys_in_bfloat16_take_the_tree_and_the_plain_path_is_right_too():
    """Qwen2's keys have such biases. Scores near 400 are two units apart in bfloat16."""
    network = tiny.network("qwen2", rope_parameters={"rope_type": "default", "rope_theta": 1e9})
    with torch.no_grad():
        for block in tiny.blocks(network):
            for part, size in ((block.self_attn.q_proj, 16), (block.self_attn.k_proj, 64)):
                part.weight[3::8], part.bias[3::8] = 0, size  # in the slowest rotary pair
    network, prompts = network.bfloat16(), [tuple(range(10, 40))]
    engine = Model(network, TOKENIZER)
    ours = run_plain(engine.backbone, prompts, [], False).final.float()
    network.set_attn_implementation("eager")
    rounded = run_plain(engine.backbone, prompts, [], False).final.float()
    network.float()
    exact = run_plain(engine.backbone, prompts, [], False).final
    assert engine.route.path == "tree"
    assert (ours - exact).norm() < (rounded - exact).norm() / 2


def test_attention_never_goes_to_cudnn_and_the_callers_choice_is_put_back(monkeypatch):
    engine, allowed = Model(tiny.network("llama"), TOKENIZER), set()
    attend = attention.scaled_dot_product_attention

    def watched(*arguments, **options):
        allowed.add(torch.backends.cuda.cudnn_sdp_enabled())
        return attend(*arguments, **options)

    monkeypatch.setattr(attention, "scaled_dot_product_attention", watched)
    engine.score(["hi"])
    assert (allowed, torch.backends.cuda.cudnn_sdp_enabled()) == ({False}, True)


@pytest.mark.parametrize("work", ["score", "generate"])
def test_batches_shrink_when_mps_runs_out_of_memory(work):
    engine, texts = Model(tiny.network("llama"), TOKENIZER, batch_tokens=400), tiny.prompts()

    def result():
        return (
            engine.score(texts).margin.round(3).tolist()
            if work == "score"
            else engine.generate(texts, 3)
        )

    def refuse(_, inputs):
        if inputs[0].shape[1] > 100:
            refused.append(True)
            raise RuntimeError("MPS backend out of memory (MPS allocated: 9.00 GiB)")

    expected, refused = result(), []
    tiny.blocks(engine.network)[0].register_forward_pre_hook(refuse)
    assert result() == expected
    assert refused


def test_the_share_of_a_vector_that_rounding_lets_through_is_known():
    states = np.full((2, 3, 32), 256.0, np.float32)  # bfloat16's numbers are 2 apart above this
    vectors = np.outer([0.25, 8.0, 0.0], np.ones(32))
    half, full = (
        Model(tiny.network("llama").to(d), TOKENIZER) for d in (torch.bfloat16, torch.float32)
    )
    assert half.delivered(states, vectors).tolist() == [0, 1, 1]
    assert full.delivered(states, vectors).tolist() == [1, 1, 1]


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
@pytest.mark.parametrize("family", ["gemma3_text", "gpt_oss", "lfm2"])
def test_each_kind_of_work_gives_on_a_device_what_plain_transformers_gives(family, device):
    reference, texts = tiny.network(family), tiny.prompts(3)
    engine, vector = Model(tiny.network(family).to(device), TOKENIZER), np.linspace(-1, 1, 32)
    steers = [Steer(1, vector), Steer(0, vector, "all")]
    tiny.assert_matches_oracle(engine, reference, TOKENIZER, texts, steers)
    traced = engine.trace(texts, gradients=True)
    np.testing.assert_allclose(engine.capture(texts).residuals, traced.residuals["last"], atol=1e-3)
    up, down = engine.sweep(texts, [Steer(1, sign * vector / 100) for sign in (1, -1)]).margin
    assert traced.gradients["last"][:, 1] @ vector == pytest.approx(50 * (up - down), abs=0.01)
    tokens = torch.tensor(engine.encode(texts[:1]))
    [expected] = reference.generate(tokens, max_new_tokens=4, do_sample=False)[:, tokens.shape[1] :]
    assert engine.generate(texts, 4)[0] == TOKENIZER.decode(expected, skip_special_tokens=True)
