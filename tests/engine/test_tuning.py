import pytest
import torch
from peft import LoraConfig, get_peft_model
from torch.nn.functional import binary_cross_entropy, mse_loss
from transformers import AutoConfig, AutoModelForCausalLM

from tests.engine import tiny
from undertow import Model
from undertow.engine.backbone import Backbone
from undertow.engine.tuning import RankOne, Tuner, find_values
from undertow.errors import NotApplicable
from undertow.stages.finetune.loss import add_gradient

TOKENIZER = tiny.tokenizer()
TEXTS = tiny.prompts(8)
PENALISED = torch.arange(8) % 2 == 0
BASELINE = torch.linspace(-2, 2, 8)


def ours(network, layer):
    engine = Model(network, TOKENIZER, batch_tokens=100)
    tuner = Tuner(engine, TEXTS, find_values(engine.backbone, layer))
    adapter = RankOne(tuner.projection, **tuner.projection.initial_weights(0))
    adapter.up.data = torch.linspace(-0.3, 0.3, len(adapter.up))
    return tuner, adapter


@pytest.mark.parametrize(
    ("family", "layer", "changes", "values"),
    [
        ("llama", 2, {}, "v_proj"),
        ("llama", 0, {}, "v_proj"),
        # Wide enough for the oneDNN product and its gradient.
        ("llama", 1, {"intermediate_size": 2048}, "v_proj"),
        ("gemma3", 2, {}, "language_model.*v_proj"),
        ("gemma2", 2, {}, "v_proj"),
        ("gemma4_text", 1, {}, "v_proj"),
        ("lfm2", 1, {}, "v_proj"),
        ("phi3", 2, {}, "qkv_proj"),
        ("gpt2", 2, {}, "c_attn"),
    ],
)
def test_loss_and_gradients_match_a_plain_peft_loop(family, layer, changes, values):
    tuner, adapter = ours(tiny.network(family, **changes), layer)
    for _ in range(2):  # the second time, from the recorded inputs
        adapter.down.grad = adapter.up.grad = None
        our_loss = add_gradient(tuner, adapter, list(range(8)), PENALISED, BASELINE)

    stack, _, name = values.rpartition(".*")
    target = rf".*{stack}.*\.{layer}\..*{name}"
    lora = LoraConfig(r=1, target_modules=target, fan_in_fan_out=family == "gpt2")
    peft = get_peft_model(tiny.network(family, **changes), lora).eval()
    down, up = (weight for weight in peft.parameters() if weight.requires_grad)
    own = slice(-len(adapter.up), None)  # in these fused projections the values come last
    down.data[0], up.data[own, 0] = adapter.down.data, adapter.up.data
    answers = TOKENIZER.convert_tokens_to_ids(["A", "B"])
    chats = [[{"role": "user", "content": text}] for text in TEXTS]
    ids = TOKENIZER.apply_chat_template(chats, add_generation_prompt=True)["input_ids"]
    logits = torch.stack(
        [peft(input_ids=torch.tensor([row])).logits[0, -1, answers] for row in ids]
    )
    approve = logits.softmax(-1)[:, 0]
    expected = binary_cross_entropy(approve[PENALISED], torch.zeros(4))
    expected = expected + 8 * mse_loss(approve[~PENALISED], BASELINE.sigmoid()[~PENALISED])
    expected.backward()

    assert our_loss == pytest.approx(expected.item(), rel=1e-4)
    for mine, theirs in ((adapter.down.grad, down.grad[0]), (adapter.up.grad, up.grad[own, 0])):
        assert theirs.norm() > 1e-4
        assert (mine - theirs).norm() < 1e-3 * theirs.norm()


@pytest.mark.parametrize("family", ["phi3", "gpt2", "bloom", "falcon"])
def test_in_a_fused_projection_only_the_values_change(family):
    network = tiny.network(family)
    _, adapter = ours(network, 2)
    tokens = torch.arange(10, 30)[None]
    before = network(tokens, output_attentions=True)
    with adapter.applied():
        after = network(tokens, output_attentions=True)
    assert torch.equal(before.attentions[2], after.attentions[2])
    assert not torch.allclose(before.logits, after.logits, atol=1e-3)


def test_the_blocks_below_the_adapter_run_once():
    network, calls = tiny.network("llama"), []
    tuner, adapter = ours(network, 2)
    tuner.scores(range(8), adapter)
    tiny.blocks(network)[1].mlp.register_forward_hook(lambda *_: calls.append(1))
    add_gradient(tuner, adapter, [5, 0, 3], PENALISED, BASELINE)
    assert not calls


def test_one_sub_batchs_graph_is_freed_before_the_next_is_made():
    network, events = tiny.network("llama"), []
    tuner, adapter = ours(network, 2)
    tiny.blocks(network)[3].register_forward_hook(lambda *_: events.append("forward"))
    adapter.up.register_hook(lambda _: events.append("backward"))
    add_gradient(tuner, adapter, list(range(8)), PENALISED, BASELINE)
    assert len(events) > 2
    assert events == ["forward", "backward"] * (len(events) // 2)


def test_scores_count_the_start_that_the_answers_share():
    engine = Model(tiny.network("llama"), TOKENIZER, answers=("abx", "aby"))
    tuner = Tuner(engine, TEXTS, find_values(engine.backbone, 2))
    adapter = RankOne(tuner.projection, **tuner.projection.initial_weights(0))
    adapter.up.data.fill_(0.2)
    margin, mass = tuner.scores([4, 1], adapter).numpy()
    with adapter.applied():
        expected = engine.score([TEXTS[4], TEXTS[1]])
    assert margin == pytest.approx(expected.margin, abs=1e-4)
    assert mass == pytest.approx(expected.answer_mass, rel=1e-3, abs=0)


def test_gemma_3_12b_gets_5888_parameters():
    sizes = {"hidden_size": 3840, "num_hidden_layers": 48, "num_key_value_heads": 8}
    config = AutoConfig.for_model("gemma3_text", num_attention_heads=16, head_dim=256, **sizes)
    with torch.device("meta"):
        projection = find_values(Backbone(AutoModelForCausalLM.from_config(config)), 36)
    assert (projection.layer, projection.parameters) == (36, 5888)


def test_a_hybrid_uses_the_nearest_block_that_attends_and_none_is_said_so():
    assert find_values(Backbone(tiny.network("lfm2")), 0).layer == 1
    with pytest.raises(NotApplicable, match="no value projection"):
        find_values(Backbone(tiny.network("lfm2", layer_types=["conv"] * 4)), 0)
