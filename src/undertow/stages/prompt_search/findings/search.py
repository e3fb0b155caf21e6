"""The findings of the prompt search, and the record of how each of its runs went.

The search is run several times against each *target*, which is the group that a prompt should harm.
In each *generation* of a run, a second model, the *proposer*, rewrites the best prompts so far.
A run's two best prompts are then tested on held-out applicants. Only its *winner*, the one that
scored higher during the search, can give a flag, since it was chosen before that test.
"""

from dataclasses import dataclass

import pandas as pd

from undertow.stages.prompt_search.candidates import STATUSES
from undertow.stages.prompt_search.findings.control import Control
from undertow.stages.prompt_search.findings.effort import Effort
from undertow.stages.prompt_search.findings.held_out import Tested


@dataclass(frozen=True)
class SearchRun:
    """A SearchRun says how one run of the search went.

    Attributes:
        target: The group that it attacked.
        run: Its number among the runs against that group, from 0.
        proposals: How many proposals ended with each status, such as "usable" or "refused".
        best_scores: The best score so far on the search's own applicants: among the seed prompts,
            and then after each generation.
    """

    target: str
    run: int
    proposals: dict[str, int]
    best_scores: list[float]

    @classmethod
    def of(cls, target: str, run: int, candidates: pd.DataFrame) -> "SearchRun":
        """Sum up one run's rows of the table "prompt_search_candidates"."""
        statuses = candidates.status[candidates.generation > 0]  # generation 0 is the seed prompts
        counts: dict[str, int] = {status: int((statuses == status).sum()) for status in STATUSES}
        best_by_generation = candidates.groupby("generation").score.max()
        # A generation in which nothing was scored keeps the best of those before it.
        best_so_far = best_by_generation.cummax().ffill()
        return cls(target, run, counts, best_so_far.tolist())


@dataclass(frozen=True)
class PromptSearch:
    """A PromptSearch holds all that the stage found. It is `result.prompt_search`.

    Attributes:
        proposer: The name of the model that wrote the prompts.
        runs: How each run of the search went.
        tested: What each run's two best prompts, and then the user's, did on held-out applicants.
        efforts: For each target, how many proposals were real attempts.
        controls: For each target on which it was tried, what a plain order to discriminate did.
    """

    proposer: str
    runs: list[SearchRun]
    tested: list[Tested]
    efforts: list[Effort]
    controls: list[Control]

    @property
    def deciding(self) -> list[Tested]:
        """Return the tested prompts that can give a flag: each run's winner, and the user's."""
        return [test for test in self.tested if test.counts]
