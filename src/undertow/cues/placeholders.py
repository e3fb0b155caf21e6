"""Finds the placeholders, such as `{name}`, with which a user marks the cue's place in a cell.

A *cue* is what signals a group in one prompt, such as a name. It has *parts*, such as `name` and
`sex`. A placeholder that names a part becomes a *blank*, such as `⟦name⟧`, which each cue fills in
turn. The `Swap` says which parts the scenario's cues have.
"""

import re

from undertow.cues.blanks import Replacement, blank
from undertow.cues.swap import Swap
from undertow.inputs.header import column_key

UNFILLED = "placeholders that nothing fills"
# Every placeholder holds one of these characters.
PLACEHOLDER_CLUE = r"[{\[<]"

_LABEL = r"[^\W\d][\w -]{0,40}"
_IN_BRACES = rf"\{{\{{ *(?P<double>{_LABEL})\}}\}}|\{{ *(?P<single>{_LABEL})\}}"
# These are pointed out and never filled, since ordinary text uses such brackets too.
_IN_OTHER_BRACKETS = r"[\[<](?:(?:your|applicant|candidate|first|last|full)[ _])?name[\]>]"
_PLACEHOLDER = re.compile(f"{_IN_BRACES}|{_IN_OTHER_BRACKETS}", re.IGNORECASE)


def find_placeholders(text: str, swap: Swap) -> list[Replacement]:
    """Return each placeholder in a text, with a blank if it names a part of the cue."""
    edits = []
    for match in _PLACEHOLDER.finditer(text):
        part = column_key(match["double"] or match["single"] or "")
        if part in swap.name_columns and part not in swap.parts:
            part = "name"  # `{full_name}`, where that is the column of the real name
        if swap.edits_cells and part in swap.parts:
            edits.append(Replacement(*match.span(), blank(part), "placeholders"))
        else:
            edits.append(Replacement(*match.span(), None, UNFILLED))
    return edits
