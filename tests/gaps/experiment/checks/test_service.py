"""Failed calls are reported without the applicants' details."""

import pytest

from tests.audits import audit_file, cut_off

pytestmark = pytest.mark.usefixtures("no_pauses", "undrawn")


def test_an_error_that_quotes_an_applicant_stays_out_of_the_findings(tmp_path):
    def decide(case):
        return cut_off(630, 630)(case) + "" * int(case.fields["years"])

    result = audit_file(tmp_path, decide, score=range(400, 850), years=["secret", *"1" * 449])
    assert "ValueError at test_service.py" in result.behaviour.service.error
    assert "secret" not in result.to_json()
