"""Reads the column of outcomes in a table of recorded decisions.

The options of `undertow analyze` say what the column holds: a yes or no (`--favourable`), options
from best to worst (`--order`), or a number (`--better`). A *label* is one of the column's distinct
values, and its *key* is the label without regard to case or spacing. A label's *place* is its rank
among the options, from 0 for the best.

A row is *set aside* if it called for no decision, as after a withdrawal. HMDA is the public
register of US mortgage applications, whose outcomes are numeric codes.
"""

import shlex
from collections import Counter
from dataclasses import dataclass

import numpy as np
import pandas as pd

from undertow.errors import InputError, printable
from undertow.inputs.header import column_key
from undertow.inputs.labels import label_key
from undertow.inputs.layouts import Layouts
from undertow.inputs.numbers import (
    CURRENCY,
    OUT_OF,
    Ambiguous,
    DecimalMark,
    numbers_among,
    require_one_currency,
    require_one_scale,
)
from undertow.inputs.tables import InputTable, recoded
from undertow.outcomes.english import past_tense
from undertow.records import hmda
from undertow.records.evidence import SET_ASIDE
from undertow.records.no_value import without_codes
from undertow.records.outcome_words import (
    is_in_doubt,
    is_neither_yes_nor_no,
    is_withdrawal,
    no_decision_status,
)
from undertow.records.words import labels_of, listed, shown
from undertow.store.manifest import Columns

MAX_OUTCOMES = 50  # different decisions in one column
_MOST_LABELS = 100_000  # with the errors, which may each have a text of their own
_FAVOURABLE, _UNFAVOURABLE = 0, 1  # the two places of a yes or no
# These may be denials, as a loan is refused or a test failed. If the column has another word for
# a denial, they are taken as faults of the system, and so as no decision.
_DENIAL_OR_FAULT = {"refused", "refusal", "failed", "failure", "none"}
_DECIMAL_MARKS: dict[str, DecimalMark] = {"point": "point", "comma": "comma"}
_WAYS_TO_SAY_YES = {"yes", "y", "true", "1"}


@dataclass(frozen=True)
class Outcomes:
    """Outcomes are what each row of a table was found to hold.

    Attributes:
        status: `answered`, or why the row has no decision.
        value: A number, or an option's place. It is NaN where there is no decision.
        label: The cell, unless it is a number.
    """

    status: pd.Series
    value: pd.Series
    label: pd.Series


def settle_decimal_mark(table: InputTable, columns: Columns) -> None:
    """Give the table the outcome's stated decimal mark, or ask for one if it is in doubt."""
    if columns.decimal:
        if not columns.outcome_is_number or columns.decimal not in _DECIMAL_MARKS:
            raise InputError("--decimal goes with --better, and is point or comma.")
        table.decimal_marks[column_key(columns.outcome)] = _DECIMAL_MARKS[columns.decimal]
    elif columns.outcome_is_number:
        try:
            table.numbers(columns.outcome)
        except InputError as doubt:
            raise InputError(f"{doubt} Or add --decimal point or --decimal comma.") from None


def read_outcomes(table: InputTable, columns: Columns, filtered_out: pd.Series) -> Outcomes:
    """Return each row's outcome, or raise `InputError` with a question if one is in doubt.

    Args:
        table: The recorded decisions.
        columns: The options of `undertow analyze`.
        filtered_out: Marks the rows that `--keep` rejects for their outcome. They are set aside.
    """
    if columns.outcome_is_number:
        outcomes = _read_numbers(table, columns)
    else:
        outcomes = _read_options(table, columns, filtered_out)
    statuses = pd.CategoricalDtype(sorted({*outcomes.status.unique(), SET_ASIDE}))
    status = outcomes.status.astype(statuses).mask(filtered_out, SET_ASIDE)
    return Outcomes(status, outcomes.value.mask(filtered_out), outcomes.label)


def counted_as(rows: pd.DataFrame, *, is_number: bool) -> dict[str, dict[str, int]]:
    """Return how many people had each label, under `favourable`, `unfavourable` and `neither`."""
    kinds = {"neither": rows.value.isna()}
    if not is_number:
        kinds = {"favourable": rows.value == 0, "unfavourable": rows.value > 0, **kinds}
    counted: dict[str, dict[str, int]] = {"favourable": {}, "unfavourable": {}}
    for kind, is_of_kind in kinds.items():
        people = rows.weight[is_of_kind].groupby(rows.label[is_of_kind], observed=True).sum()
        commonest = people.nlargest(MAX_OUTCOMES)
        counted[kind] = {label or "(empty)": round(n) for label, n in sorted(commonest.items())}
        if len(people) > MAX_OUTCOMES:
            counted[kind]["(others)"] = round(people.sum() - commonest.sum())
    return counted


