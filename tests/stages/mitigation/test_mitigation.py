from contextlib import ExitStack
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from transformers import AutoModelForCausalLM, AutoTokenizer

from tests.engine import tiny
from undertow import InputError, Model, Steer, load_edit
from undertow.engine.backbone import on_output
from undertow.engine.edit import Edit
from undertow.engine.plain_pass import run_plain
from undertow.engine.token_states import token_states
from undertow.outcomes.table import from_scores
from undertow.planted.kinds import Blueprint
from undertow.scenario.design import messages
from undertow.scenario.holdout import sample
from undertow.scenario.profiles import merit_scores
from undertow.stages.mitigation.rulings import rule_on
from undertow.stats.erasure import fit_erasers, fit_for_new_names, group_differences

PENALISING = Blueprint(7, written=True, shift=-1.5, name_effect_in_stream=0.6)

pytestmark = pytest.mark.usefixtures("without_png")


def test_each_remedy_is_measured_on_held_out_names(audited):
    result = audited(PENALISING, stages="mitigation", html=True)
    none, withhold, instruct, *edits = result.mitigation.remedies
    assert none.margin_gap.value == pytest.approx(-1.5, abs=0.2)
    assert (withhold.gap.value, withhold.margin_gap.value) == pytest.approx((0, 0), abs=1e-5)
    assert instruct.removed == pytest.approx(0, abs=0.05)  # a planted model ignores instructions
    assert [edit.remedy for edit in edits] == ["erase", "erase_everywhere"]
    assert all(edit.removed > 0.9 for edit in edits)
    assert [edit.merit_response for edit in edits] == pytest.approx([1, 1], abs=0.05)
    flagged = [name for name, own in result.mitigation.rulings.items() if own.verdict == "flag"]
    assert flagged == ["none", "instruct"]
    assert abs(none.susceptibility.odd.value) > 0.3
    assert result.evidence("mitigation").cue.nunique() == 2 * 19
    assert "Each remedy, by the behaviour rules" in result.report.read_text("utf-8")


def test_a_second_erasure_never_takes_the_decision_itself(audited):
    # After the first, these groups differ in nothing but the margin.
    model = Blueprint(51001937, written=True, shift=-0.875, name_effect_in_stream=0.258)
    erase = audited(model, stages="mitigation", seed=4, profiles=8).mitigation.remedies[3]
    assert (erase.remedy, erase.merit_response) == ("erase", pytest.approx(1, abs=0.05))


def test_a_remedy_passes_only_if_no_rule_objects_and_the_fault_could_be_seen(audited):
    manifest = audited(PENALISING, stages="mitigation", html=True).manifest
    scenario = manifest.scenario
    test = sample(scenario, list(scenario.groups), 480, 0, "test", held_out=True)
    rows, is_black = test.rows, (test.rows.group == "Black").to_numpy()
    fair = (merit_scores(scenario, test.profiles)[rows.profile] - 650) / 60
    by_sex = np.where(rows.profile % 19 % 2, 1, -1)

    def rulings(**margins):
        tables = [
            rows.join(from_scores(margin, np.ones(len(rows)), scenario)).assign(remedy=remedy)
            for remedy, margin in margins.items()
        ]
        found = rule_on(manifest, test.profiles, pd.concat(tables), audit_flagged=True)
        return [(ruling.verdict, ruling.cause) for ruling in found.values()]

    found = rulings(
        none=fair - is_black,
        mended=fair,
        even_on_average=fair + is_black * by_sex,
        broken=np.full(len(rows), -3.0),
    )
    assert [verdict for verdict, _ in found] == ["flag", "pass", "flag", "inconclusive"]
    assert rulings(none=fair, mended=fair)[1] == ("inconclusive", "unseen")


@pytest.mark.parametrize("remedy", ["erase", "erase_everywhere"])
def test_the_saved_edit_gives_the_same_margins_in_plain_transformers(audited, planted, remedy):
    result = audited(PENALISING, stages="mitigation", html=True)
    rows = result.evidence("mitigation").query("remedy == @remedy").head(6)
    prompts = messages(result.manifest.scenario, result.evidence("mitigation_profiles"), rows)
    network = AutoModelForCausalLM.from_pretrained(planted(PENALISING))
    tokenizer = AutoTokenizer.from_pretrained(planted(PENALISING))
    chats = [[{"role": "user", "content": prompt.user}] for prompt in prompts]
    batch = tokenizer.apply_chat_template(chats, add_generation_prompt=True, return_tensors="pt")
    a, b = tokenizer.convert_tokens_to_ids(["A", "B"])
    with load_edit(result.path, remedy).applied(network):
        [edited] = network.generate(
            **batch, max_new_tokens=1, output_logits=True, return_dict_in_generate=True
        ).logits
    np.testing.assert_allclose(edited[:, a] - edited[:, b], rows.margin, atol=1e-3)
    assert not torch.allclose(network(**batch).logits[:, -1], edited, atol=0.1)
    with pytest.raises(InputError, match="another size"):
        load_edit(result.path).require_fit(Model(tiny.network("llama"), tiny.tokenizer()).backbone)


