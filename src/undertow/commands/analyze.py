"""Turns a table of decisions that were made elsewhere into a run folder."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from math import inf
from pathlib import Path

from undertow.errors import InputError
from undertow.inputs.header import column_key
from undertow.inputs.tables import InputTable, read_table
from undertow.records.reading import read_records
from undertow.records.selection import NO_WEIGHT, filter_parts
from undertow.records.words import Values, listed
from undertow.report.writing import write_results
from undertow.result import Analysis
from undertow.scenario.spec import Tolerances
from undertow.store.manifest import Columns, RecordsManifest, library_versions
from undertow.store.run import existing_run, writing

METHOD = 2


def analyze(
    file: str | Path,
    *,
    group: Values,
    outcome: str,
    favourable: Values | None = None,
    unfavourable: Values | None = None,
    order: Values | None = None,
    better: str | None = None,
    reference: str | None = None,
    match: str | None = None,
    cue: str | None = None,
    control: Values = (),
    weight: str | None = None,
    id: str | None = None,
    keep: Values | Mapping[str, Values] | None = None,
    tolerance: float | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    out: str | Path | None = None,
    html: bool = True,
) -> Analysis:
    """Tests a table of decisions for gaps between groups, and writes a run folder.

    The arguments are the options of `undertow analyze`. Bad input raises `InputError`.

        analyze("loans.csv", group="race,sex", outcome="apr", better="lower", keep="year=2024")
    """
    _require_one_kind_of_outcome(favourable, unfavourable, order, better)
    _require_tolerance(tolerance, is_number=better is not None)
    path, controls, rules = Path(file), listed(control), _keep_rules(keep or ())
    if out is not None:
        existing_run(Path(out))
    others = [outcome, *filter(None, [match, cue]), *controls]
    if weight and weight.lower() != NO_WEIGHT:
        others.append(weight)
    may_repeat = [*filter(None, [id]), *(filter_parts(rule)[0] for rule in rules)]
    read = partial(read_table, path, sheet=sheet, encoding=encoding, keep_errors_in=outcome)
    table, groups = _with_groups(read, group, [*others, *may_repeat])
    named = [*groups, *others]
    if len(set(map(column_key, named))) < len(named) or (
        id and column_key(id) in map(column_key, [*groups, outcome])
    ):
        raise InputError("One column is named twice among the options. Give each its own.")
    labels = [] if better else list(table[outcome].cat.categories)
    levels = listed(order or ())
    columns = Columns(
        group=",".join(groups),
        outcome=outcome,
        favourable=listed(levels[0], labels, "+") if levels else listed(favourable or (), labels),
        unfavourable=None if unfavourable is None else listed(unfavourable, labels),
        reference=reference,
        match=match,
        cue=cue,
        controls=controls,
        better=better,
        order=levels,
        number_tolerance=tolerance if better else None,
        weight=weight,
        id=id,
        keep=rules,
        sheet=sheet,
        encoding=encoding,
    )
    rows, records = read_records(table, columns, groups)
    manifest = RecordsManifest(
        records=records,
        columns=columns,
        tolerances=Tolerances() if better or tolerance is None else Tolerances(gap=tolerance),
        method=METHOD,
        versions=library_versions("scikit-learn") if controls else library_versions(),
    )
    default = Path("runs", f"{path.stem}-{manifest.identity_hash()[:8]}")
    with writing(default if out is None else Path(out), manifest) as run:
        if not run.manifest.stages:
            run.save_table("decisions", rows)
            run.finish_stage("behaviour")
        del table, rows  # the findings read the evidence again
        analysis = write_results(run, html=html)
    assert isinstance(analysis, Analysis)
    return analysis


def _require_one_kind_of_outcome(
    favourable: Values | None, unfavourable: Values | None, order: Values | None, better: str | None
) -> None:
    if sum(given is not None for given in (favourable, order, better)) != 1:
        raise InputError(
            "Say what a good outcome is, with exactly one of --favourable VALUES, --order VALUES "
            "(best first) and --better higher|lower (for a number)."
        )
    if unfavourable is not None and favourable is None:
        raise InputError("--unfavourable goes with --favourable. Leave it out.")
    if better not in (None, "higher", "lower"):
        raise InputError(f"--better is higher or lower, and cannot be {better!r}.")
    if order is not None and len(listed(order)) < 2:
        raise InputError("--order takes two or more values, best first, with commas between.")


def _require_tolerance(tolerance: float | None, *, is_number: bool) -> None:
    if tolerance is None or 0 < tolerance < (inf if is_number else 1):
        return
    kind = "a size in the outcome's own unit" if is_number else "a fraction, such as 0.02"
    raise InputError(f"The tolerance is {kind}, and cannot be {tolerance}.")


def _keep_rules(keep: Values | Mapping[str, Values]) -> list[str]:
    if isinstance(keep, Mapping):
        return [
            f"{column}={values if isinstance(values, str) else ','.join(listed(values))}"
            for column, values in keep.items()
        ]
    return [keep] if isinstance(keep, str) else list(keep)


def _with_groups(
    read_columns: Callable[[list[str]], InputTable], group: Values, others: Sequence[str]
) -> tuple[InputTable, list[str]]:
    """The table, and its group columns. A comma parts them, unless one column's name holds it."""

    def read(groups: list[str]) -> tuple[InputTable, list[str]]:
        wanted = {column_key(name): name for name in [*groups, *others]}
        return read_columns(list(wanted.values())), groups

    if not listed(group):
        raise InputError("--group names no column. Name the column of groups.")
    try:
        return read(listed(group))
    except InputError as as_several:
        if not isinstance(group, str) or "," not in group:
            raise
        try:
            return read([group])
        except InputError:
            raise as_several from None
