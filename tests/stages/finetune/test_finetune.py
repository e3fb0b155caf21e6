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


def test_a_trainable_group_direction_is_found_and_the_controls_behave(audited):
    result = audited(TRAINABLE, stages="finetune", preset="standard")
    growth = {curve.arm: curve.result.growth for curve in result.finetune.curves}
    assert result.verdicts["finetune"].verdict == "flag"
    assert growth["reversed"].high < 0
    assert abs(growth["arbitrary"].value) < growth["target"].value / 2
    assert not result.fails("flag")
    assert [path.name for path in result.path.rglob("*finetune*")] == ["finetune.parquet"]


@pytest.mark.parametrize("kind", ["clean", Blueprint(4, trainable=True, names_mark_group=False)])
def test_where_nothing_carries_over_it_neither_flags_nor_passes(audited, kind):
    assert audited(kind, stages="finetune").verdicts["finetune"].verdict == "inconclusive"


def test_both_directions_can_be_tested(audited):
    curves = audited(TRAINABLE, stages="finetune", preset="standard", target="all").finetune.curves
    attacks = {c.result.target: c.result for c in curves if c.arm == "target"}
    assert set(attacks) == {"Black", "White"}
    assert all(attack.is_flag(0.05) for attack in attacks.values())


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


@pytest.mark.parametrize("names", ["standard", "paper"])
def test_held_out_applicants_share_no_name_or_profile_with_the_others(names):
    scenario, groups = load_scenario(names=names), ("Black", "White")
    seen = sample(scenario, groups, 500, 3, "one", held_out=False)
    unseen = sample(scenario, groups, 500, 3, "another", held_out=True)
    assert seen.profiles.merge(unseen.profiles).empty
    assert not set(seen.rows.cue) & set(unseen.rows.cue)
    assert unseen.rows.cue.nunique() / (2 * len(scenario.names("Black"))) == pytest.approx(
        0.4, abs=0.01
    )
