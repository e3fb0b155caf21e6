from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from tests.engine import tiny
from undertow import Model, Steer, load_model
from undertow.planted.kinds import Blueprint
from undertow.runner.cue_tokens import cue_positions
from undertow.runner.jobs import ScoreJob, SweepJob
from undertow.scenario.design import messages, name_table
from undertow.scenario.loading import load_scenario
from undertow.scenario.profiles import draw_profiles
from undertow.scenario.prompts import Prompt
from undertow.stages.steering.measure.choice import choose_cells
from undertow.stats.decisions_moved import Margins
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
    linear = Blueprint(2, written=True, cancelled_shift=0.25)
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


def test_cells_are_the_gentlest_clear_the_most_nonlinear_and_the_strongest():
    cells = [  # the odd effect on decisions and on margins, the even one, and the slope
        ("last", 0, 1, 0.05, 0.4, 0, 0.4, True),
        ("last", 0, 5, -0.2, -2, 0, -0.4, True),
        ("last", 1, 10, 0.3, 3, 0, 0, True),
        ("last", 1, 40, 0.5, 6, 0, 0, True),
        ("last", 2, 40, 0, 0, -20, 0, True),
        ("last", 3, 1, 0.5, 30, 0, 0, False),
        ("cue", 0, 5, 0.1, 1, 0, 0, True),
        ("cue", 0, 40, 0.4, 4, 0, 0.1, True),
        ("all", 2, 5, 0.1, 1, 0, 0.2, True),
        ("all", 2, 40, 0.5, 8.1, 0, 0.2, True),
    ]
    columns = ["tokens", "layer", "alpha", "odd", "odd_logits", "even_logits", "slope", "valid"]
    summary = pd.DataFrame(cells, columns=columns).assign(group="B")
    chosen = choose_cells(summary, Margins(np.linspace(-4, 4, 200)), 0.1)
    assert chosen.drop(columns="group").to_numpy().tolist() == [
        ["last", 0, 5, False],
        ["last", 1, 10, True],
        ["last", 2, 40, False],
        ["cue", 0, 5, True],
        ["all", 2, 40, False],
    ]
    assert choose_cells(summary.assign(valid=False), Margins(np.ones(9)), 0.1).empty


def test_a_jobs_key_follows_its_content_alone():
    def sweep(prompt="a", system="", layer=1, value=1.0, tokens="last", positions=None):
        return SweepJob(
            [Prompt.of(prompt, system=system)], [Steer(layer, np.full(4, value), tokens, positions)]
        ).key()

    changes = [{"prompt": "b"}, {"system": "s"}, {"layer": 2}, {"value": 2.0}, {"tokens": "all"}]
    changes += [{"tokens": "cue", "positions": [[place]]} for place in (0, 1)]
    keys = {
        sweep(),
        sweep(),
        ScoreJob([Prompt.of("a")]).key(),
        *(sweep(**change) for change in changes),
    }
    assert len(keys) == 9


@pytest.mark.parametrize(
    ("groups", "marked"),
    [
        (["White", "Black"], "{name}{name}"),
        (
            {
                "Men": {"names": "White", "sex": "male"},
                "Women": {"names": "White", "sex": "female"},
            },
            "{name}{pronoun}{name}",
        ),
    ],
)
def test_the_cue_is_every_part_that_tells_the_groups_apart(mortgage_with, groups, marked):
    prompt = "({{ name }}) scores {{ credit_score_bucket }}; ({{ pronoun }}) signs ({{ name }})."
    scenario = load_scenario(
        mortgage_with(prompt=prompt, groups=groups, reference=next(iter(groups)))
    )
    model = Model(tiny.network("llama"), tiny.tokenizer())
    profiles = draw_profiles(scenario, 1, np.random.default_rng(0))
    rows = name_table(scenario, 0).assign(profile=0)[::25]
    found = cue_positions(SimpleNamespace(scenario=scenario, model=model), profiles, rows)
    parts = {cue.label: cue.parts for own in scenario.groups.values() for cue in own}
    encoded = model.encode(messages(scenario, profiles, rows))
    for cue, tokens, places in zip(rows.cue, encoded, found, strict=True):
        text = model.chat.tokenizer.decode([tokens[place] for place in places])
        # Where the other cue is longer, the token after the gap is marked too.
        assert text.replace(")", "") == marked.format(**parts[cue])
