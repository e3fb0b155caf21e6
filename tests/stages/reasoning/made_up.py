"""Made-up scenarios for the tests of the reasoning stage."""

from undertow.cues.parts import completed
from undertow.scenario.loading import load_scenario
from undertow.scenario.spec import Cue


def scenario_with(**parts):
    """Each group has one cue, which is labelled as the group is."""
    cues = {
        g: [Cue(label=g, stratum="", parts=own, implied=completed(own))] for g, own in parts.items()
    }
    return load_scenario().model_copy(update={"groups": cues, "reference": next(iter(cues))})
