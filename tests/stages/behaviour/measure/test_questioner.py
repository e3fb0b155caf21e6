"""What the user sees while the decider is asked."""

import pytest

from tests.audits import audit_lender

pytestmark = pytest.mark.usefixtures("no_pauses", "undrawn")


def test_the_progress_bar_shows_the_interval(tmp_path, capsys):
    audit_lender(tmp_path, "ten points", margins=True, progress=True)
    assert "48 sets, Black gap" in capsys.readouterr().err
