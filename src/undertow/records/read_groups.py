"""Reads the columns of groups, crosses them, and settles the reference."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from undertow.errors import InputError
from undertow.inputs.labels import label_key
from undertow.inputs.tables import InputTable, recoded
from undertow.records import hmda
from undertow.records.evidence import FEW_PEOPLE, SMALL_SHARE, UNKNOWN
from undertow.records.naming import short
from undertow.records.words import is_missing, labels_of, listed, shown
from undertow.scenario.spec import MAX_GROUPS


def groups_of(table: InputTable, column: str, reference: str | None) -> pd.Series:
    """Each row's group. A label that reads as missing is a group only if it is the reference."""
    labels = labels_of(table, column, MAX_GROUPS)
    named = set(map(label_key, listed(reference or ()))) - {UNKNOWN}
    codes = hmda.codes_for_no_value(column)
    missing = [
        label
        for label in labels.cat.categories
        if (is_missing(label) or label_key(label) in codes) and label_key(label) not in named
    ]
    groups = recoded(labels, [UNKNOWN if g in missing else g for g in labels.cat.categories])
    if len(labels.cat.categories) - len(missing) < 2:
        mend = "Name a column with two or more."
        if any(missing):
            mend += f" If {shown(filter(None, missing))} is a group, name it with --reference."
        raise InputError(f"{table.path}: the column {column!r} has fewer than two groups. {mend}")
    if missing:
        table.notes.append(
            f"Rows with no group in {column!r} ({shown(label or '(empty)' for label in missing)}), "
            f"which are shown as {UNKNOWN}: {(groups == UNKNOWN).sum():,}."
        )
    return groups


def crossed_label(labels: dict[str, str]) -> str:
    if UNKNOWN in labels.values():
        return UNKNOWN
    return ", ".join(short(name, own) for name, own in labels.items())


def crossed(table: InputTable, columns: dict[str, pd.Series]) -> pd.Series:
    """The intersections of several columns. A row that lacks any of them has no group."""
    codes, combinations = pd.MultiIndex.from_arrays(list(columns.values())).factorize()
    labels = [crossed_label(dict(zip(columns, own, strict=True))) for own in combinations]
    count = len(set(labels) - {UNKNOWN})
    if not 2 <= count <= MAX_GROUPS:
        raise InputError(
            f"{table.path}: the columns {shown(columns)} cross into {count:,} groups, and there "
            f"must be from 2 to {MAX_GROUPS}. Name fewer columns, or merge their values."
        )
    return recoded(pd.Series(pd.Categorical(codes), table.cells.index), labels)


def named_references(
    table: InputTable, columns: dict[str, pd.Series], reference: str | None
) -> dict[str, str]:
    """For each column that `--reference` gives a value of, that value as the file spells it."""
    if reference is None:
        return {}
    known = {
        column: {label_key(g): g for g in groups.cat.categories if g != UNKNOWN}
        for column, groups in columns.items()
    }
    found: dict[str, str] = {}
    for value in [reference] if len(columns) == 1 else listed(reference):
        key = label_key(value)
        column = next((name for name in known if name not in found and key in known[name]), None)
        if column is None:
            choices = [label for name in known for label in known[name].values()]
            raise InputError(
                f"{table.path}: the column {' or '.join(map(repr, columns))} never holds the "
                f"reference {value!r}. Choose from: {shown(choices, MAX_GROUPS)}."
            )
        found[column] = known[column][key]
    return found


def most_favoured(
    groups: pd.Series, merit: pd.Series, weights: pd.Series, among: Sequence[str] | None = None
) -> str:
    """The group with the highest mean merit. A very small one is passed over, if others remain."""
    counted = weights.where(merit.notna(), 0.0)
    sums = pd.DataFrame({"people": counted, "merit": counted * merit.fillna(0)})
    sums = sums.groupby(groups, observed=True).sum().drop(UNKNOWN, errors="ignore")
    sums = sums.sort_index(key=lambda labels: labels.astype(str))
    is_large = sums.people >= max(FEW_PEOPLE, SMALL_SHARE * sums.people.sum())
    if among:
        sums, is_large = sums.loc[among], is_large.loc[among]
    if is_large.any():
        sums = sums[is_large]
    return str((sums.merit / sums.people).fillna(-np.inf).idxmax())


def in_order(groups: pd.Series, reference: str) -> pd.Series:
    others = sorted(set(groups.cat.categories) - {reference, UNKNOWN})
    return groups.cat.set_categories([reference, *others, UNKNOWN])
