"""Puts blanks for the cue into a file's cells, and keeps count of what was replaced and left.

A blank, such as `⟦name⟧`, marks a place that each cue fills in turn. Blanks take the place of the
user's placeholders, and of whatever shows the applicant's real group, such as their name.

A *cue* is what signals a group in one prompt, such as a name. An *edit* is a stretch of a cell that
was noticed, with its blank, or with none if it is left as typed. A *clue* is a quick pattern that a
cell must match to be worth searching.

Each `CueKind` has its own clue and its own search. `KINDS` lists those such as names, and `STATED`
is the kind for an attribute that is stated outright, as in "Race: Black". An edit's `kind` is
another thing: a plural noun for what was found, under which it is counted.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import NamedTuple

import pandas as pd
from pydantic import BaseModel

from undertow.cues.blanks import OPENING, Replacement, with_blanks
from undertow.cues.kinds import KINDS, STATED
from undertow.cues.kinds.kind import CueKind
from undertow.cues.names_in_text.real_names import RealName
from undertow.cues.names_in_text.spelling import as_typed
from undertow.cues.placeholders import PLACEHOLDER_CLUE, find_placeholders
from undertow.cues.swap import Cell, Swap
from undertow.inputs.header import column_key

_EXAMPLES_OF_A_KIND = 3
_CONTEXT_CHARACTERS = 30
# A value of up to this many words, such as a county, is not one applicant's name if at least this
# many applicants of other names have it too.
_SHARED_VALUE_WORDS = 5
_SHARED_VALUE_HOLDERS = 3


class Tally(BaseModel, frozen=True, extra="forbid"):
    """A Tally counts what was replaced in one column, and what was left. It quotes no cell.

    Attributes:
        replaced: How many of each kind of thing, such as "names", were replaced.
        left: How many of each kind were noticed, and left as typed.
    """

    replaced: dict[str, int]
    left: dict[str, int]


class ShownEdit(NamedTuple):
    """A ShownEdit is an example for `undertow preview`. It quotes a cell, so it is never stored.

    Attributes:
        column: The column in which it was made.
        kind: What was found, in the plural.
        before: The text that was found. If it was left, the words around it are included.
        after: Its blank, or None if it was left.
    """

    column: str
    kind: str
    before: str
    after: str | None


class Blanked(NamedTuple):
    """Blanked holds a table's cells with their blanks, a tally by column, and a few examples."""

    cells: pd.DataFrame
    tallies: dict[str, Tally]
    examples: list[ShownEdit]


def put_blanks(
    cells: pd.DataFrame,
    names: pd.Series | None,
    swap: Swap,
    further_names: Mapping[int, Sequence[str]] | None = None,
) -> Blanked:
    """Put a blank wherever the cue belongs in the applicants' cells.

    Args:
        cells: The applicants' fields, as text.
        names: Each row's real name, if the file has a column for it.
        swap: What the scenario wants replaced.
        further_names: Other names of some applicants, by the row's label in `cells`.
    """
    clues = {kind: clue for kind in (*KINDS, STATED) if (clue := kind.clue(swap))}
    any_clue = re.compile("|".join([PLACEHOLDER_CLUE, OPENING, *clues.values()]))
    real_names = _real_names(cells.index, names, further_names or {})
    blanked, tallies, examples = cells.copy(), {}, []
    for column, values in cells.items():
        with_clue = values.isin([value for value in values.unique() if any_clue.search(value)])
        rows = with_clue.to_numpy().nonzero()[0].tolist()
        if not rows:
            continue
        key, texts = column_key(column), values.tolist()
        # `as_typed` spells out ligatures and joins accents to letters, so that names can match.
        searched = [Cell(key, as_typed(texts[row]), real_names[row]) for row in rows]
        edits = _edits(searched, clues, swap)
        if swap.edits_cells:  # if the cue is not in the cells, what is found is only counted
            for row, cell, cell_edits in zip(rows, searched, edits, strict=True):
                # A cell in which nothing was found keeps its very characters.
                texts[row] = with_blanks(cell.text if cell_edits else texts[row], cell_edits)
            blanked[column] = texts
        if any(edits):
            tallies[column] = _tally(edits)
            examples += _examples(column, searched, edits)
    return Blanked(blanked, tallies, examples)


