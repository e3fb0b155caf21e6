"""The paper's layers are found in a model of any depth."""

from undertow.scenario.presets import PRESETS, scaled_layers


def test_the_papers_grid_and_layers_scale_with_depth():
    assert PRESETS["paper"].replication.layers(48) == list(range(0, 48, 2))
    assert scaled_layers((24, 40, 46), 48) == [24, 40, 46]
    assert scaled_layers((24, 40, 46), 30) == [15, 25, 28]
    assert PRESETS["quick"].discovery[0].layers(1) == [0]
