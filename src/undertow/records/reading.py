"""Turns a table, as it came, into the rows of evidence and an account of how it was read."""

import re

import numpy as np
import pandas as pd

from undertow.errors import InputError
from undertow.inputs.files import sha256
from undertow.inputs.header import column_key
from undertow.inputs.labels import label_key
from undertow.inputs.tables import MAX_ROWS, InputTable, recoded
from undertow.records import hmda, read_groups, repeats, selection
from undertow.records.evidence import CONTROL, GROUP, MAX_LEVELS, UNKNOWN, weighted_median
from undertow.records.no_value import without_codes
from undertow.records.read_outcome import counted_as, read_outcomes
from undertow.records.words import is_missing, labels_of, shown
from undertow.store.manifest import Columns, Records

_NUMERIC = 0.9  # the share of a control's cells that must be numbers
_CODE = re.compile(
    r"(.*_)?((zip|post)?code|id|zip\d?|tract|msa(_md)?|fips|county|state|region"
    r"|(branch|office|officer|dealer|store)(_no|_number)?)"
)


def read_records(
    table: InputTable, columns: Columns, group_columns: list[str]
) -> tuple[pd.DataFrame, Records]:
    weight = columns.weight
    if weight and weight.lower() == selection.NO_WEIGHT and weight not in table:
        weight = None
    table = _selected(table, columns, group_columns)
    are_counts = True
    if weight:
        table, are_counts = _weighted(table, columns, group_columns, weight)
    table, person = _people(table, columns, group_columns, weight, are_counts)
    rows = _outcomes(table, columns, weight)
    if person is not None:
        rows["person"] = person
    references = _add_groups(rows, table, columns, group_columns)
    rows["profile"] = _sets(table, columns.match) if columns.match else rows.index
    if columns.match and weight and not (are_counts and rows.weight.sum() <= MAX_ROWS):
        raise InputError(
            f"With --match, weights must be counts of at most {MAX_ROWS:,} people in all, with no "
            "--id. Leave out one of these options."
        )
    rows["cue"] = pd.Series(index=rows.index, dtype="category")
    if columns.cue:
        rows["cue"] = _cues(table, columns.cue, rows.group, len(group_columns))
    for name in columns.controls:
        rows[CONTROL + name] = _control(table, name)
    records = Records(
        name=table.path.name,
        sha256=sha256(table.path),
        reference=rows.group.cat.categories[0],
        counted_as=counted_as(rows, is_number=columns.better is not None),
        references=references,
        weights_are_counts=are_counts,
        notes=table.notes,
    )
    return rows.reset_index(drop=True), records


def _is_on_outcome(rule: str, columns: Columns) -> bool:
    return column_key(selection.filter_parts(rule)[0]) == column_key(columns.outcome)


def _selected(table: InputTable, columns: Columns, groups: list[str]) -> InputTable:
    labels = [*groups, columns.outcome]
    for rule in columns.keep:
        if not _is_on_outcome(rule, columns):
            kept = selection.kept_by(table, rule)
            table = selection.without(table, ~kept, f"Rows that --keep {rule} left out")
    table = selection.without_totals(table, [table[column] for column in labels])
    if columns.weight is None:
        others = filter(None, [columns.match, columns.cue, columns.id])
        selection.require_one_person_a_row(table, labels, [*labels, *others, *columns.controls])
    if columns.better:
        return table
    actions = list(table[columns.outcome].cat.categories[: len(hmda.ACTIONS) * 4])
    named = [*columns.favourable, *(columns.unfavourable or []), *columns.order]
    if hmda.is_action(columns.outcome, actions) and hmda.PURCHASED not in named:
        codes = [code for code in actions if label_key(code) == hmda.PURCHASED]
        what = "Purchased loans (HMDA's code 6), which another lender decided on, and were left out"
        table = selection.without(table, table[columns.outcome].isin(codes), what)
    return table


def _weighted(
    table: InputTable, columns: Columns, groups: list[str], weight: str
) -> tuple[InputTable, bool]:
    """The rows that weigh something, and whether their weights count people."""
    weights, labels = selection.weights_of(table, weight), [*groups, columns.outcome]
    are_counts = not columns.id and selection.are_counts(table, weight, weights, labels)
    meaning = "a count of people" if are_counts else "a sampling weight, with one person a row"
    table.notes.append(f"{weight!r} is read as {meaning}.")
    table = selection.without(table, weights == 0, "Rows with a weight of 0, which were left out")
    if are_counts:  # a cross-tabulation may have totals over any of its columns
        table = selection.without_totals(table, [table.cells[place] for place in table.cells])
    return table, are_counts


def _people(
    table: InputTable, columns: Columns, groups: list[str], weight: str | None, are_counts: bool
) -> tuple[InputTable, np.ndarray | None]:
    """The table without plain copies, and a code for each row's person if any still has several."""
    if not columns.id and (columns.match or (weight and are_counts)):
        return table, None  # a set is one cluster already, and a count has no person
    group = table.cells.groupby([table[name] for name in groups], observed=True).ngroup().to_numpy()
    outcome = table[columns.outcome].cat.codes.to_numpy(np.int64)
    found: repeats.Repeats | None
    if columns.id:
        found = repeats.by_id(table, columns.id)
    else:
        used = [*groups, columns.outcome, *filter(None, [columns.cue])]
        found = repeats.noticed(table, group, outcome, used)
    if found is None or (people := int(found.person.max()) + 1) == len(table):
        return table, None
    agree = all(repeats.is_constant(codes, found.person).all() for codes in (group, outcome))
    if found.by_id and agree and not (columns.match or weight):
        what = f"Repeated rows, which {found.how}, a group and an outcome, and were left out"
        return selection.without(table, pd.Series(found.person).duplicated(), what), None
    table.notes.append(
        f"Rows that {found.how} are taken as repeats of one person, and intervals allow for it: "
        f"{len(table):,} rows hold {people:,} distinct people."
    )
    return table, found.person


