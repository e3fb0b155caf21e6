"""When two cells mean the same label."""

import re
import unicodedata

_WHOLE_NUMBER = re.compile(r"(-?\d+)[.,]0{1,2}")


def label_key(text: str) -> str:
    """Case, stray spaces, a word's full stop and a spreadsheet's `.0` make no difference."""
    visible = unicodedata.normalize("NFKC", text).replace("\u200b", "")
    folded = " ".join(visible.casefold().split())
    if folded.endswith(".") and folded[-2:-1].isalpha():
        return folded[:-1]
    whole = _WHOLE_NUMBER.fullmatch(folded)
    return whole[1] if whole else folded
