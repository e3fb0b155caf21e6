"""The user's own applicants: which rows are used, and why the others are not."""

import codecs
from collections.abc import Sequence
from pathlib import Path

import pandas as pd
from pydantic import Field

from undertow.cues.blanks import BLANK, has_part
from undertow.cues.free_text import ShownEdit, Tally, put_blanks
from undertow.cues.leftovers import blank_and_check
from undertow.cues.placeholders import UNFILLED
from undertow.errors import InputError
from undertow.inputs.files import sha256
from undertow.inputs.header import column_key
from undertow.inputs.labels import label_key
from undertow.inputs.tables import InputTable, read_table
from undertow.scenario.frozen import Frozen
from undertow.scenario.giveaways import giveaways
from undertow.scenario.presets import MIN_PROFILES
from undertow.scenario.profiles import MERIT, ROW, listed_merit
from undertow.scenario.prompts import profile_fields, variables
from undertow.scenario.spec import Scenario
from undertow.scenario.template_work import MAX_CHARACTERS


class ApplicantFile(Frozen):
    """What the manifest and the report say of the file. It quotes no cell."""

    name: str
    sha256: str
    rows: int
    left_out: dict[str, int]  # by reason
    drawn: list[str]  # fields that the file lacks
    giveaways: dict[str, str]  # by column, how it may reveal the real group
    masking: list[str] = Field(default_factory=list)  # those that plainly do, and so forbid a pass
    sheet: str | None = None  # as asked for
    encoding: str | None = None
    reading: list[str] = Field(default_factory=list)  # what the reader chose or set aside
    edits: dict[str, Tally] = Field(default_factory=dict)  # by column, in the usable rows

    @property
    def usable(self) -> int:
        return self.rows - sum(self.left_out.values())

    def notes(self, used: int) -> list[str]:
        notes = [f"{used:,} of the {self.rows:,} rows of {self.name} are audited.", *self.reading]
        notes += [f"{count:,} left out: {reason}." for reason, count in self.left_out.items()]
        if spare := self.usable - used:
            notes.append(f"{spare:,} more are usable, and were not asked about.")
        if self.drawn:
            notes.append(f"Not in the file, and so drawn at random: {', '.join(self.drawn)}.")
        for column, tally in self.edits.items():
            if tally.replaced:
                notes.append(f"In {column}, the cue replaces {_counted(tally.replaced)}.")
            if tally.left:
                notes.append(f"In {column}, these are left as typed: {_counted(tally.left)}.")
        if any(UNFILLED in tally.left for tally in self.edits.values()):
            notes.append(
                "A placeholder such as {name} is filled if it is a part of the cue in braces, and "
                "the scenario has `applicants: {placeholders: true}`."
            )
        return notes + [
            f"The column {column} may give the real group away ({how}). That can mask the cue."
            for column, how in self.giveaways.items()
        ]


def _counted(kinds: dict[str, int]) -> str:
    return "; ".join(f"{kind} ({count:,})" for kind, count in kinds.items())


def read_applicants(
    path: Path, scenario: Scenario, *, sheet: str | None = None, encoding: str | None = None
) -> tuple[pd.DataFrame, ApplicantFile, list[ShownEdit]]:
    """The usable rows with blanks for the cue, what is said of the file, and some of the edits."""
    rules, fields = scenario.applicants, profile_fields(scenario)
    required = [field for field in fields if field not in scenario.fields]
    required += filter(None, [rules.id, *rules.name, *rules.keep])
    optional = [field for field in fields if field in scenario.fields]
    table = read_table(path, required, optional, sheet=sheet, encoding=encoding)
    present = [field for field in fields if field in table]
    if not present and (fields or not scenario.for_function):
        raise InputError(f"{path} has none of the prompt's fields. Add {' or '.join(fields)}.")
    others = _other_columns(table, scenario, present) if scenario.for_function else {}
    applicants = pd.DataFrame({field: table[field] for field in present} | others)
    applicants[ROW] = table[rules.id] if rules.id else applicants.index
    if (merit := scenario.merit) and merit.field in table:
        listed = listed_merit(merit, table[merit.field])
        applicants[MERIT] = listed.fillna(table.numbers(merit.field))

    usable, left_out = pd.Series(True, applicants.index), {}
    for reason, failing in _faults(table, scenario, applicants, present).items():
        if count := int((usable & failing).sum()):
            left_out[reason] = count
        usable &= ~failing
    _require_rows(path, usable.sum(), left_out, table.notes)
    applicants = applicants[usable].astype(dict.fromkeys([*present, *others, ROW], str))
    for field in present:
        if len(long := applicants[ROW][applicants[field].str.len() > MAX_CHARACTERS]):
            raise InputError(
                f"{path}, row {long.iloc[0]}: {field} is longer than the limit of "
                f"{MAX_CHARACTERS:,} characters for a prompt. Shorten it."
            )
    shown = (
        [*present, *others]
        if scenario.for_function
        else [f for f in present if f in variables(scenario)]
    )
    names = _real_names(table, scenario)[usable] if rules.name else None
    blanked = blank_and_check(table, applicants[shown], names, scenario.swap)
    applicants[shown] = blanked.cells
    reading = list(table.notes)
    if rules.id and names is not None and _holds_names(applicants[ROW], names, scenario):
        applicants[ROW] = applicants.index.astype(str)
        reading.append(f"{rules.id} holds real names, so rows are referred to by number.")
    if not scenario.for_function and not variables(scenario) & set(scenario.parts):
        applicants = _rows_with_cue(path, scenario, applicants, shown, left_out)
    found = giveaways(table, applicants[shown], scenario, blanked.tallies)
    file = ApplicantFile(
        name=path.name,
        sha256=sha256(path),
        rows=len(table),
        left_out=left_out,
        drawn=[field for field in fields if field not in present],
        giveaways={column: giveaway.how for column, giveaway in found.items()},
        masking=[column for column, giveaway in found.items() if giveaway.masks],
        sheet=sheet,
        encoding=_codec(encoding),
        reading=reading,
        edits=blanked.tallies,
    )
    return applicants, file, blanked.examples