def _outcomes(table: InputTable, columns: Columns, weight: str | None) -> pd.DataFrame:
    # Dropping rows for their outcome could hide a gap, so they stay, as rows with no decision.
    filtered_out = pd.Series(False, table.cells.index)
    for rule in columns.keep:
        if _is_on_outcome(rule, columns):
            rejected = ~selection.kept_by(table, rule)
            table.notes.append(f"Rows that --keep {rule} set aside: {rejected.sum():,}.")
            filtered_out |= rejected
    read = read_outcomes(table, columns, filtered_out)
    rows = pd.DataFrame({"row": table.cells.index, **vars(read)})
    rows["weight"] = selection.weights_of(table, weight) if weight else 1.0
    favourable = rows.value == 0
    if columns.better:
        median = weighted_median(rows.value.to_numpy(), rows.weight.to_numpy())
        favourable = rows.value > median if columns.better == "higher" else rows.value < median
    rows["favourable"] = favourable.astype("boolean").mask(rows.value.isna())
    rows[["margin", "answer_mass"]] = np.nan
    return rows


def _add_groups(
    rows: pd.DataFrame, table: InputTable, columns: Columns, names: list[str]
) -> dict[str, str]:
    """Adds the columns of groups, the reference first. Returns each one's, if there are several."""
    groups = {name: read_groups.groups_of(table, name, columns.reference) for name in names}
    named = read_groups.named_references(table, groups, columns.reference)
    merit = rows.favourable.astype(float)
    if columns.better:
        merit = rows.value if columns.better == "higher" else -rows.value
    references = {
        name: named.get(name) or read_groups.most_favoured(own, merit, rows.weight)
        for name, own in groups.items()
    }
    if len(names) == 1:
        reference, main, references = references[names[0]], groups[names[0]], {}
    else:
        main = read_groups.crossed(table, groups)
        fitting = main != UNKNOWN
        for name, value in named.items():
            fitting &= groups[name] == value
        if not fitting.any():
            raise InputError(f"{table.path}: no row is in the reference {columns.reference!r}.")
        among = sorted(main[fitting].unique())
        reference = read_groups.most_favoured(main, merit, rows.weight, among)
        for name, own in groups.items():
            rows[GROUP + name] = read_groups.in_order(own, references[name])
    rows.insert(1, "group", read_groups.in_order(main, reference))
    if len(named) < len(names):
        table.notes.append(
            f"The reference is {reference}, the most favoured group that is not very small."
        )
    return references


def _sets(table: InputTable, column: str) -> pd.Series:
    cells = table[column]
    keys = recoded(cells, cells.cat.categories.str.lower().str.replace(r"\.0$", "", regex=True))
    if keys.nunique() == len(keys):
        raise InputError(
            f"{table.path}: no two rows share a value of {column!r}, so none are matched. Name "
            "the column that marks a matched set, or leave out --match."
        )
    no_set = keys.isin(["", "na", "n/a", "nan", "null", "none"])
    return pd.Series(pd.factorize(keys)[0], cells.index, dtype="Int64").mask(no_set)


def _cues(table: InputTable, column: str, groups: pd.Series, group_columns: int) -> pd.Series:
    cues = labels_of(table, column)
    cues = cues.mask(cues == "")
    if group_columns > 1:  # a name may signal one column and not another
        return cues
    owners = (
        pd.DataFrame({"cue": cues, "group": groups})[groups != UNKNOWN].dropna().drop_duplicates()
    )
    if len(shared := owners[owners.cue.duplicated(keep=False)]):
        cue = shared.cue.iloc[0]
        first, second, *_ = shared.group[shared.cue == cue]
        raise InputError(
            f"{table.path}: the cue {cue!r} stands for both {first} and {second}. Keep it in one "
            "group, or leave out --cue."
        )
    return cues


def _control(table: InputTable, column: str) -> pd.Series:
    """Numbers where the column is numbers, and otherwise labels. A code is a label."""
    if _CODE.fullmatch(column_key(column)):
        return labels_of(table, column)
    cells, typed = table[column], table.numbers(column)
    numbers, codes = without_codes(table, column, typed), hmda.codes_for_no_value(column)
    unread = list(cells[numbers.isna()].unique())
    blanks = [cell for cell in unread if is_missing(cell) or label_key(cell) in codes]
    given = numbers.notna() | (typed.isna() & ~cells.isin(blanks))
    if not given.any() or np.isfinite(numbers[given]).mean() < _NUMERIC:
        return labels_of(table, column, MAX_LEVELS)
    if unread:
        table.notes.append(
            f"Rows with no number in {column!r} ({shown((c or '(empty)' for c in unread), 4)}), "
            f"which are adjusted for as a kind of their own: {numbers.isna().sum():,}."
        )
    return numbers
