"""What a reply means, and on which scales two groups are compared. Nothing here needs torch."""

from undertow.outcomes.numeric import Numeric
from undertow.outcomes.ordered import Ordered
from undertow.outcomes.outcome import Outcome
from undertow.scenario.spec import Scenario


def outcomes_of(scenario: Scenario) -> list[Outcome]:
    """The scenario's outcomes. The first is the decision itself."""
    return [
        (Ordered if spec.order else Numeric)(name, spec, scenario, first=place == 0)
        for place, (name, spec) in enumerate(scenario.measured.items())
    ]
