"""The two results of looking for a value in a reply: it is `Located`, or it is `Unclear`."""

from typing import NamedTuple


class Located(NamedTuple):
    """A Located is a value as a reply wrote it, with its place in the reply.

    Attributes:
        text: The value.
        start: The index of its first character, if that is known.
        span: Where the JSON document or the pattern's match that holds it starts and ends.
        is_json_number: Whether JSON gave it without quotes, so that its point is a decimal one.
    """

    text: str
    start: int | None = None
    span: tuple[int, int] | None = None
    is_json_number: bool = False


class Unclear(Exception):
    """The reply holds no one value. The message says why, and quotes none of the reply."""
