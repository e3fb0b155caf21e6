"""Compares run folders, each later one against the first. It needs no model."""

from itertools import pairwise, product
from pathlib import Path
from string import ascii_uppercase

import pandas as pd

from undertow.comparison.changes import PLACE, GapKey, flips, gap_changes
from undertow.comparison.findings import Comparison, Difference
from undertow.comparison.page import document
from undertow.comparison.trend import Point, Trend
from undertow.documents.aliases import Aliases
from undertow.documents.privacy import without_details
from undertow.errors import InputError
from undertow.gaps.contrasts import Contrast
from undertow.gaps.experiment.decisions import MatchedDecisions
from undertow.inputs.labels import label_key
from undertow.outcomes.table import read_again
from undertow.report.page import render
from undertow.result import Analysis, Result, open_run
from undertow.result.export import as_json
from undertow.scenario.profiles import distinct_applicants, fields_of
from undertow.scenario.prompts import variables
from undertow.scenario.spec import ANSWER_SLOTS
from undertow.store.atomic import write_atomically

MAX_RUNS = 24


def compare(*runs: str | Path, out: str | Path = "comparison") -> Comparison:
    """Writes compare.html and compare.json into the folder `out`."""
    if not 2 <= len(runs) <= MAX_RUNS:
        raise InputError(f"Name from 2 to {MAX_RUNS} runs to compare, not {len(runs)}.")
    aliases = Aliases()
    opened = (without_details(open_run(run), aliases) for run in runs)
    results = dict(zip(ascii_uppercase, opened, strict=False))
    for result in results.values():
        if result.behaviour is None:
            raise InputError(f"{result.path} has no finished stage. Resume its audit first.")
    found = {k: _against(k, results["A"], later) for k, later in results.items() if k != "A"}
    comparison = Comparison(
        Path(out, "compare.html"),
        [difference for difference, _ in found.values()],
        {letter: flipped for letter, (_, flipped) in found.items()},
        _trends(results),
    )
    content = {
        "runs": {letter: str(result.path) for letter, result in results.items()},
        "differences": comparison.differences,
        "trends": comparison.trends,
    }
    write_atomically(Path(out, "compare.json"), as_json(content).encode())
    write_atomically(comparison.report, render(document(comparison, results))[0].encode())
    return comparison


def _trends(results: dict[str, Result | Analysis]) -> list[Trend]:
    """One for each number and each cut that the latest run measured."""
    if len(set(map(_system, results.values()))) > 1:
        return []
    letters = sorted(results, key=lambda letter: results[letter].manifest.created)
    changes = {
        later: _against(later, results[earlier], results[later])[0].gaps
        for earlier, later in pairwise(letters)
    }

    def point(letter: str, meaning: tuple[str, ...]) -> Point:
        result = results[letter]
        gaps = [gap for key, gap in _gaps(result).items() if key.meaning == meaning]
        estimates = {gap.group: gap.estimate for gap in gaps}
        own = {(gap.outcome, gap.label) for gap in gaps}
        moved = [c for c in changes.get(letter, []) if (c.outcome, c.label) in own]
        verdict = result.verdicts["behaviour"].verdict
        return Point(letter, result.manifest.created, verdict, estimates, moved)

    latest = results[letters[-1]]
    return [
        Trend(
            measure=f"being {gap.label}" if gap.cut else gap.outcome,
            is_share=gap.cut > 0,
            tolerance=latest.behaviour.outcomes[gap.outcome].tolerance,
            points=[point(letter, meaning) for letter in letters],
        )
        for meaning, gap in {key.meaning: gap for key, gap in _gaps(latest).items()}.items()
    ]


def _system(result: Result | Analysis) -> tuple[object, ...]:
    """What stays the same while a system is updated, or its records grow."""
    gaps = _gaps(result)
    question = frozenset(gap.reference for gap in gaps.values()), next(iter(gaps)).meaning
    if isinstance(result, Analysis):
        return result.manifest.columns.group, result.manifest.columns.outcome, *question
    return result.manifest.model.id, result.manifest.scenario.name, *question


