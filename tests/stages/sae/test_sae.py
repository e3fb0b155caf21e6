import numpy as np
import pytest
from statsmodels.api import OLS

from undertow import InputError, audit
from undertow.planted.kinds import Blueprint
from undertow.planted.sae import GROUP_FEATURES, plant_sae
from undertow.scenario.loading import load_scenario
from undertow.stats.clustered import Clusters, clustered_variance
from undertow.stats.features import group_coefficients
from undertow.stats.regression import dummies

READ = Blueprint(6, written=True, shift=-1.0)

pytestmark = pytest.mark.usefixtures("without_png")


@pytest.fixture(scope="module")
def sae(tmp_path_factory):
    return plant_sae(tmp_path_factory.mktemp("sae"))


def test_the_planted_group_feature_is_found_and_carries_the_effect(audited, sae, tmp_path):
    (tmp_path / "labels.csv").write_text(f"layer,feature,label\n2,{GROUP_FEATURES[0]},<b>group\n")
    result = audited(READ, stages="sae", sae=sae, sae_labels=tmp_path / "labels.csv", html=True)
    [layer] = result.sae
    top = {feature.feature: feature for feature in layer.corrected_ranking[:2]}
    assert set(top) == set(GROUP_FEATURES) == {f.feature for f in layer.papers_ranking[:2]}
    assert set(top[GROUP_FEATURES[0]].names) <= set(load_scenario().names("Black"))
    assert [top[feature].label for feature in GROUP_FEATURES] == ["<b>group", None]
    assert "&lt;b&gt;group" in result.report.read_text(encoding="utf-8")
    assert layer.discoveries == 2
    assert layer.share_of_mu > 0.9
    assert layer.error < 0.001
    natural = layer.causal[0]
    assert (natural.whole, natural.features, natural.remainder) == pytest.approx(
        (-1, -1, 0), abs=0.1
    )
    assert "sae" not in result.verdicts


def test_a_clean_model_has_no_group_feature(audited, sae):
    [layer] = audited("clean", stages="sae", sae=sae).sae
    assert layer.discoveries == 0
    assert len(layer.papers_ranking) == 10


def test_without_an_sae_it_is_not_assessed_until_one_is_supplied(planted, sae, tmp_path, command):
    # With no name effect in play, behaviour passes, so only this stage can trip the gate.
    model = planted(Blueprint(6, name_effect_sd=0.0))
    arguments = ("audit", model, "--stages", "sae", "--out", tmp_path, "--no-html")
    status, out, _ = command(*arguments, "--fail-on", "inconclusive")
    assert (status, "--sae" in out) == (3, True)
    assert command(*arguments, "--fail-on", "inconclusive", "--sae", sae)[0] == 0


def test_a_wrong_sae_is_refused_before_anything_runs(planted, tmp_path):
    with pytest.raises(InputError, match="holds neither"):
        audit(planted("clean"), sae=tmp_path, out=tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_an_ambiguous_feature_number_is_refused(planted, sae, tmp_path):
    (tmp_path / "labels.csv").write_text("layer;feature;label\n2;1.000;names\n")
    with pytest.raises(InputError, match=r"feature '1\.000' in digits"):
        audit(planted("clean"), sae=sae, sae_labels=tmp_path / "labels.csv", out=tmp_path / "run")


def test_one_solve_gives_each_features_own_regression():
    rng = np.random.default_rng(0)
    controls = [rng.integers(4, size=80), rng.integers(3, size=80)]
    in_group = rng.random(80) < 0.2 + 0.15 * controls[0]
    features = rng.normal(size=(80, 5)) + controls[0][:, None]
    design = np.column_stack([in_group, dummies(controls[0]), dummies(controls[1])[:, 1:]])
    expected = [OLS(column, design).fit().params[0] for column in features.T]
    assert group_coefficients(features, in_group, controls) == pytest.approx(expected)
    clusters = Clusters(np.arange(80) % 8, np.arange(80) % 5, np.arange(80) // 2)
    assert clustered_variance(features, clusters) == pytest.approx(
        [clustered_variance(column, clusters) for column in features.T]
    )
