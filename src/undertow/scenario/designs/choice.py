"""Chooses the design that a scenario calls for."""

from undertow.scenario.designs.crossed import CrossedAttributes
from undertow.scenario.designs.design import Design
from undertow.scenario.designs.rotating import RotatingCues
from undertow.scenario.spec import Scenario


def design_of(scenario: Scenario) -> Design:
    """Return crossed attributes for a scenario with `attributes`, and otherwise rotating cues."""
    return CrossedAttributes(scenario) if scenario.attributes else RotatingCues(scenario)