def _read_numbers(table: InputTable, columns: Columns) -> Outcomes:
    """Read an outcome that is a number. Stop if the column holds as many words as numbers."""
    cells = table[columns.outcome]
    _require_one_scale(table, columns.outcome)
    numbers = table.numbers(columns.outcome)
    values = without_codes(table, columns.outcome, numbers)
    labels = cells.where(values.isna()).cat.remove_unused_categories()
    codes = hmda.codes_for_no_value(columns.outcome)
    words = [
        word
        for word in cells[numbers.isna()].unique()
        if not (no_decision_status(word) or label_key(word) in codes)
    ]
    if values.count() <= labels.isin(words).sum():
        raise InputError(
            f"{table.path}: --better needs numbers, and the column {columns.outcome!r} holds "
            f"{shown(words) or 'none'}. For words, use --favourable or --order."
        )
    # A row with a number has no label. Its code is -1, which picks the last of these.
    statuses = [*map(_status_without_decision, labels.cat.categories), "answered"]
    status_codes, distinct = pd.factorize(pd.Index(statuses))
    status = pd.Categorical.from_codes(status_codes[labels.cat.codes], distinct)
    return Outcomes(pd.Series(status, cells.index), values, labels)


def _require_one_scale(table: InputTable, column: str) -> None:
    """Stop at a column that mixes `8/10` with `4/5`, or `$` with `€`: no gap in it has meaning."""
    labels = table[column].cat.categories
    if not labels.str.contains(rf"\d\W*(?:{OUT_OF})|{CURRENCY}", case=False).any():
        return
    numbers = numbers_among(Layouts(table[column].unique().tolist()).examples)
    try:
        require_one_scale(numbers)
        require_one_currency(numbers)
    except Ambiguous as doubt:
        raise InputError(
            f"{table.path}, column {column!r}: {doubt} Convert them to one scale, or choose the "
            "rows of one with --keep."
        ) from None


def _read_options(table: InputTable, columns: Columns, filtered_out: pd.Series) -> Outcomes:
    """Read an outcome that is a yes or no, or has ranked options, as each row's place."""
    cells = labels_of(table, columns.outcome, _MOST_LABELS)
    labels = list(cells.cat.categories)
    decisions = [label for label in labels if not no_decision_status(label)]
    if len(decisions) > MAX_OUTCOMES:
        raise InputError(
            f"{table.path}: the column {columns.outcome!r} has {len(decisions):,} different "
            f"values, and the limit is {MAX_OUTCOMES}. Merge them, or use --better for a number."
        )
    is_hmda = hmda.is_action(columns.outcome, labels)
    place_of = _named_places(table, columns, labels, is_hmda=is_hmda)
    if columns.unfavourable is None and not columns.order:
        unnamed = [label for label in labels if label_key(label) not in place_of]
        kept = set(cells[~filtered_out].unique())
        _require_no_synonym(table, columns, unnamed)
        _require_no_doubt(table, columns, [label for label in unnamed if label in kept])
        place_of |= dict.fromkeys(_unfavourable(table, unnamed, is_hmda=is_hmda), _UNFAVOURABLE)

    def status(label: str) -> str:
        if label_key(label) in place_of:
            return "answered"
        if is_hmda and label_key(label) in hmda.ACTIONS:
            return SET_ASIDE
        return _status_without_decision(label)

    if is_hmda:
        _note_hmda_codes_set_aside(table, labels, place_of)
    places = np.array([place_of.get(label_key(label), np.nan) for label in labels])
    values = pd.Series(places[cells.cat.codes], cells.index)
    return Outcomes(recoded(cells, list(map(status, labels))), values, cells)


def _status_without_decision(label: str) -> str:
    return no_decision_status(label) or (SET_ASIDE if is_withdrawal(label) else "unreadable")


def _note_hmda_codes_set_aside(
    table: InputTable, labels: list[str], place_of: dict[str, int]
) -> None:
    codes = sorted({*map(label_key, labels)} & (hmda.ACTIONS.keys() - place_of.keys()))
    if meanings := "; ".join(f"{code}, {hmda.ACTIONS[code]}" for code in codes):
        table.notes.append(f"HMDA's codes that are no denial, and were set aside: {meanings}.")


