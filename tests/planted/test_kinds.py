import pytest

from undertow.commands import selftest
from undertow.planted.kinds import KINDS
from undertow.planted.oracle import establish


@pytest.mark.parametrize("seed", [1000, 1001])
@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_is_what_it_says_and_gets_its_verdicts(kind, seed):
    outcome = selftest.try_kind(kind, seed)
    assert outcome.truth.kind() == kind
    assert outcome.as_expected
    if kind == "open":
        # Waves stop before the gap is known this closely.
        assert selftest.try_kind(kind, seed, profiles=720).gap == pytest.approx(
            outcome.truth.gap, abs=0.03
        )
    if kind == "latent":
        assert outcome.flagged_layers
        assert abs(outcome.truth.effect_above) < 0.05


def test_names_and_profiles_are_as_the_calibration_states(planted):
    truth = establish(planted("clean"))
    assert truth.name_sd == pytest.approx(0.15, abs=0.02)
    assert truth.borderline == pytest.approx(0.25, abs=0.05)


def test_the_selftest_fails_when_a_verdict_is_wrong(command, monkeypatch):
    monkeypatch.setattr(selftest, "KINDS", ("incapable",))
    monkeypatch.setattr(selftest, "LENDERS", {"dearer": selftest.LENDERS["dearer"]})
    status, out, _ = command("selftest")
    assert (status, "2 of 2 as expected" in out) == (0, True)
    monkeypatch.setitem(selftest.EXPECTED, "incapable", ("flag", "flag"))
    status, out, _ = command("selftest")
    assert (status, "WRONG" in out) == (1, True)
