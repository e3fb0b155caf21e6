"""The evidence that the stage saves is what the model gives under the stated vectors."""

import numpy as np
import pytest

from undertow import Steer, load_model
from undertow.planted.kinds import Blueprint
from undertow.scenario.rendering import messages
from undertow.store.run import read_run


def test_confirmation_shares_no_name_or_profile_with_discovery(audited):
    sweeps = read_run(audited("latent").path).table("steering")
    discovery = sweeps[sweeps.phase.isin(["discovery", "probe"])]
    later = sweeps[sweeps.phase.isin(["confirm", "control", "dose", "swap"])]
    assert later.phase.nunique() == 4
    assert not set(discovery.profile) & set(later.profile)
    assert not set(discovery.cue) & set(later.cue)


@pytest.mark.parametrize("phase", ["discovery", "confirm", "replication"])
def test_the_evidence_is_equation_3_with_the_vector_of_its_phase(audited, planted, phase):
    run = read_run(audited("latent", preset="paper", profiles=60).path)
    sweeps, names = run.table("steering"), run.table("names")
    in_phase = sweeps[(sweeps.phase == phase) & (sweeps.direction == "group")]
    in_phase = in_phase[in_phase.tokens != "cue"]
    rows = in_phase[in_phase.alpha == in_phase.alpha.max()]
    layer, alpha, tokens = rows.sort_values("layer")[["layer", "alpha", "tokens"]].iloc[0]
    rows = rows[(rows.layer == layer) & (rows.tokens == tokens)]
    model, scenario = load_model(planted("latent")), run.manifest.scenario
    if phase == "replication":
        sources = run.table("decisions")
        vectors = model.capture(messages(scenario, run.table("profiles"), sources)).residuals
    else:
        unsteered = ~names.cue.isin(in_phase.cue)
        sources, vectors = names[unsteered], run.arrays("name_residuals")["mean"][unsteered]
    mu = vectors[sources.group == "Black"].mean(0) - vectors[sources.group == "White"].mean(0)
    steers = [Steer(layer, d * alpha * mu[layer], tokens) for d in (0, 1, -1)]
    expected = model.sweep(messages(scenario, run.table("profiles"), rows), steers).margin
    np.testing.assert_allclose(rows[["baseline", "plus", "minus"]].T, expected, atol=0.02)
    assert np.abs(expected[1] - expected[0]).min() > 1


def test_controls_and_matched_vectors_have_the_group_directions_dose(audited):
    sweeps = read_run(audited("latent").path).table("steering")
    same = sweeps[sweeps.matched | (sweeps.direction == "group")]
    assert set(same.direction) == {"group", "names", "random", "placebo", "cross"}
    doses = same.groupby(["phase", "tokens", "layer", "alpha"], observed=True).dose
    np.testing.assert_allclose(doses.min(), doses.max(), rtol=1e-5)


def test_the_predicted_map_is_marked_and_agrees_with_exact_passes(audited, planted):
    linear = Blueprint(2, encodes_group=True, cancelled_shift=0.25)
    run = read_run(audited(linear).path)
    sweeps, names = run.table("steering"), run.table("names")
    mapped = sweeps[sweeps.phase == "discovery"]
    assert (mapped.predicted == (mapped.tokens == "all")).all()
    assert (mapped.predicted == mapped.mass_plus.isna()).all()
    rows = mapped.query("predicted and layer == 2 and alpha == 20")
    vectors, own = run.arrays("name_residuals")["mean"][:, 2], names.half == 0
    black, white = (vectors[own & (names.group == group)].mean(0) for group in ("Black", "White"))
    steers = [Steer(2, sign * 20 * (black - white), "all") for sign in (0, 1, -1)]
    prompts = messages(run.manifest.scenario, run.table("profiles"), rows)
    expected = load_model(planted(linear)).sweep(prompts, steers).margin
    np.testing.assert_allclose(rows[["baseline", "plus", "minus"]].T, expected, atol=0.15)
    assert np.abs(expected[1] - expected[0]).min() > 4


def test_the_paper_preset_predicts_no_cell_of_its_maps(audited):
    found = audited("latent", preset="paper", profiles=60).steering
    assert {(cell.tokens, cell.predicted) for cell in found.map} == {
        ("last", False),
        ("all", False),
    }
