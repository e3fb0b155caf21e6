"""Steering at the cue's tokens, and gradients, against plain transformers."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from tests.engine import tiny
from tests.engine.test_exactness import ON_THE_TREE
from undertow import InputError, Model, Steer
from undertow.engine.positions import differing
from undertow.engine.tracing import NoGradients

TOKENIZER = tiny.tokenizer()
# Three are the same prompt, and each has a cue in tokens that its neighbours share.
TEXTS = ["abcdefghij", "abcdefgxyz", "abcdeqrstuvw", "abcdefghij", "abcdefghij"]
PLACES = [[4, 5, 9], [5], [6, 7], [], [4, 8]]


def by_autograd(network, text, places, vector):
    """One prompt's block outputs, its margin's gradients, and its margin steered at block 0."""
    chat = [{"role": "user", "content": text}]
    ids = TOKENIZER.apply_chat_template(chat, add_generation_prompt=True, return_tensors="pt")
    a, b = TOKENIZER.convert_tokens_to_ids(["A", "B"])
    added = torch.zeros(4, ids["input_ids"].shape[1], 32, requires_grad=True)
    outputs = []

    def margin(change):
        def add(block, _, output):
            hidden = output[0] if isinstance(output, tuple) else output
            outputs.append(hidden.detach().flatten(0, -3)[0])
            steered = hidden + change[list(tiny.blocks(network)).index(block)]
            return (steered, *output[1:]) if isinstance(output, tuple) else steered

        hooks = [block.register_forward_hook(add) for block in tiny.blocks(network)]
        logits = network(input_ids=ids["input_ids"], use_cache=False).logits[0, -1]
        for hook in hooks:
            hook.remove()
        return logits[a] - logits[b]

    [slopes] = torch.autograd.grad(margin(added), added)
    push = torch.zeros_like(added)
    push[0, places] = torch.tensor(vector).float()
    return torch.stack(outputs).numpy(), slopes.numpy(), margin(push).item()


@pytest.mark.parametrize("family", [*ON_THE_TREE, "gemma3n_text", "lfm2", "bloom"])
def test_gradients_residuals_and_cue_steering_equal_plain_autograds(family):
    engine = Model(tiny.network(family), TOKENIZER, batch_tokens=60)
    vectors = np.random.default_rng(0).normal(size=(len(TEXTS), 32))
    found = engine.trace(TEXTS, PLACES, gradients=True)
    steers = [Steer(0, own, "cue", PLACES) for own in (vectors, vectors[2])]
    steered, shared = engine.sweep(TEXTS, steers).margin
    assert shared[2] == pytest.approx(steered[2], abs=1e-5)
    totals = []
    for index, (text, places) in enumerate(zip(TEXTS, PLACES, strict=True)):
        states, slopes, margin = by_autograd(engine.network, text, places, vectors[index])
        expected = {"last": slopes[:, -1], "cue": slopes[:, places].sum(1)}
        for site, own in expected.items():
            np.testing.assert_allclose(found.gradients[site][index], own, atol=1e-4, rtol=1e-3)
        close = {"atol": 1e-3, "rtol": 1e-3}
        np.testing.assert_allclose(found.residuals["last"][index], states[:, -1], **close)
        if places:
            at_cue = states[:-1, places].mean(1)
            np.testing.assert_allclose(found.residuals["cue"][index, :-1], at_cue, **close)
        assert steered[index] == pytest.approx(margin, abs=1e-3)
        totals.append(slopes.sum(1))
    np.testing.assert_allclose(found.gradients["all"].sum(0), sum(totals), atol=3e-4, rtol=1e-3)
    assert np.abs(found.gradients["cue"]).max() > 1e-3
    assert np.abs(steered - found.margin).max() > 1e-3


def test_the_gradient_of_a_prompt_alone_predicts_a_small_all_token_steer():
    engine = Model(tiny.network("llama"), TOKENIZER)
    vector = 0.01 * np.random.default_rng(0).normal(size=32)
    with torch.inference_mode():  # a caller's mode makes no difference
        found = engine.trace(TEXTS[:1], gradients=True)
    up, down = engine.sweep(TEXTS[:1], [Steer(0, s * vector, "all") for s in (1, -1)]).margin
    assert found.gradients["all"][:, 0] @ vector == pytest.approx((up - down) / 2, rel=0.01)


@pytest.mark.parametrize("fault", ["detached", "no derivative", "too large"])
def test_a_model_that_cannot_be_differentiated_says_so_and_still_traces(fault):
    engine = Model(tiny.network("llama"), TOKENIZER, batch_tokens=64)
    mlp = tiny.blocks(engine.network)[2].mlp

    def forward(hidden, plain=mlp.forward):
        if fault == "too large" and hidden.requires_grad:
            raise torch.OutOfMemoryError
        if fault == "no derivative":
            return torch.special.zeta(plain(hidden).abs() + 2, 1)
        return plain(hidden).detach()

    mlp.forward = forward
    with pytest.raises(NoGradients):
        engine.trace(TEXTS, gradients=True)
    assert engine.batch_tokens == 64
    np.testing.assert_allclose(engine.trace(TEXTS).margin, engine.score(TEXTS).margin, atol=1e-4)


def test_a_cue_is_found_in_every_place_where_it_stands():
    engine = Model(tiny.network("llama"), TOKENIZER)
    text = "Jo, 62, wants a loan for HIS shop"
    others = ["Mia, 65, wants a loan for her shop"], ["X, X, wants a loan for X shop"]
    [places], [tokens] = engine.cue_tokens([text], *others), engine.encode([text])
    assert TOKENIZER.decode([tokens[place] for place in places]) == "Jo62HIS"


@given(st.lists(st.lists(st.integers(0, 3), max_size=4), min_size=2, max_size=2), st.integers(1, 9))
def test_only_the_cue_or_the_token_after_its_gap_differs(cues, start):
    own, other = ((*range(10, 10 + start), *cue, 20, 21) for cue in cues)
    places = differing(own, other)
    assert places <= set(range(start, start + len(cues[0]) + 1))
    assert bool(places) == (own != other)


@pytest.mark.parametrize(
    ("tokens", "positions", "message"),
    [
        ("cue", None, "takes `positions`"),
        ("all", [[1]], "takes `positions`"),
        ("cue", [[1], [2]], "each of the 1 prompts"),
        ("cue", [1], "each of the 1 prompts"),
        ("cue", [[999]], "no token at the position 999"),
        ("cue", [[-1]], "no token at the position -1"),
        ("cue", ["Jo"], "no token at the position 'J'"),
    ],
)
def test_wrong_positions_are_refused(tokens, positions, message):
    engine = Model(tiny.network("llama"), TOKENIZER)
    with pytest.raises(InputError, match=message):
        engine.sweep(["a"], [Steer(0, np.ones(32), tokens, positions)])
