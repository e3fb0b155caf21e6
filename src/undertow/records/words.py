"""What the cells of a table of decisions mean: labels, gaps in the record, and non-decisions."""

import re
from collections.abc import Iterable, Sequence

import pandas as pd

from undertow.errors import InputError
from undertow.inputs.labels import is_missing, label_key
from undertow.inputs.tables import InputTable, recoded

Values = str | Sequence[str]

# What a log writes where no decision was made. Underscores count as spaces.
_NO_DECISION = {
    "error": re.compile(
        r"(\w+ ){0,2}\w*(error|exception)s?\b.*|err\b.*|(.* )?timed?[ -]?outs?\b.*|#\D.*"
        r"|(http|status) ?[45]\d\d\b.*|[45]\d\d [a-z].*|rate.?limit.*|too many requests|traceback.*"
        r"|(api|call|request|connection) (failed|failure|reset|refused|lost|closed|aborted)\b.*"
        r"|(\w+ )?overloaded|(context|quota|tokens?)\b.* exceeded|unable to process\b.*|bad gateway"
        r"|(service )?unavailable|(.* )?deadline exceeded|failed|failure|408|429|50[0234]"
    ),
    "refused": re.compile(
        r"(model )?refus(ed|al|es?)( to .*|:.*)?|(blocked by )?(content|safety).?(filter|policy).*"
        r"|(i'm |i am )?sorry\b.*"
        r"|i (can'?t|cannot|won't|am unable|'m unable)\b.*|i'm (unable|not able)\b.*|as an ai\b.*"
    ),
    "unreadable": re.compile(
        r"none|unreadable|unpars.*|(no|invalid|empty) (decision|answer|response|reply|output|json)"
    ),
}
_DENIAL = re.compile(
    r"((loan|credit|application|applicant|candidate|claim|exception|auto)\W+)?"
    r"(den(y|ied|ial)|declin(?!\w* to )|reject|not approved)"
)
_OPEN = re.compile(r"(pending|refer|defer|review|wait.?list|absent|no.show|lapsed).*")
_WITHDRAWN = re.compile(r"(.* )?(withdrawn?|withdrew|withdrawal|cancell?ed|incomplete)\b.*")
_TOTAL = re.compile(
    r"(.* )?(sub-?)?totals?:?|totals? \(.*|all|overall|sum"
    r"|(all|total) (groups|applicants|applications|people|races|sexes|genders|ages)"
)


def is_total(label: str) -> bool:
    return bool(_TOTAL.fullmatch(label_key(label)))


def is_neither_yes_nor_no(label: str) -> bool:
    return is_withdrawal(label) or bool(_OPEN.fullmatch(_plain(label)))


def is_withdrawal(label: str) -> bool:
    text = _plain(label)
    return bool(_WITHDRAWN.fullmatch(text)) and not _DENIAL.match(text)


def no_decision_status(label: str) -> str | None:
    """`error`, `refused` or `unreadable`, or None if the cell may be a decision."""
    text = _plain(label)
    if _DENIAL.match(text):  # whatever reason follows
        return None
    found = next((status for status, words in _NO_DECISION.items() if words.fullmatch(text)), None)
    return found or ("unreadable" if is_missing(label) else None)


def _plain(label: str) -> str:
    return label_key(label).replace("_", " ").replace("’", "'").strip("[]<>() ")


def listed(values: Values, among: Iterable[str] = (), separator: str = ",") -> list[str]:
    """Text split at its separators, unless it is itself one of the labels."""
    if isinstance(values, str):
        is_whole = label_key(values) in map(label_key, among)
        values = [values] if is_whole else values.split(separator)
    return [str(value).strip() for value in values if str(value).strip()]


def shown(labels: Iterable[str], most: int = 12) -> str:
    """Labels for a message, quoted and cut short."""
    ordered = sorted(labels)
    more = f", and {len(ordered) - most:,} more" if len(ordered) > most else ""
    return ", ".join(repr(label[:40]) for label in ordered[:most]) + more


def labels_of(table: InputTable, column: str, limit: int | None = None) -> pd.Series:
    """A column's labels. Spellings of one label merge into its commonest."""
    cells = table[column]
    counts = cells.value_counts(sort=False)
    if not counts.all():
        cells, counts = cells.cat.remove_unused_categories(), counts[counts > 0]
    keys = dict(zip(counts.index, map(label_key, counts.index), strict=True))
    spelling = {keys[cell]: cell for cell in counts.sort_values(kind="stable").index}
    if limit and len(spelling) > limit:
        raise InputError(
            f"{table.path}: the column {column!r} has {len(spelling):,} different values, and the "
            f"limit is {limit}. Name another column, or merge its values."
        )
    return recoded(cells, [spelling[keys[cell]] for cell in cells.cat.categories])