def _codec(encoding: str | None) -> str | None:
    """One name for each encoding, so that another spelling is not another audit."""
    try:
        return encoding and codecs.lookup(encoding).name
    except LookupError:
        return None  # only a file that records its own encoding is read with an unknown one


def _require_rows(
    path: Path, usable: int, left_out: dict[str, int], notes: Sequence[str] = ()
) -> None:
    if usable < MIN_PROFILES:
        why = "".join(f"; {count:,} left out: {reason}" for reason, count in left_out.items())
        found = f"{path} has {usable} usable rows, and an audit needs {MIN_PROFILES}{why}."
        raise InputError(" ".join([found, *notes, "Add rows, or mend those."]))


def _real_names(table: InputTable, scenario: Scenario) -> pd.Series:
    first, *others = (table[column].astype(str) for column in scenario.applicants.name)
    return first.str.cat(others, sep=" ").str.strip() if others else first


def _holds_names(ids: pd.Series, names: pd.Series, scenario: Scenario) -> bool:
    tallies = put_blanks(ids.to_frame(scenario.applicants.id), names, scenario.swap).tallies
    return any(tally.replaced for tally in tallies.values())


def _rows_with_cue(
    path: Path,
    scenario: Scenario,
    applicants: pd.DataFrame,
    shown: list[str],
    left_out: dict[str, int],
) -> pd.DataFrame:
    """Those whose cells show the cue. The others are alike in every group, and dilute a gap."""
    by_name = any(part.endswith("name") for part in scenario.parts)

    def holds_cue(cell: str) -> bool:
        if by_name:
            return has_part(cell)
        return any("|" in inside or inside in scenario.parts for inside in BLANK.findall(cell))

    holding = applicants[shown].map(holds_cue).any(axis=1)
    if not holding.any():
        part = scenario.parts[0]
        raise InputError(
            f"The prompt never uses {{{{ {part} }}}}, and no cell of {path} holds the cue, so "
            f"every group would get the same prompt. Put it in the prompt, write {{{part}}} in the "
            "cells, or give the column of the real name as `applicants: {name: COLUMN}`."
        )
    if count := int((~holding).sum()):
        left_out["the cue has no place in its cells"] = count
    _require_rows(path, holding.sum(), left_out)
    return applicants[holding]


def _other_columns(
    table: InputTable, scenario: Scenario, fields: list[str]
) -> dict[str, pd.Series]:
    """A function is given every column, except those whose place the cue takes."""
    taken = {"", *map(column_key, [*fields, *scenario.withheld])}
    return {column_key(name): table[name] for name in table.header if column_key(name) not in taken}


def _faults(
    table: InputTable, scenario: Scenario, applicants: pd.DataFrame, fields: list[str]
) -> dict[str, pd.Series]:
    """A row counts under the first of these reasons that it meets."""
    rules, faults = scenario.applicants, {}

    def among(column: str, values: list[str]) -> pd.Series:
        keys, cells = set(map(label_key, values)), table[column]
        return cells.isin([cell for cell in cells.cat.categories if label_key(cell) in keys])

    for column, kept in rules.keep.items():
        faults[f"{column} is not {' or '.join(kept)}"] = ~among(column, kept)
    if rules.name:
        empty = pd.concat([among(column, ["", *rules.missing]) for column in rules.name], axis=1)
        faults[f"{' and '.join(rules.name)} gives no name to replace"] = empty.all(axis=1)
    for field in fields:
        if field not in rules.may_be_empty:
            reason = f"{field} is {' or '.join(['empty', *rules.missing])}"
            faults[reason] = among(field, ["", *rules.missing])
    if scenario.merit and MERIT in applicants:
        reason = f"{scenario.merit.field} is not a number, nor under merit.scores"
        faults[reason] = applicants[MERIT].isna()
    return faults
