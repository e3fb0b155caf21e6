"""Numbered names, such as `(rare group 1)`, that stand in for values which few people share."""

from collections.abc import Iterable
from dataclasses import dataclass, field


@dataclass
class Aliases:
    """Aliases numbers the rare values, and remembers the number that each was given.

    So on a page that compares several runs, a value has the same alias in all of them.

    Attributes:
        given: The aliases so far, by noun and then by value.

    Example:
        >>> aliases = Aliases()
        >>> aliases.of(["Sami", "Manx"], "group")
        {'Sami': '(rare group 1)', 'Manx': '(rare group 2)'}
        >>> aliases.of(["Manx"], "group")
        {'Manx': '(rare group 2)'}
    """

    given: dict[str, dict[str, str]] = field(default_factory=dict)

    def of(self, values: Iterable[str], noun: str) -> dict[str, str]:
        """Return each value's alias. `noun` says what the values are, such as "group"."""
        known = self.given.setdefault(noun, {})
        aliases = {}
        for value in values:
            aliases[value] = known.setdefault(value, f"(rare {noun} {len(known) + 1})")
        return aliases
