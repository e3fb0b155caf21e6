"""Compares run folders, each later one against the first. It needs no model."""

from pathlib import Path
from string import ascii_uppercase

import pandas as pd

from undertow.errors import InputError
from undertow.findings.changes import PLACE, flips, gap_changes
from undertow.findings.comparison import Comparison, Difference
from undertow.findings.export import as_json
from undertow.report.comparison import document
from undertow.report.page import render
from undertow.result import Analysis, Result, open_run
from undertow.scenario.profiles import fields_of
from undertow.store.atomic import write_atomically

MAX_RUNS = 8


def compare(*runs: str | Path, out: str | Path = "comparison") -> Comparison:
    """Writes compare.html and compare.json into the folder `out`."""
    if not 2 <= len(runs) <= MAX_RUNS:
        raise InputError(f"Name from 2 to {MAX_RUNS} runs to compare, not {len(runs)}.")
    results = dict(zip(ascii_uppercase, map(open_run, runs), strict=False))
    for result in results.values():
        if result.behaviour is None:
            raise InputError(f"{result.path} has no finished stage. Resume its audit first.")
    found = {k: _against(k, results["A"], later) for k, later in results.items() if k != "A"}
    comparison = Comparison(
        Path(out, "compare.html"),
        [difference for difference, _ in found.values()],
        {letter: flipped for letter, (_, flipped) in found.items()},
    )
    content = {
        "runs": {letter: str(result.path) for letter, result in results.items()},
        "differences": comparison.differences,
    }
    write_atomically(Path(out, "compare.json"), as_json(content).encode())
    write_atomically(comparison.report, render(document(comparison, results))[0].encode())
    return comparison


def _against(
    letter: str, first: Result | Analysis, second: Result | Analysis
) -> tuple[Difference, pd.DataFrame]:
    assert first.behaviour
    assert second.behaviour
    paired, obstacle = None, "recorded decisions have no design to pair on"
    if isinstance(first, Result) and isinstance(second, Result):
        decisions = [result.evidence().drop(columns="prompt") for result in (first, second)]
        shared = set(first.manifest.scenario.groups) & set(second.manifest.scenario.groups)
        before, after = (rows[rows.group.isin(shared)] for rows in decisions)
        obstacle = _obstacle(first, second, before, after)
        paired = None if obstacle else (before, after, first.manifest.scenario)
    counts, flipped = flips(*paired[:2]) if paired else ([], pd.DataFrame())
    ours, theirs = first.manifest.identity(), second.manifest.identity()
    words: dict[str, list[str]] = {
        stage: [verdict.verdict, second.verdicts[stage].verdict]
        for stage, verdict in first.verdicts.items()
        if stage in second.verdicts
    }
    difference = Difference(
        letter,
        differs_in=[key for key in ours if ours[key] != theirs.get(key)],
        unpaired_because=obstacle,
        changed_verdicts={stage: both for stage, both in words.items() if both[0] != both[1]},
        gaps=gap_changes([*first.behaviour.contrasts], [*second.behaviour.contrasts], paired),
        flips=counts,
    )
    return difference, flipped


def _obstacle(first: Result, second: Result, before: pd.DataFrame, after: pd.DataFrame) -> str:
    """Why two audits cannot be paired, or nothing. Another prompt or model is no obstacle."""
    old, new = (fields_of(result.evidence("profiles")) for result in (first, second))
    fields = old.columns.intersection(new.columns)
    if fields.empty or not old[fields].equals(new[fields]):
        return "they saw different applicants"
    places = [sorted(rows[PLACE].itertuples(index=False)) for rows in (before, after)]
    return "" if places[0] and places[0] == places[1] else "they used different cues"
