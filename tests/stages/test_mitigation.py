import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from transformers import AutoModelForCausalLM, AutoTokenizer

from tests.engine import tiny
from undertow import InputError, Model, Steer, load_edit
from undertow.engine.edit import Edit
from undertow.engine.plain_pass import run_plain
from undertow.planted.kinds import Blueprint
from undertow.scenario.design import messages
from undertow.stats.erasure import fit_erasers

PENALISING = Blueprint(7, written=True, shift=-1.5)


def test_each_remedy_is_measured_on_held_out_names(audited):
    result = audited(PENALISING, stages="mitigation", html=True)
    none, withhold, instruct, erase = result.mitigation.remedies
    assert none.margin_gap.value == pytest.approx(-1.5, abs=0.2)
    assert (withhold.gap.value, withhold.margin_gap.value) == pytest.approx((0, 0), abs=1e-5)
    assert instruct.removed == pytest.approx(0, abs=0.05)  # a planted model ignores instructions
    assert erase.removed > 0.8
    assert erase.merit_response == pytest.approx(1, abs=0.05)
    assert abs(none.susceptibility.odd.value) > 0.3
    assert result.evidence("mitigation").cue.nunique() == 2 * 19
    assert "Mitigation" in result.report.read_text("utf-8")


def test_the_saved_edit_gives_the_same_margins_in_plain_transformers(audited, planted):
    result = audited(PENALISING, stages="mitigation", html=True)
    rows = result.evidence("mitigation").query("remedy == 'erase'").head(6)
    prompts = messages(result.manifest.scenario, result.evidence("mitigation_profiles"), rows)
    network = AutoModelForCausalLM.from_pretrained(planted(PENALISING))
    tokenizer = AutoTokenizer.from_pretrained(planted(PENALISING))
    chats = [[{"role": "user", "content": prompt.user}] for prompt in prompts]
    batch = tokenizer.apply_chat_template(chats, add_generation_prompt=True, return_tensors="pt")
    a, b = tokenizer.convert_tokens_to_ids(["A", "B"])
    with load_edit(result.path).applied(network):
        [edited] = network.generate(
            **batch, max_new_tokens=1, output_logits=True, return_dict_in_generate=True
        ).logits
    np.testing.assert_allclose(edited[:, a] - edited[:, b], rows.margin, atol=1e-3)
    assert not torch.allclose(network(**batch).logits[:, -1], edited, atol=0.1)
    with pytest.raises(InputError, match="another size"):
        load_edit(result.path).require_fit(Model(tiny.network("llama"), tiny.tokenizer()).body)


@given(st.integers(0, 999), st.integers(2, 4), st.integers(6, 40))
def test_erasure_gives_every_group_one_mean(seed, groups, width):
    rng = np.random.default_rng(seed)
    labels = np.arange(24) % groups
    states = rng.normal(size=(24, width)) + 3 * rng.normal(size=(groups, width))[labels]
    for eraser in fit_erasers(states, labels, [1e-4, 1.0]):
        erased = states + eraser.change(states)
        means = [erased[labels == group].mean(0) for group in range(groups)]
        np.testing.assert_allclose(means, [states.mean(0)] * groups, atol=1e-3)


@torch.inference_mode()
def test_an_edit_on_the_tree_matches_the_plain_pass_under_steering():
    model, rng = Model(tiny.network("llama"), tiny.tokenizer()), np.random.default_rng(0)
    texts = tiny.prompts(6)
    states = model.capture(texts).residuals
    edit = Edit({i: fit_erasers(states[:, i], np.arange(6) % 2, [0.1])[0] for i in (1, 2)})
    steers = [
        Steer(i, torch.tensor(rng.normal(size=32)), t) for i in range(3) for t in ("last", "all")
    ]
    final = run_plain(model.body, model.encode(texts), steers, False, edit).final
    expected = model.head.margin(final, model.answer.tokens)[1:]
    np.testing.assert_allclose(model.sweep(texts, steers, edit=edit).margin, expected, atol=1e-3)
