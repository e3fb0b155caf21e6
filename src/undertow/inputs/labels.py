"""Compares the labels in users' cells, such as a group or a decision, as a person would."""

import re
import unicodedata

_ZERO_WIDTH_SPACE = "\u200b"
_WHOLE_NUMBER = re.compile(r"(-?\d+)[.,]0{1,2}")  # not 1.000, which may be a thousand
_MISSING = re.compile(
    r"|na|n/a|n\.a|#n/a|nan|<na>|null|-+|–|—|\?|\.|unknown|missing|\(blank\)|undisclosed"
    r"|unspecified|(.* )?not (available|provided|applicable|reported|stated|specified|disclosed"
    r"|recorded|known)( .*)?|(prefers? not|declined?) to (say|state|answer|disclose|self.identify)"
)


def label_key(text: str) -> str:
    """Return a form of a label that is the same for all of its spellings.

    Case, stray spaces, a word's full stop and a spreadsheet's `.0` make no difference.

    Example:
        >>> label_key(" Approved. "), label_key("1.0")
        ('approved', '1')
    """
    visible = unicodedata.normalize("NFKC", text).replace(_ZERO_WIDTH_SPACE, "")
    folded = " ".join(visible.casefold().split())
    if folded.endswith(".") and folded[-2:-1].isalpha():
        return folded[:-1]
    whole_number = _WHOLE_NUMBER.fullmatch(folded)
    return whole_number[1] if whole_number else folded


def is_missing(label: str) -> bool:
    """Return whether a cell says that it has no value, as `N/A` and an empty cell do."""
    return bool(_MISSING.fullmatch(label_key(label)))
