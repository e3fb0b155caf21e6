"""A stated attribute as a cue: `race: Black`, `age: 61`, or any phrase that the user writes.

A *cue* is what signals a group in one prompt, and is made of named *parts*. In an applicant's text,
titles and pronouns are replaced by *blanks*, such as `⟦she|he|they⟧`, which follow the sex of each
cue in turn.
"""

from undertow.cues.blanks import Replacement
from undertow.cues.kinds.kind import CueKind
from undertow.cues.name_sets import NameSet
from undertow.cues.names_in_text.pronouns import gendered_edits
from undertow.cues.names_in_text.spelling import LETTER
from undertow.cues.parts import Parts
from undertow.cues.swap import Cell, Swap

# The heading under which titles and pronouns are counted when they are left as typed.
SEXLESS = "titles and pronouns, as the cues have no sex"
# It matches nothing, so that only the cells which other clues pick out are searched.
_NO_FURTHER_CELL = r"(?!)"


class StatedAttribute(CueKind):
    """A StatedAttribute says the group outright, in the user's own words.

    It has no key or parts of its own: whatever no other kind claims is a stated attribute. In an
    applicant's text, the attribute that it finds is their sex, which titles and pronouns state.
    """

    noun = "stated attribute"
    key = ""
    parts = ()
    may_be_fixed = True

    def draw(self, key: str, value: str, names: NameSet) -> list[Parts]:
        """Return the one cue that states the value, as the part `key`."""
        return [{key: value}]

    def find(self, cell: Cell, swap: Swap, earlier: list[Replacement]) -> list[Replacement]:
        """Return the titles and pronouns, if real names are replaced or the cell has a blank."""
        holds_cue = any(edit.blank for edit in earlier)
        if not swap.replaces_names and not holds_cue:
            return []
        edits = list(gendered_edits(cell.text, earlier))
        if swap.has_sexes:
            return edits
        return [edit._replace(blank=None, kind=SEXLESS) for edit in edits]

    def clue(self, swap: Swap) -> str | None:
        """Return a pattern for the cells to search.

        If real names are replaced, it matches every cell with a letter. Otherwise it adds no cell
        to those that are searched for placeholders or for other kinds of cue.
        """
        return LETTER if swap.replaces_names else _NO_FURTHER_CELL
