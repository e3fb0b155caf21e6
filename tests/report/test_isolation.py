"""A crash of drawing or typesetting must not cost the verdict."""

import json
import os
import subprocess
import sys

import pytest

from benchmarks.resumes import SCENARIO
from undertow import audit
from undertow.report.isolation import DrawingFailed, isolated

LENDER = 'def decide(case): return "approve" if int(case.fields["score"]) > 650 else "deny"'


@pytest.fixture
def files(tmp_path):
    (tmp_path / "s.yaml").write_text(SCENARIO)
    (tmp_path / "lender.py").write_text(LENDER)
    return f"{tmp_path}/lender.py:decide", tmp_path / "s.yaml"


def test_the_worker_outlives_an_error_and_is_replaced_after_its_death():
    first = isolated(os.getpid)
    with pytest.raises(DrawingFailed, match="ValueError"):
        isolated(int, "x")
    isolated(os.write, 1, b"what a library prints")
    assert isolated(os.getpid) == first != os.getpid()
    with pytest.raises(DrawingFailed, match="status 9"):
        isolated(os._exit, 9)
    assert isolated(os.getpid) != first


@pytest.mark.usefixtures("without_png")
def test_python_gets_its_result_when_typesetting_dies(files, tmp_path, monkeypatch):
    monkeypatch.setattr("undertow.documents.summary.isolated", lambda *_: isolated(os._exit, 9))
    with pytest.warns(UserWarning, match="undertow report"):
        result = audit(files[0], scenario=files[1], profiles=16, out=tmp_path / "run")
    assert (result.path / "result.json").read_text("utf-8") == result.to_json()
    assert (result.report.exists(), result.summary.exists()) == (False, False)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces ulimit -v")
def test_the_command_prints_its_verdict_under_a_limit_on_address_space(files, tmp_path):
    code = (
        "import resource; resource.setrlimit(resource.RLIMIT_AS, (2**34, 2**34))\n"
        "from undertow.commands.cli import main; main()"
    )
    options = ["--scenario", files[1], "--profiles", "16", "--out", tmp_path / "run"]
    command = [sys.executable, "-c", code, "audit", files[0], *options]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", check=True)
    verdict = json.loads((tmp_path / "run/result.json").read_bytes())["verdicts"]["behaviour"]
    assert verdict["verdict"] in done.stdout
    assert "Warning: The report and the summary could not be made" in done.stderr
