"""What the stage does with no SAE, or with a wrong one."""

import pytest

from undertow import InputError, audit
from undertow.planted.kinds import Blueprint

pytestmark = pytest.mark.usefixtures("without_png")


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
