"""The figures at larger doses, on planted models whose effects are known."""

import pytest

from undertow.planted.kinds import Blueprint

SHIFT = 0.25
LINEAR = Blueprint(2, encodes_group=True, cancelled_shift=SHIFT)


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
    found = audited(Blueprint(3, encodes_group=True, threshold=4, group_gain=-1, one_sided=True))
    assert found.verdicts["steering"].verdict == "flag"
    assert any(cell.asymmetric for cell in found.steering.confirmed)
