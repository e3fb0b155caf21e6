"""The stages' declarations agree with each other, and loading them costs no torch."""

import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from undertow.stages import STAGES, behaviour, representation
from undertow.stages.earlier import Earlier

FORMATS = Path(__file__).parents[1] / "formats"


def test_each_stage_comes_after_those_that_it_needs():
    names = [stage.name for stage in STAGES]
    for position, stage in enumerate(STAGES):
        assert set(stage.needs) <= set(names[:position])


def test_a_stage_either_judges_or_describes():
    with pytest.raises(TypeError, match="either a verdict or a summary"):
        replace(behaviour.STAGE, summary=representation.STAGE.summary)
    with pytest.raises(TypeError, match="either a verdict or a summary"):
        replace(behaviour.STAGE, verdict=None)


def test_findings_that_no_earlier_stage_gave_are_refused():
    with pytest.raises(LookupError, match="float"):
        Earlier({"counting": 3}).of(float)


def test_the_help_loads_no_pandas_and_a_finished_run_no_torch():
    script = f"""
import sys
import undertow.commands.cli
assert "pandas" not in sys.modules
from undertow import open_run
from undertow.documents.full_report import document_of
document_of(open_run({str(FORMATS / "2" / "audit")!r}), show_applicants=False)
assert "torch" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)
