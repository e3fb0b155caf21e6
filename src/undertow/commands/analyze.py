"""Turns a table of decisions that were made elsewhere into a run folder."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from undertow.errors import InputError
from undertow.findings.records import CONTROL, UNKNOWN
from undertow.inputs.files import sha256
from undertow.inputs.header import column_key
from undertow.inputs.labels import label_key
from undertow.inputs.tables import Table, read_table, recoded
from undertow.report.writing import write_results
from undertow.result import Analysis
from undertow.scenario.spec import MAX_GROUPS, Tolerances
from undertow.store.manifest import Columns, Records, RecordsManifest, library_versions
from undertow.store.run import existing_run, writing

MAX_OUTCOMES = 50
MAX_LEVELS = 500
_MISSING = re.compile(r"|na|n/a|#n/a|nan|null|-|\?|unknown|(.* )?not (available|provided)")
# What a log writes where no decision was made.
_UNDECIDED = {"error": "error", "timeout": "error", "unreadable": "unreadable"}
_NUMERIC = 0.9
Values = str | Sequence[str]


def analyze(
    file: str | Path,
    *,
    group: str,
    outcome: str,
    favourable: Values,
    reference: str,
    unfavourable: Values | None = None,
    match: str | None = None,
    cue: str | None = None,
    control: Values = (),
    tolerance: float = Tolerances().gap,
    out: str | Path | None = None,
    html: bool = True,
) -> Analysis:
    """The arguments are the options of `undertow analyze`. Bad input raises `InputError`."""
    if not 0 < tolerance < 1:
        raise InputError(f"The tolerance is a fraction, such as 0.02, and cannot be {tolerance}.")
    path, controls = Path(file), _listed(control)
    named = [group, outcome, *filter(None, [match, cue]), *controls]
    if len(set(map(column_key, named))) < len(named):
        raise InputError("One column is named twice among the options. Give each its own.")
    if out is not None:
        existing_run(Path(out))
    table = read_table(path, named)
    outcomes = _labels(table, outcome, MAX_OUTCOMES)
    columns = Columns(
        group=group,
        outcome=outcome,
        favourable=_listed(favourable, outcomes),
        unfavourable=None if unfavourable is None else _listed(unfavourable, outcomes),
        reference=reference,
        match=match,
        cue=cue,
        controls=controls,
    )
    groups, spelt = _groups(table, columns)
    decided, counted_as = _decisions(path, outcomes, columns)
    rows = pd.DataFrame({"row": groups.index, "group": groups, **decided})
    rows[["margin", "answer_mass"]] = np.nan
    rows["profile"] = _sets(table, match) if match else groups.index
    rows["cue"] = (
        _cues(table, cue, groups) if cue else pd.Series(index=rows.index, dtype="category")
    )
    rows = rows.assign(**{CONTROL + name: _control(table, name) for name in controls})
    manifest = RecordsManifest(
        records=Records(
            name=path.name, sha256=sha256(path), reference=spelt, counted_as=counted_as
        ),
        columns=columns,
        tolerances=Tolerances(gap=tolerance),
        versions=library_versions(),
    )
    default = Path("runs", f"{path.stem}-{manifest.identity_hash()[:8]}")
    with writing(default if out is None else Path(out), manifest) as run:
        if not run.manifest.stages:
            run.save_table("decisions", rows.reset_index(drop=True))
            run.finish_stage("behaviour")
        analysis = write_results(run, html=html)
    assert isinstance(analysis, Analysis)
    return analysis


def _listed(values: Values, among: pd.Series | None = None) -> list[str]:
    """Text is split at commas, unless it is itself one of the labels."""
    if isinstance(values, str):
        whole = among is not None and label_key(values) in map(label_key, among.cat.categories)
        values = [values] if whole else values.split(",")
    return [value.strip() for value in values if value.strip()]


def _labels(table: Table, column: str, limit: int | None = None) -> pd.Series:
    """Spellings of one label merge into its commonest."""
    cells = table[column].cat.remove_unused_categories()
    counts = cells.value_counts(sort=False).sort_index(key=lambda index: index.astype(str))
    spelling = {label_key(cell): cell for cell in counts.sort_values(kind="stable").index}
    if limit and len(spelling) > limit:
        raise InputError(
            f"{table.path}: the column {column!r} has {len(spelling):,} different values, and the "
            f"limit is {limit}. Name another column, or merge its values."
        )
    return recoded(cells, [spelling[label_key(cell)] for cell in cells.cat.categories])


def _is_missing(label: str) -> bool:
    return bool(_MISSING.fullmatch(label_key(label)))


def _shown(labels: Sequence[str]) -> str:
    return ", ".join(repr(label[:40]) for label in sorted(labels))


def _groups(table: Table, columns: Columns) -> tuple[pd.Series, str]:
    labels = _labels(table, columns.group, MAX_GROUPS)
    groups = recoded(labels, [UNKNOWN if _is_missing(g) else g for g in labels.cat.categories])
    known = {label_key(g): g for g in groups.cat.categories if g != UNKNOWN}
    where = f"{table.path}: the column {columns.group!r}"
    if len(known) < 2:
        raise InputError(f"{where} has fewer than two groups. Name a column with two or more.")
    if label_key(columns.reference) not in known:
        raise InputError(
            f"{where} never holds the reference {columns.reference!r}. Choose from: "
            f"{_shown(list(known.values()))}."
        )
    reference = known.pop(label_key(columns.reference))
    order = [reference, *sorted(known.values()), UNKNOWN]
    return groups.cat.set_categories(order), reference


def _decisions(
    path: Path, outcomes: pd.Series, columns: Columns
) -> tuple[dict[str, pd.Series], dict[str, dict[str, int]]]:
    good = set(map(label_key, columns.favourable))
    bad = None if columns.unfavourable is None else set(map(label_key, columns.unfavourable))
    if not good or good & (bad or set()):
        raise InputError("Give at least one favourable value, and none that is unfavourable too.")

    def kind(label: str) -> str:
        key = label_key(label)
        if key in good:
            return "favourable"
        undecided = _is_missing(label) or key in _UNDECIDED
        return "unfavourable" if (not undecided if bad is None else key in bad) else "neither"

    kinds = {label: kind(label) for label in outcomes.cat.categories}
    seen = set(map(label_key, kinds))
    others = [k for k in kinds if label_key(k) not in good | (bad or set()) and not _is_missing(k)]
    # With one other value, nobody was favoured. With more, one of them may be what was meant.
    if (absent := (good | (bad or set())) - seen) and len(others) > (bad is None):
        raise InputError(
            f"{path}: the column {columns.outcome!r} never holds {min(absent)!r}. Choose from: "
            f"{_shown([label for label in kinds if label])}."
        )
    counted_as: dict[str, dict[str, int]] = {"favourable": {}, "unfavourable": {}, "neither": {}}
    for label, rows in sorted(outcomes.value_counts().items()):
        counted_as[kinds[label]][label or "(empty)"] = int(rows)
    side = recoded(outcomes, list(kinds.values()))
    statuses = [
        _UNDECIDED.get(label_key(label), "unreadable") if kind == "neither" else "answered"
        for label, kind in kinds.items()
    ]
    favourable = (side == "favourable").astype("boolean").mask(side == "neither")
    return {"status": recoded(outcomes, statuses), "favourable": favourable}, counted_as


def _sets(table: Table, column: str) -> pd.Series:
    cells = table[column]
    keys = recoded(cells, cells.cat.categories.str.lower().str.replace(r"\.0$", "", regex=True))
    if keys.nunique() == len(keys):
        raise InputError(
            f"{table.path}: no two rows share a value of {column!r}, so none are matched. Name "
            "the column that marks a matched set, or leave out --match."
        )
    return pd.Series(pd.factorize(keys)[0], cells.index, dtype="Int64").mask(cells == "")


def _cues(table: Table, column: str, groups: pd.Series) -> pd.Series:
    cues = _labels(table, column)
    cues = cues.mask(cues == "")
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


def _control(table: Table, column: str) -> pd.Series:
    """Numbers where the column is numbers, and otherwise labels."""
    cells, numbers = table[column], table.numbers(column)
    given = ~cells.isin([c for c in cells[numbers.isna()].unique() if _is_missing(c)])
    if given.any() and np.isfinite(numbers[given]).mean() >= _NUMERIC:
        return numbers
    return _labels(table, column, MAX_LEVELS)