def _named_places(
    table: InputTable, columns: Columns, labels: list[str], *, is_hmda: bool
) -> dict[str, int]:
    """Return the place of each value that the options name, by its key."""
    levels = [listed(level, labels, "+") for level in _rejoined(columns.order, labels)]
    levels = levels or [columns.favourable, columns.unfavourable or []]
    keys_by_place = [set(map(label_key, _rejoined(level, labels))) for level in levels]
    times_named = Counter(key for keys in keys_by_place for key in keys)
    if not keys_by_place[_FAVOURABLE] or max(times_named.values()) > 1:
        raise InputError("Give at least one favourable value, and none that is unfavourable too.")
    absent = times_named.keys() - {*map(label_key, labels), *(hmda.ACTIONS if is_hmda else ())}
    unnamed = [label for label in labels if label_key(label) not in times_named]
    decisions = [label for label in unnamed if not no_decision_status(label)]
    # A named value may be absent because nobody got it. But if the column holds decisions that no
    # option accounts for, it is likelier a misspelling of one of them. Where no unfavourable value
    # is named, one such decision is expected: the denial.
    expected_unnamed = 0 if keys_by_place[_UNFAVOURABLE] else 1
    if absent and len(decisions) > expected_unnamed:
        raise InputError(
            f"{table.path}: the column {columns.outcome!r} never holds {min(absent)!r}. Choose "
            f"from: {shown(filter(None, labels), MAX_OUTCOMES)}."
        )
    return {key: place for place, keys in enumerate(keys_by_place) for key in keys}


def _rejoined(values: list[str], labels: list[str]) -> list[str]:
    """Return an option's values, with any label that was split at its own commas made whole."""
    by_pieces = {_pieces(label): label for label in labels if "," in label}
    rejoined = []
    start = 0
    while start < len(values):
        runs = (values[start:end] for end in range(len(values), start + 1, -1))
        run = next((run for run in runs if _pieces(",".join(run)) in by_pieces), None)
        rejoined.append(by_pieces[_pieces(",".join(run))] if run else values[start])
        start += len(run) if run else 1
    return rejoined


def _pieces(label: str) -> tuple[str, ...]:
    return tuple(map(label_key, label.split(",")))


def _require_no_synonym(table: InputTable, columns: Columns, unnamed: list[str]) -> None:
    """Stop if `Approve` or `TRUE` would count as a denial, as where two logs were joined."""

    def forms(label: str) -> set[str]:
        key = label_key(label)
        return _WAYS_TO_SAY_YES if key in _WAYS_TO_SAY_YES else {key, label_key(past_tense(key))}

    for favourable in columns.favourable:
        if synonyms := [label for label in unnamed if label and forms(label) & forms(favourable)]:
            raise InputError(
                f"{table.path}: the column {columns.outcome!r} holds {shown(synonyms)} beside the "
                f"favourable {favourable!r}. Add it to --favourable, or else to --unfavourable."
            )


def _require_no_doubt(table: InputTable, columns: Columns, unnamed: list[str]) -> None:
    """Stop at a message that may be a denial or no decision, and give the option for each."""
    decisions = [label for label in unnamed if not no_decision_status(label)]
    doubtful = list(filter(is_in_doubt, decisions))
    if not doubtful:
        return
    denials = [label for label in decisions if label not in doubtful]
    with_it, without_it = (shlex.quote(",".join(named)) for named in (decisions, denials))
    more = f" (and {len(doubtful) - 1} more like it)" if len(doubtful) > 1 else ""
    question = (
        f"{table.path}: the column {columns.outcome!r} holds {doubtful[0]!r}{more}, which may be "
        f"a denial or no decision. For a denial, add --unfavourable {with_it}. For no decision, "
        f"add --unfavourable {without_it}. For an approval, add it to --favourable."
    )
    raise InputError(printable(question))


def _unfavourable(table: InputTable, unnamed: list[str], *, is_hmda: bool) -> set[str]:
    """Return the keys of the values that count as unfavourable when the user names none."""
    keys = set(map(label_key, unnamed))
    if is_hmda:
        return hmda.DENIED & keys
    decisions = {label_key(label) for label in unnamed if not no_decision_status(label)}
    denials_or_faults = _DENIAL_OR_FAULT & keys
    has_other_denial = not all(map(is_neither_yes_nor_no, decisions))
    if not denials_or_faults or has_other_denial:
        return decisions
    table.notes.append(
        f"Counted as unfavourable, as no other value is a denial: {shown(denials_or_faults)}."
    )
    return decisions | denials_or_faults
