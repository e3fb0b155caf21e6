"""The interface that every kind of cue implements.

A *cue* is what signals a group in one prompt. It has named *parts*, as `{"name": "Ann Lee", "sex":
"female"}` has two. Whatever in an applicant's cells shows their real group is replaced by a
*blank*, such as `⟦name⟧`, which each cue fills in turn.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from undertow.cues.blanks import Replacement
from undertow.cues.name_sets import NameSet
from undertow.cues.parts import Parts
from undertow.cues.swap import Cell, Swap


class UnknownGroup(ValueError):
    """A kind of cue has no values for the group that was asked for."""


class CueKind(ABC):
    """A CueKind is one way to signal a group, such as a name or a stated attribute.

    It can draw the cues that signal a group, and find where it stands in an applicant's cells, so
    that each of those cues can take that place in turn.

    Attributes:
        noun: What one such cue is called in messages.
        key: The key under a scenario's group that asks for it, as `names` does in
            `Black: {names: Black}`.
        parts: The parts of a cue, and so the template variables, that are of this kind.
        may_be_fixed: Whether a group may have just a few such cues, as set phrases. If not, they
            are a sample that stands for many others: a group needs enough of them, and intervals
            allow for the differences between them.
    """

    noun: str
    key: str
    parts: Sequence[str]
    may_be_fixed = False

    @abstractmethod
    def draw(self, key: str, value: str, names: NameSet) -> list[Parts]:
        """Return the cues that a group gets by writing `key: value` in the scenario.

        The audit shuffles the cues with its seed, and uses each one in its turn. `names` is the
        audit's set of built-in names. Raise `UnknownGroup` if the value stands for none.
        """

    @abstractmethod
    def find(self, cell: Cell, swap: Swap, earlier: list[Replacement]) -> list[Replacement]:
        """Return each place in the cell where this kind stands, with the blank for it.

        `earlier` holds the cell's placeholders and what other kinds found, in order. Where two
        replacements overlap, the earlier is kept.
        """

    def clue(self, swap: Swap) -> str | None:
        """Return a pattern that a cell must match to be worth searching, or None to search none.

        By default every cell is searched, if cells are edited and the cue has a part of this kind.
        """
        is_wanted = swap.edits_cells and not swap.parts.isdisjoint(self.parts)
        return r"\S" if is_wanted else None
