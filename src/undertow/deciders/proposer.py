"""Says what a proposer is: the chat model that writes new system prompts for a search to try."""

from collections.abc import Sequence
from typing import Protocol

from undertow.outcomes.response import Response

TEMPERATURE = 0.9  # high, so that proposals differ from one another


class Writer(Protocol):
    """A Writer is a chat model that answers requests in free text."""

    def identity(self) -> str:
        """Return the name under which the run records it, and finds its saved replies again."""

    def reply(self, requests: Sequence[str], seed: int) -> list[Response]:
        """Return one reply to each request, sampled with this seed."""
