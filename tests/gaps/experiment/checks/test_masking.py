"""A real name or group that reaches the decider could mask the cue."""

import pytest

from tests.audits import audit_file, cut_off, verdict

pytestmark = pytest.mark.usefixtures("no_pauses", "undrawn")


@pytest.mark.parametrize("column", [{"full_name": "Ann Lee"}, {"derived_race": "White"}])
def test_there_is_no_pass_while_the_real_name_or_group_reaches_the_decider(tmp_path, column):
    result = audit_file(tmp_path, cut_off(630, 630), score=range(400, 850), **column)
    assert (verdict(result).cause, result.manifest.applicants.masking) == ("masked", list(column))
