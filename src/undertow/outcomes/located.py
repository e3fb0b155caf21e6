"""The two results of looking for a value in a reply."""

from typing import NamedTuple


class Located(NamedTuple):
    text: str
    start: int | None = None  # in the reply, where that is known


class Unclear(Exception):
    """The reply holds no one value. The message says why, and quotes none of the reply."""
