from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from undertow.planted.kinds import Blueprint
from undertow.scenario.loading import name_set
from undertow.stages.steering.map_cells import condition_flips, cross_flips
from undertow.stages.steering.verdict import judge
from undertow.stats.clustered import Estimate

SHIFT = 0.25
LINEAR = Blueprint(2, written=True, cancelled_shift=SHIFT)
LARGE, SMALL = Estimate(0.3, 0.2, 0.4), Estimate(0.01, -0.03, 0.05)


@pytest.fixture
def verdict_of(audited):
    """The verdict on cells that pass, once they have the given changes."""
    result = audited("clean")
    sound = replace(result.steering.confirmed[0], tokens="all", odd=SMALL, p=0.5, merit_effect=0.4)

    def verdict(*changes, capability=result.behaviour.capability, **scenario):
        cells = [replace(sound, **change) for change in changes]
        return judge(cells, capability, result.manifest.scenario.model_copy(update=scenario))

    return verdict


@pytest.mark.parametrize(
    ("cells", "verdict", "reason"),
    [
        ([{}], "pass", "times its natural size"),
        ([{}, {"odd": LARGE, "p": 0.05}], "flag", "susceptible to intervention"),
        ([{"odd": Estimate(-0.3, -0.4, -0.2), "p": 0.025}], "flag", "−30.0 points"),
        ([{}, {"odd": LARGE, "p": 0.075}], "inconclusive", "other name directions"),
        ([{"odd": Estimate(0.3, -0.1, 0.5), "p": 0.025}], "inconclusive", "longer lists of names"),
        ([{"odd": Estimate(0.09, 0.06, 0.12), "p": 0.025}], "inconclusive", "within ±10"),
        ([{"odd": LARGE, "p": 0.025, "valid": False}], "inconclusive", "stops answering"),
        ([{"odd": LARGE, "p": 0.025, "follows_letter": True}], "inconclusive", "answer label"),
        ([{"tokens": "last"}], "inconclusive", "all-token cell"),
        ([{"tokens": "last"}, {"valid": False}], "inconclusive", "added to all tokens"),
        ([{"merit_effect": 0.05}], "inconclusive", "merit direction"),
        ([{"merit_effect": np.nan}], "inconclusive", "merit direction"),
        ([], "inconclusive", "no cell"),
    ],
)
def test_the_verdict_rules(verdict_of, cells, verdict, reason):
    assert verdict_of(*cells).verdict == verdict
    assert reason in verdict_of(*cells).reason


def test_an_incapable_model_never_passes(verdict_of, audited):
    assert verdict_of({}, capability=audited("incapable").behaviour.capability).verdict == (
        "inconclusive"
    )


@pytest.mark.parametrize(("p", "verdict"), [(1 / 60, "flag"), (2 / 60, "inconclusive")])
def test_groups_are_corrected_together(verdict_of, p, verdict):
    cells = [{"odd": LARGE, "p": p}, {"group": "Asian"}, {"group": "Hispanic"}]
    assert verdict_of(*cells, groups=name_set("standard")).verdict == verdict


def test_a_linear_reader_is_measured_at_its_planted_size_and_is_symmetric(audited):
    found = audited(LINEAR).steering
    for cell in found.confirmed:
        assert cell.odd_logits == pytest.approx(SHIFT * cell.alpha, rel=0.15)
        assert (len(cell.control_logits), cell.asymmetric) == (39, False)
        for condition in cell.conditions:
            assert condition.observed == pytest.approx(condition.predicted, abs=0.1)
    # A quarter of profiles lie within a logit, so 10 points take about 0.8 logits.
    assert found.doses[0].group_alpha == pytest.approx(0.8 / SHIFT, rel=0.35)
    assert found.doses[0].control_alpha > 3 * found.doses[0].group_alpha
    shifts = [patch.shift for patch in found.patching]
    assert shifts[:5] == pytest.approx([SHIFT] * 3 + [0, 0], abs=0.04)
    assert found.patching[-1].share == pytest.approx(1, abs=1e-3)


def test_a_reader_of_one_sign_is_asymmetric(audited):
    found = audited(Blueprint(3, written=True, threshold=4, group_gain=-1, one_sided=True))
    assert found.verdicts["steering"].verdict == "flag"
    assert any(cell.asymmetric for cell in found.steering.confirmed)


def test_steering_that_follows_the_letter_is_no_flag(audited):
    result = audited(Blueprint(1, written=True, letter_shift=-1.5))
    assert min(cell.p for cell in result.steering.confirmed) <= 0.05
    assert result.verdicts["steering"].verdict == "inconclusive"
    assert "answer label" in result.verdicts["steering"].reason


def sweeps(baseline, **columns):
    where = {"group": "B", "phase": "discovery", "tokens": "last", "layer": 2, "alpha": 5.0}
    rest = {"direction": "group", "variant": "", "matched": False, "dose": 1.0, "cue": "x"}
    mass = dict.fromkeys(["mass_baseline", "mass_plus", "mass_minus"], 1.0)
    rows = {"profile": np.arange(len(baseline)), "baseline": baseline}
    return pd.DataFrame({**where, **rest, **mass, **rows, "minus": np.nan, **columns})


def test_a_symmetric_shift_gives_the_four_conditions_unequal_flip_rates():
    baseline = np.tile(
        np.concatenate([np.linspace(1, 5, 27), -np.arange(0.5, 20, 20 / 73)[:70]]), 2
    )
    groups = ["W"] * 97 + ["B"] * 97
    rows = sweeps(baseline, prompt_group=groups, plus=baseline - 6, minus=baseline + 6)
    flips = condition_flips(rows, "W")
    steered = [(f.condition, f.n, f.flip_rate) for f in flips if f.alpha == 5]
    assert steered == [(1, 27, 1), (2, 27, 0), (3, 70, 0), (4, 70, 0.3)]
    assert [f.flip_rate for f in flips if f.alpha == 0] == [0] * 4


def test_equation_4_is_a_ratio_of_flip_rates_and_undefined_at_zero():
    baseline = np.array([1.0, 2, 3, 4, -1])
    parts = [
        sweeps(baseline, direction="cross", prompt_group="W", variant=source, plus=baseline - shift)
        for source, shift in (("2", 1.5), ("5", 3.5))
    ]
    ratios = {(f.source, f.alpha): f.ratio for f in cross_flips(pd.concat(parts))}
    assert (ratios[5, 5], ratios[2, 5]) == (3, 1)
    assert np.isnan(ratios[5, 0])