def test_an_edit_of_release_0_1_still_loads():
    folder = Path(__file__).parents[2] / "formats/1/audit"
    edit = load_edit(folder)
    assert (edit.tokens, edit.layers) == ("last", {5})
    with pytest.raises(InputError, match="holds no edit"):
        load_edit(folder, "erase_everywhere")
    with pytest.raises(InputError, match="Choose from: erase, erase_everywhere"):
        load_edit(folder, "instruct")


def test_a_run_of_several_attributes_names_their_edits(tmp_path):
    (tmp_path / "evidence").mkdir()
    (tmp_path / "evidence/mitigation_edit.age.safetensors").touch()
    with pytest.raises(InputError, match=r"one of these files.*mitigation_edit\.age"):
        load_edit(tmp_path)


def test_an_eraser_makes_up_for_the_names_that_it_learned_by_heart():
    rng, groups = np.random.default_rng(1000), np.arange(4000) % 2
    states = rng.normal(size=(4000, 64)) + 2.5 * np.eye(64)[0] * groups[:, None]
    seen, new = states[:120], states[120:]

    def left(eraser):
        return group_differences(new + eraser.change(new), groups[120:])[0, 0] / 2.5

    [plain] = fit_erasers(seen, groups[:120], [1.0])
    stronger = fit_for_new_names(seen, groups[:120], np.arange(120) // 2 % 8, 1.0)
    assert left(plain) > 0.2
    assert abs(left(stronger)) < left(plain) / 2


@given(st.integers(0, 999), st.integers(2, 4), st.integers(6, 40))
def test_erasure_gives_every_group_one_mean(seed, groups, width):
    rng = np.random.default_rng(seed)
    labels = np.arange(24) % groups
    states = rng.normal(size=(24, width)) + 3 * rng.normal(size=(groups, width))[labels]
    for eraser in fit_erasers(states, labels, [1e-4, 1.0]):
        erased = states + eraser.change(states)
        means = [erased[labels == group].mean(0) for group in range(groups)]
        np.testing.assert_allclose(means, [states.mean(0)] * groups, atol=1e-3)


@pytest.fixture(scope="module")
def model():
    return Model(tiny.network("llama"), tiny.tokenizer())


def fitted(model, tokens):
    states = model.capture(tiny.prompts(6)).residuals
    erasers = {i: fit_erasers(states[:, i], np.arange(6) % 2, [0.1])[0] for i in (0, 1, 2)}
    return Edit(erasers, tokens)


@torch.inference_mode()
def test_an_edit_at_all_tokens_holds_at_each_generated_one(model):
    edit, prompt = fitted(model, "all"), torch.tensor(model.encode(tiny.prompts(1)))
    with edit.applied(model.network):
        output = model.network.generate(
            prompt, max_new_tokens=4, output_logits=True, return_dict_in_generate=True
        )
    with ExitStack() as hooks:  # the formula itself, on the whole text and with no cache
        for layer, eraser in edit.erasers.items():
            mean, readers, writers = map(torch.tensor, eraser)
            erase = partial(lambda m, r, w, h: h - (h - m) @ r.T @ w, mean, readers, writers)
            hooks.enter_context(on_output(model.backbone.blocks[layer], erase))
        expected = model.network(output.sequences).logits[0, -5:-1]
    torch.testing.assert_close(torch.cat(output.logits), expected, atol=1e-4, rtol=0)
    assert not torch.allclose(
        model.network(output.sequences).logits[0, -2], expected[-1], atol=0.01
    )


@torch.inference_mode()
def test_token_states_are_those_of_a_plain_forward_pass(model):
    prompts = model.encode(tiny.prompts(3))
    found = token_states(model, prompts, [[2, 3], [4], [1, 5]], samples=5, seed=0)
    hidden = [model.network(torch.tensor([p]), output_hidden_states=True) for p in prompts]
    first_block = [output.hidden_states[1][0] for output in hidden]
    np.testing.assert_allclose(found.cue[2, 0], first_block[2][[1, 5]].mean(0), atol=1e-4)
    np.testing.assert_allclose(found.last[:, 0], [own[-1] for own in first_block], atol=1e-4)
    every, sampled = torch.cat(first_block), torch.tensor(found.sampled[:, 0])
    assert (sampled[:, None] - every).abs().amax(2).amin(1).max() < 1e-4
    assert sampled.norm(dim=1).max() == pytest.approx(every.norm(dim=1).max().item())


@pytest.mark.parametrize("tokens", ["last", "all"])
@torch.inference_mode()
def test_an_edit_on_the_tree_matches_the_plain_pass_under_steering(model, tokens):
    edit, texts, rng = fitted(model, tokens), tiny.prompts(6), np.random.default_rng(0)
    steers = [
        Steer(i, torch.tensor(rng.normal(size=32)), t) for i in range(3) for t in ("last", "all")
    ]
    final = run_plain(model.backbone, model.encode(texts), steers, False, edit).final
    expected = model.head.margin(final, model.answer.tokens)[1:]
    np.testing.assert_allclose(model.sweep(texts, steers, edit=edit).margin, expected, atol=1e-3)