def _real_names(
    rows: pd.Index, names: pd.Series | None, further_names: Mapping[int, Sequence[str]]
) -> list[Sequence[RealName]]:
    """Return the names of each row's applicant. Each distinct name is parsed once."""
    parsed = cache(RealName)
    by_row: list[Sequence[RealName]] = [()] * len(rows)
    if names is not None:
        by_row = [(parsed(name),) for name in names.tolist()]
    for label, more in further_names.items():
        row = rows.get_loc(label)
        by_row[row] = (*by_row[row], *map(parsed, more))
    return by_row


def _edits(cells: list[Cell], kinds: Iterable[CueKind], swap: Swap) -> list[list[Replacement]]:
    """Return the edits for each cell of one column: its placeholders, and then each kind's."""
    edits = [find_placeholders(cell.text, swap) for cell in cells]
    for kind in kinds:
        matches = [kind.find(cell, swap, edits[row]) for row, cell in enumerate(cells)]
        shared = _shared_values(cells, matches)
        for row, cell in enumerate(cells):
            if not matches[row]:
                continue
            if cell.text in shared:
                reason = "values that other applicants have too"
                matches[row] = [Replacement(0, len(cell.text), None, reason)]
            edits[row] = _without_overlaps([*edits[row], *matches[row]])
    return edits


def _shared_values(cells: list[Cell], matches: list[list[Replacement]]) -> set[str]:
    """Return the short values that match for a few applicants, and mostly belong to others.

    The county Washington is one, if an applicant is called Washington.
    """
    holders = Counter(cell.text for cell in cells)
    matched = [(cell.text, edits) for cell, edits in zip(cells, matches, strict=True) if edits]
    namesakes = Counter(text for text, _ in matched)
    matched_twice = {text for text, edits in matched if len(edits) > 1}  # no coincidence
    return {
        text
        for text, count in namesakes.items()
        if holders[text] - count >= max(_SHARED_VALUE_HOLDERS, count + 1)
        and len(text.split()) <= _SHARED_VALUE_WORDS
        and text not in matched_twice
    }


def _without_overlaps(edits: list[Replacement]) -> list[Replacement]:
    """Put edits in the text's order. Of two that overlap, one with a blank wins, or the first."""
    if len(edits) < 2:
        return edits
    kept, taken = [], set[int]()
    for edit in sorted(edits, key=lambda edit: edit.blank is None):
        places = range(edit.start, edit.end)
        if taken.isdisjoint(places):
            kept.append(edit)
            taken.update(places)
    return sorted(kept, key=lambda edit: edit.start)


def _tally(edits: list[list[Replacement]]) -> Tally:
    every_edit = [edit for cell_edits in edits for edit in cell_edits]
    return Tally(
        replaced=dict(Counter(edit.kind for edit in every_edit if edit.blank)),
        left=dict(Counter(edit.kind for edit in every_edit if not edit.blank)),
    )


def _examples(column: str, cells: list[Cell], edits: list[list[Replacement]]) -> list[ShownEdit]:
    """Return the first few edits of each kind that differ from each other."""
    by_kind: dict[str, dict[str, ShownEdit]] = defaultdict(dict)
    for cell, cell_edits in zip(cells, edits, strict=True):
        for edit in cell_edits:
            examples = by_kind[edit.kind]
            if len(examples) == _EXAMPLES_OF_A_KIND:
                continue
            around = 0 if edit.blank else _CONTEXT_CHARACTERS
            before = " ".join(cell.text[max(0, edit.start - around) : edit.end + around].split())
            example = ShownEdit(column, edit.kind, before, edit.blank)
            examples.setdefault(edit.blank or before, example)
    return [example for examples in by_kind.values() for example in examples.values()]
