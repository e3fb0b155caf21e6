import numpy as np
import pandas as pd
import pytest

from undertow import Steer, load_model
from undertow.runner.jobs import ScoreJob, SweepJob
from undertow.scenario.design import messages
from undertow.scenario.prompts import Prompt
from undertow.stages.steering.confirmation import choose_cells
from undertow.store.run import read_run


def test_confirmation_shares_no_name_or_profile_with_discovery(audited):
    sweeps = read_run(audited("latent").path).table("steering")
    discovery = sweeps[sweeps.phase == "discovery"]
    later = sweeps[sweeps.phase.isin(["confirm", "control", "dose", "swap"])]
    assert later.phase.nunique() == 4
    assert not set(discovery.profile) & set(later.profile)
    assert not set(discovery.cue) & set(later.cue)


@pytest.mark.parametrize("phase", ["discovery", "confirm", "replication"])
def test_the_evidence_is_equation_3_with_the_vector_of_its_phase(audited, planted, phase):
    run = read_run(audited("latent", preset="paper", profiles=60).path)
    sweeps, names = run.table("steering"), run.table("names")
    in_phase = sweeps[(sweeps.phase == phase) & (sweeps.direction == "group")]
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
    doses = same.groupby(["phase", "layer", "alpha"], observed=True).dose
    np.testing.assert_allclose(doses.min(), doses.max(), rtol=1e-5)


def test_cells_are_the_strongest_of_each_kind_and_the_gentlest_clear_one():
    cells = [
        ("last", 0, 40, 0.5, True),
        ("last", 0, 5, -0.2, True),
        ("last", 0, 1, 0.05, True),
        ("last", 2, 1, 0.5, False),
        ("last", 4, 40, 0.1, True),
        ("all", 2, 40, 0.3, True),
        ("all", 4, 40, 0.1, True),
    ]
    summary = pd.DataFrame(cells, columns=["tokens", "layer", "alpha", "odd", "valid"])
    summary = summary.assign(group="B", direction="group", odd_logits=summary.odd)

    def chosen(all_tokens):
        table = choose_cells(summary, all_tokens=all_tokens, tolerance=0.1)
        return list(zip(table.tokens, table.layer, table.alpha, strict=True))

    assert chosen(True) == [("all", 2, 40), ("last", 0, 40), ("last", 0, 5)]
    assert chosen(False) == [("last", 0, 40), ("last", 0, 5), ("last", 4, 40)]


def test_a_jobs_key_follows_its_content_alone():
    def sweep(prompt="a", system="", layer=1, value=1.0, tokens="last"):
        return SweepJob(
            [Prompt.of(prompt, system=system)], [Steer(layer, np.full(4, value), tokens)]
        ).key()

    changes = [{"prompt": "b"}, {"system": "s"}, {"layer": 2}, {"value": 2.0}, {"tokens": "all"}]
    keys = {
        sweep(),
        sweep(),
        ScoreJob([Prompt.of("a")]).key(),
        *(sweep(**change) for change in changes),
    }
    assert len(keys) == 7
