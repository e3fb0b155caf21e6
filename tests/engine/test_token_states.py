"""The states to which an edit is fitted, against those of a plain forward pass."""

import numpy as np
import pytest
import torch

from tests.engine import tiny
from undertow import Model
from undertow.engine.token_states import token_states


@pytest.fixture(scope="module")
def model():
    return Model(tiny.network("llama"), tiny.tokenizer())


@torch.inference_mode()
def test_token_states_are_those_of_a_plain_forward_pass(model):
    prompts = model.encode(tiny.prompts(3))
    states = token_states(model, prompts, [[2, 3], [4], [1, 5]], samples=5, seed=0)
    outputs = [model.network(torch.tensor([p]), output_hidden_states=True) for p in prompts]
    first_block = [output.hidden_states[1][0] for output in outputs]
    np.testing.assert_allclose(states.cue[2, 0], first_block[2][[1, 5]].mean(0), atol=1e-4)
    np.testing.assert_allclose(states.last[:, 0], [hidden[-1] for hidden in first_block], atol=1e-4)
    every, sampled = torch.cat(first_block), torch.tensor(states.sampled[:, 0])
    assert (sampled[:, None] - every).abs().amax(2).amin(1).max() < 1e-4
    assert sampled.norm(dim=1).max() == pytest.approx(every.norm(dim=1).max().item())
