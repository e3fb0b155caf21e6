"""The codes of HMDA's public register."""

import pytest

from tests.records.samples import notes, table

pytestmark = pytest.mark.usefixtures("undrawn")


def test_hmdas_codes_are_understood(run):
    actions = {"1": 50, "2": 10, "3": 30, "7": 10, "4": 20, "5": 5, "6": 40}
    rows = table(**{"25-34": actions, "65-74": actions, "8888": {"1": 9}})
    rows.columns = ["applicant_age", "action_taken"]
    result = run(rows, group="applicant_age", outcome="action_taken", favourable="1,2,8")
    found = {
        k: (g.favourable, g.n, g.set_aside, g.undecided) for k, g in result.behaviour.groups.items()
    }
    assert found == {"25-34": (60, 100, 25, 0), "65-74": (60, 100, 25, 0), "unknown": (9, 9, 0, 0)}
    assert all(part in notes(result) for part in ("withdrawn by", "Purchased", "'8888'"))
