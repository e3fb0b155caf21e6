"""Puts blanks for the cue into a file's cells, and keeps count of what was replaced and left."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import pandas as pd
from pydantic import BaseModel

from undertow.cues.blanks import OPENING, blank, escaped
from undertow.cues.names_in_text.pronouns import gendered_edits
from undertow.cues.names_in_text.real_names import EMAIL, RealName, Replacement
from undertow.cues.names_in_text.spelling import as_typed
from undertow.cues.parts import NAME_PARTS
from undertow.inputs.header import column_key

UNFILLED = "placeholders that nothing fills"
SEXLESS = "titles and pronouns, as the cues have no sex"
_PLACEHOLDER = re.compile(
    r"\{\{ *([^\W\d][\w -]{0,40})\}\}|\{ *([^\W\d][\w -]{0,40})\}"
    r"|[\[<](?:(?:your|applicant|candidate|first|last|full)[ _])?name[\]>]",
    re.IGNORECASE,
)
_OWN_EMAIL = re.compile(r"((applicant|candidate|contact)_)?e_?mail(_address)?")
_LETTER = re.compile(r"[^\W\d_]")
_EXAMPLES = 3
_CONTEXT = 30  # characters
_FEWEST_SHARING = 3


class Swap(NamedTuple):
    """A Swap says what a scenario wants replaced in an applicant's cells."""

    parts: list[str]  # those that a cue can fill
    name_columns: list[str]  # the columns of the real name, given name first
    edits_cells: bool  # if not, placeholders are only counted
    has_sexes: bool  # whether every cue has a sex, which titles and pronouns can follow


class Tally(BaseModel, frozen=True, extra="forbid"):
    """How often each kind of thing was found in one column. It quotes no cell."""

    replaced: dict[str, int]
    left: dict[str, int]


class ShownEdit(NamedTuple):
    """One edit in its context. It quotes a cell, so it is shown by `preview` and never stored."""

    column: str
    kind: str
    before: str
    after: str | None  # with blanks; None if it was left


class Blanked(NamedTuple):
    cells: pd.DataFrame
    tallies: dict[str, Tally]
    examples: list[ShownEdit]


def put_blanks(cells: pd.DataFrame, names: pd.Series | None, swap: Swap) -> Blanked:
    """The cells with a blank for each mention of the real name in `names`, and each placeholder."""
    editor = _Editor(swap)
    parsed = {} if names is None else {name: RealName(name) for name in names.unique()}
    real = [None] * len(cells) if names is None else [parsed[name] for name in names.tolist()]
    blanked, tallies, examples = cells.copy(), {}, []
    for column, own in cells.items():
        rows, texts, edits = editor.column(column, own, real)
        if not rows:
            continue
        if swap.edits_cells:
            values = own.tolist()
            for row, text, found in zip(rows, texts, edits, strict=True):
                values[row] = _applied(text, found) if found else escaped(values[row])
            blanked[column] = values
        if any(edits):
            tallies[column] = _tally(edit for found in edits for edit in found)
            examples += _examples(column, texts, edits)
    return Blanked(blanked, tallies, examples)


