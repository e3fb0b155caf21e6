"""How a stage reads the findings of the stages that ran before it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TypeVar

_Wanted = TypeVar("_Wanted")


@dataclass(frozen=True)
class Earlier:
    """Earlier holds the findings of the stages that have finished, and hands them out by class.

    Attributes:
        by_stage: Each stage's findings, by the stage's name.

    Example:
        >>> Earlier({"counting": 3, "naming": "Ada"}).of(str)
        'Ada'
    """

    by_stage: Mapping[str, object] = field(default_factory=dict)

    def of(self, findings_class: type[_Wanted]) -> _Wanted:
        """Return the findings of that class, as in `earlier.of(Behaviour)`.

        They are there for every stage that the asking stage lists in its `needs`.
        """
        for findings in self.by_stage.values():
            if isinstance(findings, findings_class):
                return findings
        raise LookupError(f"No earlier stage found a {findings_class.__name__}.")
