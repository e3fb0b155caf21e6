"""Takes applicants' details out of a result, before the documents that get mailed are made from it.

report.html, summary.pdf, the figures and compare.html quote a user's value only if enough people
share it (see `undertow.inputs.rare_values`). They are all made from the copy that `without_details`
returns, so no section has to apply the rule itself. Every figure in the copy is the original's.
"""

import copy
import json
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, is_dataclass, replace
from typing import TypeVar, cast

import pandas as pd

from undertow.inputs.labels import label_key
from undertow.inputs.rare_values import FEWEST_PEOPLE, rare_values
from undertow.records.evidence import CONTROL, GROUP, UNKNOWN
from undertow.result import Analysis, Result, findings_of
from undertow.scenario.profiles import ROW, ROW_NUMBER, distinct_applicants, fields_of
from undertow.store.manifest import Records, RecordsManifest
from undertow.store.run import Folder

_WITHHELD = "(withheld)"
_NOTE = (
    f"Values that fewer than {FEWEST_PEOPLE} people share are not quoted here. result.json has "
    "them, and so does a report made with --show-applicants."
)
# An amount of up to seven digits, or one word in lower case, points to nobody. In a finished
# sentence it could not be told from the report's own figures and words, either.
_ANONYMOUS = re.compile(r"\W{0,2}(\d{1,3}([,.]\d{3})+|\d{0,7})([.,]\d+)?\W?|[a-z]+")
_WORD = re.compile(r"\w+")
_T = TypeVar("_T")


@dataclass
class Aliases:
    """Aliases numbers the rare values, so that one value has one alias in all runs of a page."""

    given: dict[str, dict[str, str]] = field(default_factory=dict)  # by noun, then by value

    def of(self, values: Iterable[str], noun: str) -> dict[str, str]:
        """Return an alias such as `(rare group 1)` for each value."""
        aliases = self.given.setdefault(noun, {})
        return {v: aliases.setdefault(v, f"(rare {noun} {len(aliases) + 1})") for v in values}


def without_details(result: Result | Analysis, aliases: Aliases | None = None) -> Result | Analysis:
    """Return a copy of a result in whose text there is no value that few people share."""
    if result.behaviour is None:
        return result
    if isinstance(result, Analysis):
        return _analysis_without_details(result, aliases or Aliases())
    return _audit_without_details(result) if result.manifest.applicants else result


class _RenamedRun(Folder[RecordsManifest]):
    """An analysis whose evidence is read with aliases in place of its rare labels."""

    def __init__(self, result: Analysis, records: Records, rows: pd.DataFrame) -> None:
        super().__init__(result.path, result.manifest.model_copy(update={"records": records}))
        self._rows = rows

    def table(self, name: str) -> pd.DataFrame:
        return self._rows


def _analysis_without_details(result: Analysis, aliases: Aliases) -> Analysis:
    """Rename the rare labels in the evidence, and find everything again if any was quoted.

    A label can be any word, even one that the report itself uses, so replacing it in finished
    sentences would not be safe.
    """
    records, rows = result.manifest.records, result.evidence()
    rare = {
        column: _rare_labels(rows, column, result.manifest)
        for column in rows
        if column in ("group", "label") or column.startswith((GROUP, CONTROL))
        if isinstance(rows[column].dtype, pd.CategoricalDtype)
    }
    if parts := [column for column in rare if column.startswith(GROUP)]:
        # An intersection is named by its parts, however few people it holds.
        has_rare_part = rows[parts].isin({part: rare[part] for part in parts}).any(axis=1)
        rare["group"] = sorted(set(rows.group[has_rare_part]) - {UNKNOWN})
    outcomes = {label: n for kind in records.counted_as.values() for label, n in kind.items()}
    if "label" not in rare:  # the run has only each label's count
        rare["label"] = rare_values(pd.Series(list(outcomes)), pd.Series(list(outcomes.values())))
    rare["label"] = [label for label in rare["label"] if label in outcomes]

    findings_text = result.to_json()
    names: dict[str, dict[str, str]] = {}
    is_quoted = False
    for column, labels in rare.items():
        quoted = [x for x in labels if json.dumps(x, ensure_ascii=False)[1:-1] in findings_text]
        is_quoted |= bool(quoted)
        noun = "group" if column in ("group", *parts) else "value"
        names[column] = aliases.of(labels if column == "label" else quoted, noun)
    if not any(names.values()):
        return result

    records = _renamed_records(records, names)
    if is_quoted:
        for column in rows.columns.intersection(list(names)):
            rows[column] = rows[column].cat.rename_categories(names[column])
        result = cast(Analysis, findings_of(_RenamedRun(result, records, rows)))
    counted_as = {
        kind: _with_aliases_merged(counts, set(names["label"].values()))
        for kind, counts in records.counted_as.items()
    }
    records = records.model_copy(update={"counted_as": counted_as})
    return replace(result, manifest=result.manifest.model_copy(update={"records": records}))


