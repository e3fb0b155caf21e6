"""The stages' declarations agree with each other."""

from dataclasses import replace

import pytest

from undertow.stages import STAGES, behaviour, representation
from undertow.stages.earlier import Earlier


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
