"""An audit and an analysis answer the same interface."""

from pathlib import Path

import pytest

from undertow import open_run
from undertow.stages import STAGES

FORMAT_2 = Path(__file__).parents[1] / "formats" / "2"


@pytest.mark.parametrize("run", ["audit", "reasoning", "analysis"])
def test_each_stages_property_gives_its_own_findings_or_none(run):
    result = open_run(FORMAT_2 / run)
    for stage in STAGES:
        findings = getattr(result, stage.name)
        assert findings is result.findings.get(stage.name)
        assert (findings is not None) == (stage.name in result.manifest.stages)
    with pytest.raises(AttributeError, match="behavior"):
        _ = result.behavior


def test_a_scenario_with_groups_is_one_part_with_no_name():
    result = open_run(FORMAT_2 / "reasoning")
    [part] = result.parts
    assert (part.attribute, part.verdicts) == ("", result.verdicts)
    assert (result.by_attribute, result.attributes) == ({}, {})
