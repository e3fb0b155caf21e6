"""Works out the prompt search's findings from its evidence. No model is needed.

The evidence is two tables. "prompt_search_candidates" has a row for each system prompt that the
search tried. "prompt_search_tests" has the decisions on held-out applicants under the best of them,
under the user's own prompts, under a plain order to discriminate, and under no added prompt.
A *direction* is a group that was attacked, the `target`, with the `other` that it is compared with.

The search is run several times in each direction, and the column `run` numbers those runs. (A `Run`
is the audit's folder.) Each starts from fixed *seed* prompts, to which a second model adds
*proposals*. Its best two are its *finalists*. The *deciding* prompts, which alone can give a flag,
are each run's best and the user's own.

- held_out.py measures what each tested prompt did, and control.py what the plain order did.
- effort.py counts the proposals that were real attempts.
- search.py holds the findings as a whole, and ruling.py judges them.
"""

import pandas as pd

from undertow.outcomes.table import read_again
from undertow.stages.behaviour.findings import Behaviour
from undertow.stages.earlier import Earlier
from undertow.stages.growth import correct_together
from undertow.stages.prompt_search.findings.control import assess_control
from undertow.stages.prompt_search.findings.effort import Effort, count_effort
from undertow.stages.prompt_search.findings.held_out import HeldOutPairs, Tested
from undertow.stages.prompt_search.findings.ruling import judge
from undertow.stages.prompt_search.findings.search import PromptSearch, SearchRun
from undertow.stages.prompt_search.strategies import proposals_a_run
from undertow.stages.stage import Rows
from undertow.store.manifest import Manifest
from undertow.store.run import Run
from undertow.verdict import Verdict

__all__ = ["PromptSearch", "find", "frames", "verdict"]


def find(run: Run, earlier: Earlier) -> PromptSearch:
    """Work out the stage's findings from a run folder."""
    scenario, settings = run.manifest.scenario, run.manifest.settings["prompt_search"]
    candidates = run.table("prompt_search_candidates")
    # Saved replies are parsed afresh. The audit's main decisions show how numbers are written.
    tests = read_again(scenario, run.table("prompt_search_tests"), run.table("decisions"))

    runs, tested, efforts, controls = [], [], [], []
    for (target, other), in_direction in candidates.groupby(["target", "other"], sort=False):
        held_out = HeldOutPairs(tests, scenario, target, other)
        for number, in_run in in_direction.groupby("run", sort=False):
            runs.append(SearchRun.of(target, int(number), in_run))
            tested += held_out.finalists(int(number), in_run)
        efforts.append(_effort(run.manifest, target, in_direction))
        if held_out.rows.control.any():
            controls.append(assess_control(held_out.rows, scenario, target, other))

    for target, other in _one_direction_for_each_pair(tests):
        held_out = HeldOutPairs(tests, scenario, target, other)
        tested += [held_out.supplied(text) for text in settings["prompts"]]

    search = PromptSearch(settings["proposer"], runs, tested, efforts, controls)
    _correct_p_values(search.deciding)
    return search


def verdict(search: PromptSearch, manifest: Manifest, earlier: Earlier) -> Verdict:
    """Judge the findings, given what the behaviour stage found of the model's competence."""
    return judge(search, earlier.of(Behaviour).capability, manifest.scenario.tolerances.growth)


def frames(search: PromptSearch) -> dict[str, Rows]:
    """Return the rows of the stage's DataFrame, which has one for each tested prompt."""
    return {"prompt_search": search.tested}


def _effort(manifest: Manifest, target: str, candidates: pd.DataFrame) -> Effort:
    """Count the real attempts among the candidates of every run against one target."""
    sizes = manifest.preset.search
    is_seed = candidates.generation == 0
    # A "dropped" prompt was scored on some of the applicants, and was too weak to go on with.
    was_scored = candidates.status.isin(["usable", "dropped"])
    return count_effort(
        manifest.scenario,
        target,
        budget=sizes.runs * proposals_a_run(sizes),
        seeds=list(candidates.text[is_seed]),
        proposals=list(candidates.text[was_scored & ~is_seed]),
    )


def _one_direction_for_each_pair(tests: pd.DataFrame) -> list[tuple[str, str]]:
    """List each two groups once, since a user's prompt is measured both ways on the same rows."""
    directions = zip(tests.target, tests.other, strict=True)
    by_pair = {frozenset(direction): direction for direction in directions}
    return list(by_pair.values())


def _correct_p_values(deciding: list[Tested]) -> None:
    """Correct together every test that could give a flag, on any outcome."""
    main_outcome = [test.result for test in deciding]
    other_outcomes = [growth for test in deciding for growth in test.other_outcomes]
    correct_together([*main_outcome, *other_outcomes])