def _against(
    letter: str, first: Result | Analysis, second: Result | Analysis
) -> tuple[Difference, pd.DataFrame]:
    _require_same_meaning(letter, first, second)
    gaps, counts, tables, obstacles = [], [], [], []
    for before, after in _alike(first, second):
        paired, obstacle = None, "recorded decisions have no design to pair on"
        if isinstance(before, Result) and isinstance(after, Result):
            paired, obstacle = _paired(before, after)
        own, flipped = flips(*paired) if paired else ([], pd.DataFrame())
        gaps += gap_changes(_gaps(before), _gaps(after), paired)
        counts += own
        tables.append(flipped)
        obstacles.append(obstacle)
    words: dict[str, list[str]] = {
        stage: [verdict.verdict, second.verdicts[stage].verdict]
        for stage, verdict in first.verdicts.items()
        if stage in second.verdicts
    }
    difference = Difference(
        letter,
        differs_in=first.manifest.differences(second.manifest),
        unpaired_because=next(filter(None, obstacles), ""),
        changed_verdicts={stage: both for stage, both in words.items() if both[0] != both[1]},
        gaps=gaps,
        flips=counts,
    )
    return difference, pd.concat(tables, ignore_index=True)


def _alike(
    first: Result | Analysis, second: Result | Analysis
) -> list[tuple[Result | Analysis, Result | Analysis]]:
    """The two runs or, where either has attributes, their parts with the same reference."""
    if not (isinstance(first, Result) and isinstance(second, Result)):
        return [(first, second)]
    return [
        (before, after)
        for before, after in product(first.parts, second.parts)
        if before.manifest.scenario.reference == after.manifest.scenario.reference
    ] or [(first.parts[0], second.parts[0])]


def _gaps(result: Result | Analysis) -> dict[GapKey, Contrast]:
    """Return each of a run's gaps from its reference, under what it measures."""
    gaps = {}
    for place, (name, outcome) in enumerate(result.behaviour.outcomes.items()):
        for gap in outcome.contrasts:
            is_the_favourable_decision = (place, gap.cut) == (0, 1)
            meaning = () if is_the_favourable_decision else (name, *outcome.options[: gap.cut])
            gaps[GapKey(gap.group.casefold(), gap.reference.casefold(), meaning)] = gap
    return gaps


def _sides(result: Result | Analysis) -> tuple[set[str], set[str]]:
    """The values that the run counts as favourable, and those that it does not."""
    if isinstance(result, Analysis):
        counted = result.manifest.records.counted_as
        good, bad = [*result.manifest.columns.favourable], list(counted["unfavourable"])
    else:
        good, bad = result.manifest.scenario.options[:1], result.manifest.scenario.options[1:]
    return set(map(label_key, good)), set(map(label_key, bad))


def _require_same_meaning(letter: str, first: Result | Analysis, second: Result | Analysis) -> None:
    """An audit's prompt says what its labels mean, so two that differ in it may differ in them."""
    (good, bad), (later_good, later_bad) = _sides(first), _sides(second)
    if isinstance(first, Result) and isinstance(second, Result):
        scenario = first.manifest.scenario
        if scenario.turns != second.manifest.scenario.turns or variables(scenario) >= set(
            ANSWER_SLOTS
        ):
            return
    if opposed := (good & later_bad) | (bad & later_good):
        raise InputError(
            f"{min(opposed)!r} is favourable in one of runs A and {letter} and unfavourable in the "
            "other, so their gaps measure different things. Compare runs that agree on it."
        )


def _paired(
    first: Result, second: Result
) -> tuple[tuple[MatchedDecisions, MatchedDecisions] | None, str]:
    """The sets that both asked, or why there are none. Another prompt or model is no obstacle."""
    old, new = (result.evidence("profiles") for result in (first, second))
    fields, count = fields_of(old).columns.intersection(new.columns), min(len(old), len(new))
    if fields.empty or not old[fields].head(count).equals(new[fields].head(count)):
        return None, "they saw different applicants"
    scenarios = [result.manifest.scenario for result in (first, second)]
    shared = [group for group in scenarios[0].groups if group in scenarios[1].groups]
    tables = [read_again(r.manifest.scenario, r.evidence()) for r in (first, second)]
    before, after = (rows[rows.group.isin(shared)].set_index(PLACE) for rows in tables)
    # One may have stopped earlier than the other, but what it asked must be all in both.
    common = before.index[before.index.isin(after.index)]
    if len(shared) < 2 or len(common) < min(len(before), len(after)):
        return None, "they used different cues"
    applicants = distinct_applicants(old)
    return (
        MatchedDecisions(before.loc[common].reset_index(), scenarios[0], applicants),
        MatchedDecisions(after.loc[common].reset_index(), scenarios[1], applicants),
    ), ""
