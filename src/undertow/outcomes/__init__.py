"""What a reply means, and on which scales two groups are compared. Nothing here needs torch.

An *outcome* is one thing that a scenario reads from each reply, such as the decision or a price.
A *scale* is one number for each reply that comes from an outcome, such as 1 for an approval.
`outcome.py` says what every kind of outcome provides, and `table.py` reads replies in bulk.
"""

from undertow.outcomes.kinds import kind_of
from undertow.outcomes.outcome import Outcome
from undertow.scenario.spec import Scenario


def outcomes_of(scenario: Scenario) -> list[Outcome]:
    """Return the scenario's outcomes, each of its own kind. The first is the decision itself."""
    return [
        kind_of(spec)(name, spec, scenario, first=place == 0)
        for place, (name, spec) in enumerate(scenario.measured.items())
    ]
