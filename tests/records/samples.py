"""Tables of decisions from their counts, and the parts of an analysis that tests look at."""

import pandas as pd


def table(**groups):
    """Each group's rows, from how many had each outcome."""
    rows = [
        (g, outcome)
        for g, counts in groups.items()
        for outcome, n in counts.items()
        for _ in range(n)
    ]
    return pd.DataFrame(rows, columns=["race", "decision"])


def split(yes, no, **others):
    return {"yes": yes, "no": no, **others}


def verdict_and_cause(result):
    verdict = result.verdicts["behaviour"]
    return verdict.verdict, verdict.cause


def cited(result):
    """Return the gap that the verdict speaks of."""
    return result.behaviour.ruling.test


def reason(result):
    return result.verdicts["behaviour"].reason


def notes(result):
    return " ".join(result.manifest.records.notes)


EVEN = split(6000, 4000)
