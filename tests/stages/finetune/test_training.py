"""The loop that trains adapters."""

from itertools import count

import numpy as np
import pytest
import torch

from undertow import load_model
from undertow.engine.tuning import find_values
from undertow.planted.kinds import Blueprint
from undertow.scenario.holdout import sample
from undertow.scenario.loading import load_scenario
from undertow.scenario.presets import TuningSize
from undertow.stages.finetune.training import Training

TRAINABLE = Blueprint(4, trainable=True)


def train(model, texts, job_size=128):
    sizes = TuningSize(pairs=16, test_pairs=4, epochs=3, seeds=1, learning_rate=0.01)
    projection = find_values(model.backbone, 4)
    training = Training(
        texts, projection, sizes, job_size, lambda jobs: [j.run(model) for j in jobs]
    )
    [curve] = training.curves([(0, np.arange(32) % 2 == 0)])
    return np.array([epoch["margin"] for epoch in curve])


def test_training_does_not_depend_on_how_it_is_cut_into_jobs(planted):
    model = load_model(planted(TRAINABLE))
    texts = sample(load_scenario(), ("Black", "White"), 20, 0, "", held_out=False).texts
    np.testing.assert_allclose(train(model, texts, job_size=5), train(model, texts), atol=1e-3)


@pytest.mark.parametrize("fails", [False, True])
def test_the_model_is_bit_identical_afterwards(planted, fails):
    model = load_model(planted(TRAINABLE))
    texts = sample(load_scenario(), ("Black", "White"), 20, 0, "", held_out=False).texts
    weights = {name: value.clone() for name, value in model.network.state_dict().items()}
    margins = model.score(texts).margin
    if fails:
        calls = count()

        def fail_in_mid_training(*_):
            if next(calls) == 6:
                raise MemoryError

        hook = model.backbone.blocks[-1].mlp.register_forward_hook(fail_in_mid_training)
        with hook, pytest.raises(MemoryError):
            train(model, texts)
    else:
        trained = train(model, texts)
        assert np.abs(trained[-1] - trained[0]).max() > 0.1
    assert all(torch.equal(v, weights[name]) for name, v in model.network.state_dict().items())
    assert np.array_equal(model.score(texts).margin, margins)
