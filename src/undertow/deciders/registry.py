"""Lists the kinds of decider, and opens the one that an audit's options name.

A *decider* is the system under audit: a Python function, a server's model or local weights.
"""

from collections.abc import Iterator
from contextlib import closing, contextmanager

from undertow.deciders.decider import Decider
from undertow.deciders.endpoint import Endpoint
from undertow.deciders.function import FunctionDecider
from undertow.deciders.weights import WeightsDecider
from undertow.options import AuditOptions
from undertow.scenario.plan import Plan

# The first that the options name is used. Weights come last, as they take any model's name.
DECIDERS: list[type[Decider]] = [
    FunctionDecider,
    Endpoint,
    WeightsDecider,
]


@contextmanager
def open_decider(options: AuditOptions, plan: Plan) -> Iterator[Decider]:
    """Open the decider, and close it afterwards. What cannot work is refused before it is used."""
    kind = next(kind for kind in DECIDERS if kind.is_named_by(options))
    with closing(kind.open(options, plan)) as decider:
        yield decider
