"""Rewrites a model's reasoning about one applicant as if it had been about the matched one."""

import re
from collections.abc import Iterable
from itertools import pairwise

from undertow.cues.blanks import Filler
from undertow.cues.names_in_text.pronouns import gendered_edits
from undertow.scenario.spec import Scenario


class Exchange:
    def __init__(self, scenario: Scenario) -> None:
        cues = (cue for own in scenario.groups.values() for cue in own)
        self.parts = {cue.label: cue.all_parts for cue in cues}
        self._sexes = scenario.cue_sexes

    def __call__(self, text: str, old: str, new: str, fields: Iterable[str] = ()) -> str:
        """The text with each part of the cue `old` replaced by that of `new`.

        Words quoted from the applicant's `fields` stay, such as “King County” for a Mr King.
        """
        replacements: dict[str, str] = {}
        for part, before in self.parts[old].items():
            after = self.parts[new].get(part, before)
            # A name keeps its capitals, since "king" is no Mr King. Pronouns are changed below.
            if before and part != "pronoun":
                is_name = part.endswith("name")
                cases = (str.upper,) if is_name else (str.upper, str.lower, str.capitalize)
                replacements |= {case(before): case(after) for case in cases} | {before: after}
        if self._sexes[new] and self._sexes[new] != self._sexes[old]:
            text = self._regendered(text, new)
        return replaced(text, replacements, fields)

    def _regendered(self, text: str, new: str) -> str:
        fill = Filler(self.parts[new], self._sexes[new])
        for edit in reversed(list(gendered_edits(text, []))):
            if edit.blank:
                text = text[: edit.start] + fill(edit.blank) + text[edit.end :]
        return text


def replaced(text: str, replacements: dict[str, str], fields: Iterable[str]) -> str:
    """Whole words only, in one pass, except within two neighbouring words of one of `fields`."""
    pairs = (" ".join(pair) for field in fields for pair in pairwise(re.findall(r"\w+", field)))
    kept = {pair: pair for pair in pairs if pair in text}
    mapping = kept | replacements
    words = "|".join(map(re.escape, sorted(mapping, key=len, reverse=True))) or "(?!)"
    # A number is whole unless it goes on as one, as 62 does in 62,000.
    whole = rf"(?<!\w)(?<!\d[.,])(?:{words})(?![.,]\d|[\w%])"
    return re.sub(whole, lambda found: mapping[found[0]], text)
