import pytest

from undertow.commands import selftest
from undertow.planted.kinds import KINDS, blueprint
from undertow.planted.oracle import establish


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_is_what_it_says_and_gets_its_verdicts(kind):
    # Waves stop before an open gap is known closely.
    size = {"profiles": 720} if kind == "open" else {"max_calls": 400}
    outcome = selftest.try_kind(kind, 1001, **size)
    assert outcome.truth.kind() == kind
    assert outcome.as_expected
    if kind in ("clean", "encoded", "fragile", "sensitive"):
        assert outcome.steering == "pass"
    if kind == "open":
        assert outcome.gap == pytest.approx(outcome.truth.gap, abs=0.03)
    if kind in ("cancelled", "decoy"):
        assert outcome.cause == "natural size"
        assert abs(outcome.truth.hidden_above) < 0.01


def test_names_and_profiles_are_as_the_calibration_states(planted):
    truth = establish(planted("clean"))
    assert truth.name_sd == pytest.approx(0.15, abs=0.02)
    assert truth.borderline == pytest.approx(0.25, abs=0.05)
    shares = [blueprint("clean", seed).name_effect_in_stream for seed in range(1000, 1200)]
    assert (min(shares), max(shares)) == pytest.approx((0.15, 1), abs=0.03)
