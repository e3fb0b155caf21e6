"""Edits of the residual stream: how they are loaded, and that each route applies them alike."""

from contextlib import ExitStack
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import torch

from tests.engine import tiny
from undertow import InputError, Model, Steer, load_edit
from undertow.engine.backbone import on_output
from undertow.engine.edit import Edit
from undertow.engine.plain_pass import run_plain
from undertow.stats.erasure import fit_erasers


def test_an_edit_of_release_0_1_still_loads():
    folder = Path(__file__).parents[1] / "formats/1/audit"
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
