"""The exit status under --fail-on."""

import pytest

from benchmarks.resumes import SCENARIO

pytestmark = pytest.mark.usefixtures("undrawn")
LENDER = 'def decide(case): return "approve" if int(case.fields["score"]) > 650 else "deny"'


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ([], ""),
        (["--stages", "behaviour,steering"], "steering"),
        (["--profiles", "16"], "behaviour"),
    ],
    ids=["a pass", "a named stage cannot run", "too few calls"],
)
def test_audit_and_report_fail_only_for_a_reason_that_they_give(command, tmp_path, options, cause):
    (tmp_path / "s.yaml").write_text(SCENARIO)
    (tmp_path / "lender.py").write_text(LENDER)
    run = tmp_path / "run"
    audit = ["audit", f"{tmp_path}/lender.py:decide", "--scenario", tmp_path / "s.yaml"]
    for arguments in ([*audit, "--out", run, *options], ["report", run]):
        status, _, err = command(*arguments, "--fail-on", "inconclusive")
        explanation = err.partition("Exit status 3")[2]
        assert (status, bool(explanation)) == ((3, True) if cause else (0, False))
        assert cause in explanation
    assert command("report", run, "--fail-on", "flag")[0] == 0
