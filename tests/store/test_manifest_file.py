"""The digest, which a reader of a summary uses to check the run behind it."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
from pypdfium2 import PdfDocument

from undertow import analyze, open_run
from undertow.store.run import read_run

FORMATS = Path(__file__).parents[1] / "formats"


@pytest.fixture
def analysis(tmp_path):
    rows = pd.DataFrame({"group": ["a", "b"] * 30, "hired": ["yes", "yes", "no"] * 20})
    rows.to_csv(tmp_path / "hires.csv", index=False)
    options = {"group": "group", "outcome": "hired", "favourable": "yes", "html": False}
    return analyze(tmp_path / "hires.csv", out=tmp_path / "run", **options)


@pytest.mark.usefixtures("without_png")
def test_the_terminal_the_report_and_the_summary_show_one_digest(analysis, command):
    digest = analysis.manifest.digest
    assert json.loads((analysis.path / "manifest.json").read_bytes())["seal"] == digest
    _, out, _ = command("report", analysis.path)
    summary = PdfDocument(analysis.summary.read_bytes())[0].get_textpage().get_text_range()
    assert (f"Run {digest[:16]}" in out, digest[:16] in summary) == (True, True)
    assert digest in analysis.report.read_text("utf-8")


def test_other_evidence_or_another_setting_gives_another_digest(analysis):
    run, digests = read_run(analysis.path), [analysis.manifest.digest]
    rows = run.table("decisions")
    run.discard_evidence("decisions")
    run.save_table("decisions", rows[1:])
    digests.append(open_run(run.path).manifest.digest)
    run.update_manifest(tolerances=run.manifest.tolerances.model_copy(update={"gap": 0.2}))
    digests.append(open_run(run.path).manifest.digest)
    assert len(set(digests)) == 3


def test_a_summary_does_not_outlast_the_digest_that_it_shows(analysis):
    analysis.summary.write_bytes(b"signed")
    run = read_run(analysis.path)
    run.update_manifest(stages=run.manifest.stages)
    assert analysis.summary.exists()
    run.skip_stage("steering", "No reason.")
    assert not analysis.summary.exists()


def test_the_digest_of_format_1_covers_its_evidence_too(tmp_path):
    file = shutil.copytree(FORMATS / "1/endpoint", tmp_path / "run") / "manifest.json"
    before, manifest = read_run(file.parent).manifest.digest, json.loads(file.read_bytes())
    manifest["evidence"]["names.parquet"] = manifest["evidence"]["checks.parquet"]
    shutil.copy(file.parent / "evidence/checks.parquet", file.parent / "evidence/names.parquet")
    file.write_text(json.dumps(manifest))
    assert read_run(file.parent).manifest.digest != before