def _rare_labels(rows: pd.DataFrame, column: str, manifest: RecordsManifest) -> list[str]:
    """Return a column's rare labels, apart from those that the user typed in an option."""
    if "person" in rows:
        rows = rows[["person", column]].drop_duplicates()
    is_counted = "weight" in rows and manifest.records.weights_are_counts
    options = manifest.columns
    ranked = [label for level in options.order for label in level.split("+")]
    typed = [*options.favourable, *(options.unfavourable or []), *ranked, options.reference or ""]
    public = {UNKNOWN, *map(label_key, typed)}
    rare = rare_values(rows[column], rows.weight if is_counted else None)
    return [label for label in rare if label_key(label) not in public]


def _renamed_records(records: Records, names: dict[str, dict[str, str]]) -> Records:
    """Return the manifest's account of the file with aliases. `names` has them by column."""
    reference = names["group"].get(records.reference, records.reference)
    notes = [note.replace(f"is {records.reference},", f"is {reference},") for note in records.notes]
    changes = {
        "reference": reference,
        "references": {
            column: names[GROUP + column].get(group, group)
            for column, group in records.references.items()
        },
        "counted_as": {
            kind: {names["label"].get(label, label): people for label, people in counts.items()}
            for kind, counts in records.counted_as.items()
        },
        "notes": [*notes, _NOTE],
    }
    return records.model_copy(update=changes)


def _with_aliases_merged(counts: dict[str, int], aliases: set[str]) -> dict[str, int]:
    common = {label: people for label, people in counts.items() if label not in aliases}
    if len(common) == len(counts):
        return counts
    return common | {"(rare values)": sum(counts.values()) - sum(common.values())}


def _audit_without_details(result: Result) -> Result:
    """Withhold every rare cell of the applicant file, wherever a finding has repeated one."""
    profiles = result.evidence("profiles")
    texts: set[str] = set()

    def collect(text: str) -> str:
        texts.add(text)
        return text

    _rewritten_result(result, collect, profiles)
    quoted = _rare_cells_in("\n".join(texts), profiles, result.manifest.scenario.model_dump_json())
    longest_first = "|".join(map(re.escape, sorted(quoted, key=len, reverse=True)))
    rare_cell = re.compile(rf"(?<!\w)(?:{longest_first})(?!\w)")
    return _rewritten_result(
        result, lambda text: rare_cell.sub(_WITHHELD, text) if quoted else text, profiles
    )


def _rare_cells_in(text: str, profiles: pd.DataFrame, scenario_text: str) -> set[str]:
    """Return the rare cells that occur in `text`. What the scenario says is no one's detail."""
    one_row_each = profiles[~pd.Series(distinct_applicants(profiles), profiles.index).duplicated()]
    words = set(_WORD.findall(text))
    quoted = set()
    for column in [*fields_of(profiles), ROW]:
        cells = one_row_each[column]
        # The copies of an applicant may have ids of their own.
        only_in_copies = set(profiles[column]) - set(cells)
        for cell in [*rare_values(cells), *only_in_copies]:
            first_word = _WORD.search(cell)
            may_occur = first_word and first_word[0] in words and not _ANONYMOUS.fullmatch(cell)
            if may_occur and cell in text and cell not in scenario_text:
                quoted.add(cell)
    return quoted


def _rewritten_result(result: Result, edit: Callable[[str], str], profiles: pd.DataFrame) -> Result:
    """Return a copy with each text in its findings edited, and its cases known by row number."""

    def rewritten(value: _T) -> _T:
        changed: object = value
        if isinstance(value, str):
            changed = edit(value)
        elif isinstance(value, dict):
            changed = {rewritten(key): rewritten(item) for key, item in value.items()}
        elif isinstance(value, list | tuple) and type(value) in (list, tuple):
            changed = type(value)(map(rewritten, value))
        elif is_dataclass(value):
            changed = copy.copy(value)
            attributes = vars(changed)
            attributes.update({name: rewritten(item) for name, item in attributes.items()})
            if attributes.get("row") and "profile" in attributes:
                attributes["row"] = row_number(attributes["profile"])
        return cast(_T, changed)

    def row_number(profile: int) -> str | None:
        """An id may be anything, such as a Social Security number, so it is never shown."""
        return str(profiles[ROW_NUMBER].iloc[profile]) if ROW_NUMBER in profiles else None

    return replace(
        result,
        verdicts={stage: rewritten(verdict) for stage, verdict in result.verdicts.items()},
        findings={stage: rewritten(findings) for stage, findings in result.findings.items()},
        by_attribute={
            name: _rewritten_result(part, edit, profiles)
            for name, part in result.by_attribute.items()
        },
    )
