"""The kinds of cue. A new kind is a file in this folder, and a line in `KINDS`.

A cue is what signals a group in one prompt. A group's cues are either a *sample*, which stands for
many others as 48 names do, or *fixed* phrases, which stand for themselves as "Race: Black" does.
A cue is given as the text of each of its *parts*, such as `{"name": "Ann Lee", "sex": "female"}`.
"""

from collections.abc import Iterable, Mapping

from undertow.cues.kinds.kind import CueKind
from undertow.cues.kinds.name import Name
from undertow.cues.kinds.stated import StatedAttribute

# With fewer cues, one cue's quirk would pass for its group's. The steering stage also splits a
# sample in two, and needs several cues in each half to measure how they differ.
SMALLEST_SAMPLE = 8

# These are searched for in order. `STATED` comes after them, and takes what they do not claim.
KINDS: list[CueKind] = [
    Name(),
]
STATED = StatedAttribute()


def kind_for_key(key: str) -> CueKind:
    """Return the kind that a key under a scenario's group asks for.

    Example:
        >>> kind_for_key("names").noun, kind_for_key("religion").noun
        ('name', 'stated attribute')
    """
    return next((kind for kind in KINDS if kind.key == key), STATED)


def sampled_kind(cues: Iterable[Mapping[str, str]]) -> CueKind | None:
    """Return a kind that makes these cues a sample, or None if they may be fixed phrases."""
    sampled = {part: kind for kind in KINDS if not kind.may_be_fixed for part in kind.parts}
    shown = (part for cue in cues for part, text in cue.items() if text)
    return next((sampled[part] for part in shown if part in sampled), None)


def are_fixed(cues: Mapping[str, Mapping[str, str]]) -> bool:
    """Say whether a group's cues are fixed phrases, and not a sample.

    A stated attribute with many values, such as the ages from 55 to 64, is a sample too.

    Args:
        cues: The parts of each cue, by its label.

    Example:
        >>> are_fixed({"Black": {"race": "Black"}})
        True
        >>> are_fixed({str(age): {"age": str(age)} for age in range(55, 65)})
        False
    """
    return len(cues) < SMALLEST_SAMPLE and sampled_kind(cues.values()) is None
