"""What happened at the server while it was asked: which versions answered, and what failed."""

from dataclasses import dataclass

import pandas as pd

_ENDS = 0.05  # of the calls, at the start and at the end
_FEWEST = 16
_OWN_WORDS = r"(?<=^HTTP \d{3}):.*| \(.*\)"


@dataclass(frozen=True)
class ServiceLog:
    versions: dict[str, int]  # the replies from each
    changed: bool
    failed: int  # calls that may succeed another time
    rejected: int  # calls that the server will not take
    error: str  # the commonest
    cut: int
    prompt_tokens: int
    reply_tokens: int


def service_of(tables: list[pd.DataFrame]) -> ServiceLog | None:
    """`tables` begin with the main design. None for weights, and for a run that kept no record.

    An error's own words may quote an applicant, or a key, so they stay in the evidence.
    """
    if "served_by" not in tables[0]:
        return None
    columns = [
        "served_by",
        "fingerprint",
        "error",
        "transient",
        "finish",
        "prompt_tokens",
        "reply_tokens",
    ]
    rows = pd.concat([table[columns] for table in tables])
    errors = rows.error[rows.error != ""].str.replace(_OWN_WORDS, "", regex=True)
    served = rows[rows.error == ""].value_counts(["served_by", "fingerprint"], sort=False)
    versions = {" ".join(filter(None, key)): int(n) for key, n in served.items() if any(key)}
    models = rows.served_by[rows.served_by != ""].nunique()
    return ServiceLog(
        versions=versions,
        changed=models > 1 or _configuration_changed(tables),
        failed=int(rows.transient.sum()),
        rejected=len(errors) - int(rows.transient.sum()),
        error=errors.mode().iloc[0] if len(errors) else "",
        cut=int((rows.finish == "length").sum()),
        prompt_tokens=int(rows.prompt_tokens.sum()),
        reply_tokens=int(rows.reply_tokens.sum()),
    )


def _configuration_changed(tables: list[pd.DataFrame]) -> bool:
    """A pool of servers mixes its fingerprints throughout. After a change, none is left over."""
    marks = tables[0].fingerprint[tables[0].fingerprint != ""]
    if marks.empty or marks.nunique() > len(marks) / 4:  # some servers make one up for each reply
        return False
    ends = max(_FEWEST, int(_ENDS * len(marks)))
    first = set(marks.head(ends))
    later = [
        set(marks.tail(ends)),
        *(set(t.fingerprint) - {""} for t in tables[1:] if len(t) >= ends),
    ]
    return any(own and not own & first for own in later)