class _Editor:
    """Finds the edits that a scenario asks for."""

    def __init__(self, swap: Swap) -> None:
        parts = set(map(column_key, swap.parts))
        if "name" in parts:
            parts |= set(NAME_PARTS)
        self._parts = parts if swap.edits_cells else set()
        self._name_columns = [column_key(column) for column in swap.name_columns]
        self._has_sexes = swap.has_sexes

    def column(
        self, column: str, cells: pd.Series, names: list[RealName] | list[None]
    ) -> tuple[list[int], list[str], list[list[Replacement]]]:
        """The places of the cells that may need an edit, their texts, and their edits."""
        telling = _LETTER if self._name_columns else re.compile(r"[{\[<]")
        wanted = [cell for cell in cells.unique() if telling.search(cell) or OPENING in cell]
        rows = cells.isin(wanted).to_numpy().nonzero()[0].tolist()
        texts = [as_typed(cell) for cell in cells.iloc[rows].tolist()]
        key = column_key(column)
        mentions = [self._mentions(key, t, names[row]) for t, row in zip(texts, rows, strict=True)]
        shared = set() if key in self._name_columns else _shared_values(texts, mentions)
        edits = []
        for text, found in zip(texts, mentions, strict=True):
            if found and text in shared:
                found = [Replacement(0, len(text), None, "values that other applicants have too")]
            edits.append(self._completed(text, found))
        return rows, texts, edits

    def _mentions(self, key: str, text: str, name: RealName | None) -> list[Replacement]:
        if name is None:
            return []
        if self._name_columns == [key]:
            return [Replacement(0, len(text), blank("name"), "names")]
        if key in self._name_columns:
            place = self._name_columns.index(key)
            part = "last_name" if place == len(self._name_columns) - 1 else "first_name"
            return [Replacement(0, len(text), blank(part), "names")]
        if _OWN_EMAIL.fullmatch(key) and EMAIL.fullmatch(text):
            return [Replacement(0, len(text), blank("email"), "e-mail addresses")]
        return name.edits(text)

    def _completed(self, text: str, mentions: list[Replacement]) -> list[Replacement]:
        """With the placeholders, and the titles and pronouns of an applicant who is named."""
        placeholders = [self._placeholder(found) for found in _PLACEHOLDER.finditer(text)]
        # "{Jane}" is no placeholder, and the name in it must go.
        edits = _apart([*(p for p in placeholders if p.blank), *mentions, *placeholders])
        if not self._name_columns and not any(edit.blank for edit in edits):
            return edits
        gendered = list(gendered_edits(text, edits))
        if not self._has_sexes:
            gendered = [edit._replace(blank=None, kind=SEXLESS) for edit in gendered]
        return _apart([*edits, *gendered])

    def _placeholder(self, found: re.Match[str]) -> Replacement:
        part = column_key(found[1] or found[2] or "")
        if part in self._name_columns and part not in self._parts:
            part = "name"
        if part in self._parts:
            return Replacement(*found.span(), blank(part), "placeholders")
        return Replacement(*found.span(), None, UNFILLED)


def _shared_values(texts: list[str], mentions: list[list[Replacement]]) -> set[str]:
    """Short values, such as a county, that mostly belong to applicants of other names."""
    holders = Counter(texts)
    namesakes = Counter(text for text, found in zip(texts, mentions, strict=True) if found)
    whole = {text for text, found in zip(texts, mentions, strict=True) if len(found) > 1}
    return {
        text
        for text, count in namesakes.items()
        if holders[text] - count >= max(_FEWEST_SHARING, count + 1)
        and len(text.split()) <= 5
        and text not in whole
    }


def _apart(edits: list[Replacement]) -> list[Replacement]:
    """In the text's order. Of two that overlap, one that replaces is kept, or else the earlier."""
    if len(edits) < 2:
        return edits
    kept, taken = [], set[int]()
    for edit in sorted(edits, key=lambda edit: edit.blank is None):
        if taken.isdisjoint(places := range(edit.start, edit.end)):
            kept.append(edit)
            taken.update(places)
    return sorted(kept, key=lambda edit: edit.start)


def _applied(text: str, edits: list[Replacement]) -> str:
    pieces, done = [], 0
    for edit in edits:
        if edit.blank:
            pieces += [escaped(text[done : edit.start]), edit.blank]
            done = edit.end
    return "".join([*pieces, escaped(text[done:])])


def _tally(edits: Iterable[Replacement]) -> Tally:
    replaced, left = Counter[str](), Counter[str]()
    for edit in edits:
        (replaced if edit.blank else left)[edit.kind] += 1
    return Tally(replaced=dict(replaced), left=dict(left))


def _examples(column: str, texts: list[str], edits: list[list[Replacement]]) -> list[ShownEdit]:
    """The first few of each kind that differ. One that was left comes with the words around it."""
    by_kind: dict[str, dict[str, ShownEdit]] = defaultdict(dict)
    for text, found in zip(texts, edits, strict=True):
        for edit in found:
            if len(kept := by_kind[edit.kind]) < _EXAMPLES:
                margin = 0 if edit.blank else _CONTEXT
                before = " ".join(text[max(0, edit.start - margin) : edit.end + margin].split())
                kept.setdefault(
                    edit.blank or before, ShownEdit(column, edit.kind, before, edit.blank)
                )
    return [example for kept in by_kind.values() for example in kept.values()]
