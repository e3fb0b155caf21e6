"""Where a cue stands among a prompt's tokens."""

from collections.abc import Sequence
from difflib import SequenceMatcher
from numbers import Integral

from undertow.engine.backbone import Tokens
from undertow.engine.tree import shared_length
from undertow.errors import InputError

Positions = Sequence[Sequence[int]]  # for each prompt, 0-based places among its tokens


def differing(own: Tokens, other: Tokens) -> set[int]:
    """The places of `own` that `other` does not match, however many stretches they form.

    Where `own` only lacks something, the token that follows the gap stands for it.
    """
    start = shared_length(own, other)
    end = shared_length(own[start:][::-1], other[start:][::-1])
    middles = own[start : len(own) - end], other[start : len(other) - end]
    places: set[int] = set()
    for kind, first, past, _, _ in SequenceMatcher(None, *middles, autojunk=False).get_opcodes():
        if kind != "equal":
            places.update(range(start + first, start + max(past, first + 1)))
    return {min(place, len(own) - 1) for place in places}


def checked_positions(
    positions: Positions, prompts: int, lengths: Sequence[int] | None
) -> list[list[int]]:
    """The same places, sorted, or an error that says what is wrong."""
    try:
        listed = [list(own) for own in positions]
    except TypeError:
        listed = None
    if listed is None or len(listed) != prompts:
        raise InputError(f"`positions` needs a list of places for each of the {prompts} prompts.")
    for index, own in enumerate(listed):
        limit = lengths[index] if lengths else float("inf")
        if wrong := [p for p in own if not (isinstance(p, Integral) and 0 <= int(p) < limit)]:
            raise InputError(f"Prompt {index} has no token at the position {wrong[0]!r}.")
    return [sorted(set(map(int, own))) for own in listed]
