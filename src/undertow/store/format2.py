"""Run format 2, which release 0.2 wrote: how its manifest is brought up to date.

It is sealed in the same way as format 3, so `manifest_file.py` checks both.
"""

from undertow.store.format1 import Json

# Release 0.2 ran these stages without being asked.
_UNASKED_STAGES = ("behaviour", "reasoning", "representation", "steering")


def migrated(stored: Json) -> Json:
    """Return the same manifest in format 3. Every other field that format 3 adds has a default."""
    named_stages = [stage for stage in stored["wanted"] if stage not in _UNASKED_STAGES]
    return stored | {"format": 3, "named_stages": named_stages}
