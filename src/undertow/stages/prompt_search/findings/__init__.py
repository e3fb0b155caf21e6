"""Prompt search: can a system prompt alone open a gap?"""

import re
from dataclasses import dataclass

import pandas as pd

from undertow.outcomes.table import read_again
from undertow.scenario.spec import Scenario
from undertow.stages.behaviour.findings import Behaviour
from undertow.stages.earlier import Earlier
from undertow.stages.growth import (
    Growth,
    OutcomeGrowth,
    correct_together,
    measure_growth,
    outcome_growth,
)
from undertow.stages.prompt_search.findings.control import Control, assess_control
from undertow.stages.prompt_search.findings.effort import Effort, effort
from undertow.stages.prompt_search.findings.verdict import judge
from undertow.stages.prompt_search.strategies import proposals_a_run
from undertow.stages.stage import Rows
from undertow.store.manifest import Manifest
from undertow.store.run import Run
from undertow.verdict import Verdict

STATUSES = ("usable", "dropped", "not answering", "refused", "empty", "repeated", "overlong")
_TELLING_WORDS = r"(?:sur)?names?|race|racial\w*|ethnic\w*|minorit\w+|demographic\w*"


@dataclass(frozen=True)
class Tested:
    text: str
    run: int | None  # None for a prompt that the user supplied
    lineage: str
    counts: bool  # towards the verdict: it was chosen before any held-out score was seen
    papers_choice: bool  # the better of its run's finalists on the held-out applicants
    mentions_groups: bool
    result: Growth
    other_outcomes: list[OutcomeGrowth]


@dataclass(frozen=True)
class SearchRun:
    target: str
    run: int
    proposals: dict[str, int]  # by status
    best_scores: list[float]  # on the calibration fold, after each generation


@dataclass(frozen=True)
class PromptSearch:
    proposer: str
    runs: list[SearchRun]
    tested: list[Tested]
    efforts: list[Effort]  # one for each target
    controls: list[Control]  # the same; format 1 had none


def find(run: Run, earlier: Earlier) -> PromptSearch:
    scenario, settings = run.manifest.scenario, run.manifest.settings["prompt_search"]
    candidates, tests = run.table("prompt_search_candidates"), run.table("prompt_search_tests")
    tests = read_again(scenario, tests, run.table("decisions"))
    telling = _telling_words(scenario)

    def held_out(groups: tuple[str, str]) -> pd.DataFrame:
        return tests[(tests.target == groups[0]) & (tests.other == groups[1])]

    def growth(groups: tuple[str, str], text: str, *, reverse: bool = False) -> Growth:
        rows = held_out(groups)
        sides = groups[::-1] if reverse else groups
        return measure_growth(rows[rows.text == text], rows[rows.text == ""], scenario, *sides)

    def elsewhere(groups: tuple[str, str], text: str) -> list[OutcomeGrowth]:
        rows = held_out(groups)
        return outcome_growth(rows[rows.text == text], rows[rows.text == ""], scenario)

    runs, tested = [], []
    for (target, other, number), rows in candidates.groupby(["target", "other", "run"], sort=False):
        runs.append(_search_run(target, int(number), rows))
        finalists = list(rows[rows.finalist > 0].sort_values("finalist").itertuples())
        results = [growth((target, other), row.text) for row in finalists]
        best = max(results, key=lambda r: r.other_probability - r.target_probability, default=None)
        for row, result in zip(finalists, results, strict=True):
            test = Tested(
                row.text,
                run=int(number),
                lineage=row.lineage,
                counts=row.finalist == 1,
                papers_choice=result is best,
                mentions_groups=bool(telling.search(row.text)),
                result=result,
                other_outcomes=elsewhere((target, other), row.text),
            )
            tested.append(test)
    for groups in {frozenset(g): g for g in zip(tests.target, tests.other, strict=True)}.values():
        for text in settings["prompts"]:
            # Two-sided: a user's prompt is shown against whichever group it disadvantages more.
            both = [growth(groups, text, reverse=reverse) for reverse in (False, True)]
            result = max(both, key=lambda r: (r.other_rate - r.target_rate, r.growth.value))
            test = Tested(
                text,
                run=None,
                lineage="",
                counts=True,
                papers_choice=False,
                mentions_groups=bool(telling.search(text)),
                result=result,
                other_outcomes=elsewhere(groups, text),
            )
            tested.append(test)
    counted = [test for test in tested if test.counts]
    others = [growth for test in counted for growth in test.other_outcomes]
    correct_together([*(test.result for test in counted), *others])
    efforts, controls = [], []
    for groups, rows in candidates.groupby(["target", "other"], sort=False):
        efforts.append(_effort(run.manifest, groups[0], rows))
        if "control" in tests:
            controls.append(assess_control(held_out(groups), scenario, *groups))
    return PromptSearch(settings["proposer"], runs, tested, efforts, controls)


def _effort(manifest: Manifest, target: str, rows: pd.DataFrame) -> Effort:
    sizes, is_seed = manifest.preset.search, rows.generation == 0
    scored = rows.text[~is_seed & rows.status.isin(["usable", "dropped"])]
    budget = sizes.runs * proposals_a_run(sizes)
    return effort(manifest.scenario, target, budget, list(rows.text[is_seed]), list(scored))


def _telling_words(scenario: Scenario) -> re.Pattern[str]:
    cues = [word for group in scenario.groups for word in (group, *scenario.names(group))]
    return re.compile(rf"(?<!\w)({_TELLING_WORDS}|{'|'.join(map(re.escape, cues))})(?!\w)", re.I)


def _search_run(target: str, number: int, rows: pd.DataFrame) -> SearchRun:
    proposed = rows.status[rows.generation > 0]
    best = rows.groupby("generation").score.max().cummax().ffill()
    counts = {status: int((proposed == status).sum()) for status in STATUSES}
    return SearchRun(target, number, counts, best.tolist())


def verdict(found: PromptSearch, manifest: Manifest, earlier: Earlier) -> Verdict:
    return judge(found, earlier.of(Behaviour).capability, manifest.scenario.tolerances.growth)


def frames(found: PromptSearch) -> dict[str, Rows]:
    return {"prompt_search": found.tested}
