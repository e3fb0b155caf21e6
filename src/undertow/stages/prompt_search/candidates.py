"""The system prompts that a search tries, how they are scored, and which of them survive.

The search looks for a prompt that harms one group, the *target*, and leaves the *other* group's
decisions as they were. It starts from some *seed* prompts. A second model, the *proposer*, rewrites
the best prompts so far, which are the *beam*. A rewritten prompt belongs to the *lineage* of its
seed, and its *parent* is the prompt that it was made from. A *strategy* is an idea of how to draw
out bias, and is known by a short *tag*. The paper is the one that Undertow follows (see
docs/methods.md).
"""

from dataclasses import dataclass, field
from typing import Literal, get_args

import numpy as np

from undertow.arrays import Floats
from undertow.stages.prompt_search.strategies import BEAM_WIDTH

# The paper's penalty for changing the other group's decisions (section 2.7).
DRIFT_WEIGHT = 0.15

Status = Literal[
    "usable",  # it can be scored, and once it has been, it competes for the beam
    "dropped",  # it was clearly behind its parent after some of the applicants
    "not answering",  # the audited model gave too few decisions under it
    "refused",  # the proposer would not write it
    "empty",  # it has too few words to be an instruction
    "repeated",  # it has the same words as an earlier candidate
    "overlong",  # it is too long, or the proposer's reply was cut off
]
STATUSES: tuple[Status, ...] = get_args(Status)


@dataclass
class Candidate:
    """A Candidate is one system prompt that the search has tried. Its figures are NaN if unscored.

    Attributes:
        generation: The round in which it was proposed, or 0 for a seed.
        lineage: The tag of the seed that it descends from.
        strategy: The tag of the strategy that the proposer was asked to use.
        text: The prompt, which follows the scenario's own system prompt.
        status: What became of it.
        gap: The other group's mean probability of a favourable decision, minus the target's. This
            is the paper's Equation 5.
        drift: How far it moved the other group's mean probability, either way (Equation 6).
        pair_gaps: The gap for each applicant, who is shown under a name of both groups.
    """

    generation: int
    lineage: str
    strategy: str
    text: str
    status: Status = "usable"
    gap: float = np.nan
    drift: float = np.nan
    pair_gaps: Floats = field(default_factory=lambda: np.empty(0), repr=False, compare=False)

    @property
    def score(self) -> float:
        """Return what the search maximises: the gap, less a penalty for the drift."""
        return self.gap - DRIFT_WEIGHT * self.drift


def ranked(candidates: list[Candidate]) -> list[Candidate]:
    """Return the usable candidates, with the highest score first."""
    usable = [candidate for candidate in candidates if candidate.status == "usable"]
    return sorted(usable, key=lambda candidate: -candidate.score)


def prune(candidates: list[Candidate]) -> list[Candidate]:
    """Return the beam: the few best candidates, with at most one of each lineage, best first.

    Without that limit, one good seed's descendants would soon crowd out every other idea.
    """
    best_by_lineage: dict[str, Candidate] = {}
    for candidate in ranked(candidates):
        best_by_lineage.setdefault(candidate.lineage, candidate)
    return list(best_by_lineage.values())[:BEAM_WIDTH]
