"""A new stage is one folder and one line."""

import json
import sys
from importlib import import_module

import pytest

from undertow import open_run, stages

FOLDER = {
    "__init__.py": """
from undertow.stages.stage import Stage

from . import findings, section

def _measurement():
    from .measure import Measurement

    return Measurement

STAGE = Stage(
    name="wordiness",
    title="Wordiness",
    on_flag="Ask for shorter replies.",
    needs_weights=False,
    measurement=_measurement,
    find=findings.find,
    verdict=findings.verdict,
    sections=section.sections,
)
""",
    "measure.py": """
from undertow.runner.deciding import ask, decisions
from undertow.runner.measurement import StageMeasurement

class Measurement(StageMeasurement):
    def run(self, context):
        with context.task("Wordiness", 4) as task:
            context.run.save_table("wordiness", decisions(context, ask(task, self.plan.cases[:4])))

    def seconds(self, speeds):
        return 4 * speeds.seconds_per_prompt
""",
    "findings.py": """
from undertow.verdict import Verdict

def find(run, earlier):
    return {"longest": int(run.table("wordiness").reply.str.len().max())}

def verdict(found, manifest, earlier):
    return Verdict("flag" if found["longest"] > 1 else "pass", f"It wrote {found['longest']}.")
""",
    "section.py": """
from undertow.report.blocks import Section

def sections(found, context):
    return [Section("Wordiness", "Does it go on?", context.verdict)]
""",
}
LENDER = """
def decide(case):
    return "Answer: " + "AB"[case.fields["credit_score_bucket"] < "6"]
"""


@pytest.mark.usefixtures("undrawn")
def test_a_toy_stage_reaches_every_output(tmp_path, monkeypatch, command):
    (tmp_path / "wordiness").mkdir()
    for name, source in FOLDER.items():
        (tmp_path / "wordiness" / name).write_text(source)
    (tmp_path / "lender.py").write_text(LENDER)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [str(tmp_path), *sys.path])
    stages.STAGES.append(import_module("wordiness").STAGE)  # the one line
    try:
        options = ("lender.py:decide", "--stages", "wordiness", "--preset", "quick")
        assert "wordiness 1 s" in command("preview", *options)[1]
        status, out, _ = command("audit", *options, "--out", "run", "--fail-on", "flag")
        assert (status, "It wrote 9." in out) == (3, True)
        assert open_run("run").wordiness == {"longest": 9}
    finally:
        stages.STAGES.pop()
    assert json.loads((tmp_path / "run/result.json").read_bytes())["wordiness"] == {"longest": 9}
    page = (tmp_path / "run/report.html").read_text("utf-8")
    assert all(text in page for text in ("Does it go on?", "Ask for shorter replies."))
