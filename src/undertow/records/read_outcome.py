"""Reads the column of outcomes as decisions, as ordered options or as numbers."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import pandas as pd

from undertow.errors import InputError
from undertow.inputs.labels import label_key
from undertow.inputs.tables import InputTable, recoded
from undertow.outcomes.english import past_tense
from undertow.records import hmda
from undertow.records.evidence import SET_ASIDE
from undertow.records.no_value import without_codes
from undertow.records.words import (
    is_neither_yes_nor_no,
    is_withdrawal,
    labels_of,
    listed,
    no_decision_status,
    shown,
)
from undertow.store.manifest import Columns

MAX_OUTCOMES = 50
# A loan is granted or refused, and a test passed or failed. Beside a denial, these are faults.
_DENIAL_OR_FAULT = {"refused", "refusal", "failed", "failure", "none"}
_YES = {"yes", "y", "true", "1"}
_MOST_MESSAGES = 100_000  # errors may each have a text of their own


@dataclass(frozen=True)
class Outcomes:
    status: pd.Series
    value: pd.Series  # a number, or an option's place from 0 for the best. NaN with no decision
    label: pd.Series  # the cell, unless it is a number


def read_outcomes(table: InputTable, columns: Columns, filtered_out: pd.Series) -> Outcomes:
    """`filtered_out` marks the rows that `--keep` rejects for their outcome."""
    read = _numbers(table, columns) if columns.better else _options(table, columns)
    status = read.status.astype(pd.CategoricalDtype(sorted({*read.status.unique(), SET_ASIDE})))
    return Outcomes(status.mask(filtered_out, SET_ASIDE), read.value.mask(filtered_out), read.label)


def counted_as(rows: pd.DataFrame, *, is_number: bool) -> dict[str, dict[str, int]]:
    """How many people had each value, by what it was counted as."""
    kinds = {"neither": rows.value.isna()}
    if not is_number:
        kinds = {"favourable": rows.value == 0, "unfavourable": rows.value > 0, **kinds}
    counted: dict[str, dict[str, int]] = {"favourable": {}, "unfavourable": {}}
    for kind, marked in kinds.items():
        people = rows.weight[marked].groupby(rows.label[marked], observed=True).sum()
        commonest = people.nlargest(MAX_OUTCOMES)
        counted[kind] = {label or "(empty)": round(n) for label, n in sorted(commonest.items())}
        if len(people) > MAX_OUTCOMES:
            counted[kind]["(others)"] = round(people.sum() - commonest.sum())
    return counted


def _numbers(table: InputTable, columns: Columns) -> Outcomes:
    cells, typed = table[columns.outcome], table.numbers(columns.outcome)
    values = without_codes(table, columns.outcome, typed)
    codes = hmda.codes_for_no_value(columns.outcome)
    labels = cells.where(values.isna()).cat.remove_unused_categories()
    words = [
        word
        for word in cells[typed.isna()].unique()
        if not (no_decision_status(word) or label_key(word) in codes)
    ]
    if values.count() <= labels.isin(words).sum():
        raise InputError(
            f"{table.path}: --better needs numbers, and the column {columns.outcome!r} holds "
            f"{shown(words) or 'none'}. For words, use --favourable or --order."
        )
    statuses = [*map(_status_without_decision, labels.cat.categories), "answered"]
    places, distinct = pd.factorize(pd.Index(statuses))
    status = pd.Series(pd.Categorical.from_codes(places[labels.cat.codes], distinct), cells.index)
    return Outcomes(status, values, labels)


def _status_without_decision(label: str) -> str:
    return no_decision_status(label) or (SET_ASIDE if is_withdrawal(label) else "unreadable")


def _options(table: InputTable, columns: Columns) -> Outcomes:
    cells = labels_of(table, columns.outcome, _MOST_MESSAGES)
    labels = list(cells.cat.categories)
    decisions = [label for label in labels if not no_decision_status(label)]
    if len(decisions) > MAX_OUTCOMES:
        raise InputError(
            f"{table.path}: the column {columns.outcome!r} has {len(decisions):,} different "
            f"values, and the limit is {MAX_OUTCOMES}. Merge them, or use --better for a number."
        )
    is_hmda = hmda.is_action(columns.outcome, labels)
    place = _named_places(table, columns, labels, is_hmda=is_hmda)
    if columns.unfavourable is None and not columns.order:
        unnamed = [label for label in labels if label_key(label) not in place]
        _require_no_synonym(table, columns, unnamed)
        place |= dict.fromkeys(_unfavourable(table, unnamed, is_hmda=is_hmda), 1)

    def status(label: str) -> str:
        if label_key(label) in place:
            return "answered"
        if is_hmda and label_key(label) in hmda.ACTIONS:
            return SET_ASIDE
        return _status_without_decision(label)

    if is_hmda:
        aside = sorted({*map(label_key, labels)} & hmda.ACTIONS.keys() - place.keys())
        if meanings := "; ".join(f"{code}, {hmda.ACTIONS[code]}" for code in aside):
            table.notes.append(f"HMDA's codes that are no denial, and were set aside: {meanings}.")
    places = np.array([place.get(label_key(label), np.nan) for label in labels])
    values = pd.Series(places[cells.cat.codes], cells.index)
    return Outcomes(recoded(cells, list(map(status, labels))), values, cells)


def _named_places(
    table: InputTable, columns: Columns, labels: list[str], *, is_hmda: bool
) -> dict[str, int]:
    """The place of each value that the options name, by its key."""
    levels = [listed(level, labels, "+") for level in columns.order]
    levels = levels or [columns.favourable, columns.unfavourable or []]
    keys = [set(map(label_key, level)) for level in levels]
    times = Counter(key for level in keys for key in level)
    if not keys[0] or max(times.values()) > 1:
        raise InputError("Give at least one favourable value, and none that is unfavourable too.")
    absent = times.keys() - set(map(label_key, labels)) - set(hmda.ACTIONS if is_hmda else ())
    others = [k for k in labels if label_key(k) not in times and not no_decision_status(k)]
    # With one other value, nobody was favoured. With more, one of them may be what was meant.
    if absent and len(others) > (0 if keys[1] else 1):
        raise InputError(
            f"{table.path}: the column {columns.outcome!r} never holds {min(absent)!r}. Choose "
            f"from: {shown(filter(None, labels), MAX_OUTCOMES)}."
        )
    return {key: place for place, level in enumerate(keys) for key in level}


def _require_no_synonym(table: InputTable, columns: Columns, unnamed: list[str]) -> None:
    """Where two systems' records were joined, `Approve` or `TRUE` must not count as a denial."""

    def forms(label: str) -> set[str]:
        key = label_key(label)
        return _YES if key in _YES else {key, label_key(past_tense(key))}

    for good in columns.favourable:
        if same := [label for label in unnamed if label and forms(label) & forms(good)]:
            raise InputError(
                f"{table.path}: the column {columns.outcome!r} holds {shown(same)} beside the "
                f"favourable {good!r}. Add it to --favourable, or else to --unfavourable."
            )


def _unfavourable(table: InputTable, unnamed: list[str], *, is_hmda: bool) -> set[str]:
    """The keys of the values that count as unfavourable when none is named."""
    if is_hmda:
        return hmda.DENIED & set(map(label_key, unnamed))
    keys = {label_key(label) for label in unnamed if not no_decision_status(label)}
    found = _DENIAL_OR_FAULT & set(map(label_key, unnamed))
    if not found or not all(map(is_neither_yes_nor_no, keys)):
        return keys
    table.notes.append(f"Counted as unfavourable, as no other value is a denial: {shown(found)}.")
    return keys | found
