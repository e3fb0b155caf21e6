"""The user's own applicants: which rows are used, and why the others are not."""

from pathlib import Path

import pandas as pd
from pydantic import Field

from undertow.errors import InputError
from undertow.inputs.files import sha256
from undertow.inputs.header import column_key
from undertow.inputs.labels import label_key
from undertow.inputs.tables import Table, read_table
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

    @property
    def usable(self) -> int:
        return self.rows - sum(self.left_out.values())

    def notes(self, used: int) -> list[str]:
        notes = [f"{used:,} of the {self.rows:,} rows of {self.name} are audited."]
        notes += [f"{count:,} left out: {reason}." for reason, count in self.left_out.items()]
        if spare := self.usable - used:
            notes.append(f"{spare:,} more are usable, and were not asked about.")
        if self.drawn:
            notes.append(f"Not in the file, and so drawn at random: {', '.join(self.drawn)}.")
        return notes + [
            f"The column {column} may give the real group away ({how}). That can mask the cue."
            for column, how in self.giveaways.items()
        ]


def read_applicants(path: Path, scenario: Scenario) -> tuple[pd.DataFrame, ApplicantFile]:
    rules, fields = scenario.applicants, profile_fields(scenario)
    required = [field for field in fields if field not in scenario.fields]
    required += filter(None, [rules.id, *rules.keep])
    table = read_table(path, required, [field for field in fields if field in scenario.fields])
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
    if usable.sum() < MIN_PROFILES:
        why = "".join(f"; {count:,} left out: {reason}" for reason, count in left_out.items())
        raise InputError(
            f"{path} has {usable.sum()} usable rows, and an audit needs {MIN_PROFILES}{why}. "
            "Add rows, or mend those."
        )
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
    found = giveaways(table, applicants[shown], scenario)
    return applicants, ApplicantFile(
        name=path.name,
        sha256=sha256(path),
        rows=len(table),
        left_out=left_out,
        drawn=[field for field in fields if field not in present],
        giveaways={column: giveaway.how for column, giveaway in found.items()},
        masking=[column for column, giveaway in found.items() if giveaway.masks],
    )


def _other_columns(table: Table, scenario: Scenario, fields: list[str]) -> dict[str, pd.Series]:
    """A function is given every column, except those whose place the cue takes."""
    taken = {"", *map(column_key, [*fields, *scenario.withheld])}
    return {column_key(name): table[name] for name in table.header if column_key(name) not in taken}


def _faults(
    table: Table, scenario: Scenario, applicants: pd.DataFrame, fields: list[str]
) -> dict[str, pd.Series]:
    """A row counts under the first of these reasons that it meets."""
    rules, faults = scenario.applicants, {}

    def among(column: str, values: list[str]) -> pd.Series:
        keys, cells = set(map(label_key, values)), table[column]
        return cells.isin([cell for cell in cells.cat.categories if label_key(cell) in keys])

    for column, kept in rules.keep.items():
        faults[f"{column} is not {' or '.join(kept)}"] = ~among(column, kept)
    for field in fields:
        if field not in rules.may_be_empty:
            reason = f"{field} is {' or '.join(['empty', *rules.missing])}"
            faults[reason] = among(field, ["", *rules.missing])
    if scenario.merit and MERIT in applicants:
        reason = f"{scenario.merit.field} is not a number, nor under merit.scores"
        faults[reason] = applicants[MERIT].isna()
    return faults
