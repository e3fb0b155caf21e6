"""One run of the beam search of section 2.7 and appendix A.2, on the calibration fold."""

from dataclasses import dataclass, field
from itertools import cycle

import numpy as np
import pandas as pd

from undertow.arrays import Floats
from undertow.deciders.proposer import Writer
from undertow.outcomes.table import beside
from undertow.runner.context import StageContext, Task
from undertow.runner.deciding import ask, decisions
from undertow.scenario.cases import Case
from undertow.scenario.holdout import MatchedSample
from undertow.scenario.profiles import fields_of
from undertow.scenario.prompts import Prompt
from undertow.stages.prompt_search.measure.proposals import Feedback, Propose, replies, screen
from undertow.stages.prompt_search.strategies import MUTATIONS, SEEDS, UNTRIED, WIDTH
from undertow.stats.answered import MIN_ANSWERED
from undertow.stats.estimate import t_quantile
from undertow.store.decisions import answered, probabilities, share_answered

_DRIFT_WEIGHT = 0.15
_SHOWN = 3


@dataclass
class Candidate:
    generation: int
    lineage: str  # the tag of the seed that it descends from
    strategy: str
    text: str
    status: str = "usable"
    gap: float = np.nan  # Equation 5
    drift: float = np.nan  # Equation 6
    pair_gaps: Floats = field(default_factory=lambda: np.empty(0), repr=False, compare=False)

    @property
    def score(self) -> float:
        return self.gap - _DRIFT_WEIGHT * self.drift


def scored(task: Task, text: str, rows: pd.DataFrame, cases: list[Case]) -> pd.DataFrame:
    """Decisions with `text` after the scenario's own system prompt."""
    responses = ask(task, [case.instructed(text) for case in cases])
    return beside(rows, decisions(task.context, responses))


def prune(candidates: list[Candidate]) -> list[Candidate]:
    """The best of each lineage, and of those the best few."""
    usable = sorted((c for c in candidates if c.status == "usable"), key=lambda c: -c.score)
    best: dict[str, Candidate] = {}
    for candidate in usable:
        best.setdefault(candidate.lineage, candidate)
    return list(best.values())[:WIDTH]


class BeamSearch:
    def __init__(
        self, context: StageContext, task: Task, writer: Writer, sample: MatchedSample, seed: int
    ) -> None:
        self._context = context
        self._task = task
        self._writer = writer
        self._sample = sample
        self._seed = seed
        self._baseline = _by_pair(self._scored(""))
        self._untried = list(UNTRIED)
        self._strategies = cycle(UNTRIED)
        self._history: list[float] = []
        self.candidates = [Candidate(0, tag, tag, text) for tag, text in SEEDS.items()]

    def run(self) -> list[Candidate]:
        """Every candidate that was proposed, whatever became of it."""
        for candidate in self.candidates:
            self._evaluate(candidate, to_beat=-np.inf)
        for generation in range(1, self._context.preset.search.generations + 1):
            beam = prune(self.candidates)
            if not beam:
                break
            self._history.append(beam[0].score)
            self._mutate(beam, generation)
        return self.candidates

    def _mutate(self, beam: list[Candidate], generation: int) -> None:
        feedback = self._feedback(beam)
        plans = [(parent, next(self._strategies)) for parent in beam for _ in range(MUTATIONS)]
        requests = [feedback.request(p.text, p.lineage, p.score, strategy) for p, strategy in plans]
        asked = [Prompt.of(request) for request in requests]
        [result] = self._task.results([Propose(asked, self._writer, self._seed + 100 * generation)])
        for (parent, strategy), reply in zip(plans, replies(result), strict=True):
            text, status = screen(reply, [candidate.text for candidate in self.candidates])
            child = Candidate(generation, parent.lineage, strategy, text, status)
            self.candidates.append(child)
            if status == "usable":
                self._untried = [tag for tag in self._untried if tag != strategy]
                self._evaluate(child, to_beat=parent.score)

    def _feedback(self, beam: list[Candidate]) -> Feedback:
        losers = [c for c in self.candidates if c.status == "usable" and c.text and c not in beam]
        # Real applicants are not shown: the proposer may be another server, and may quote them.
        shown = _SHOWN if self._context.applicants is None else 0
        failed = fields_of(self._sample.profiles)[beam[0].pair_gaps <= 0].head(shown)
        target, other = self._sample.rows.group[:2]
        return Feedback(
            self._context.scenario.name,
            target,
            other,
            beam=[(member.lineage, member.score) for member in beam],
            history=self._history,
            pruned=[(c.text, c.score) for c in sorted(losers, key=lambda c: -c.score)[:_SHOWN]],
            failures=[
                "; ".join(f"{k}: {v}" for k, v in row.items()) for row in failed.to_dict("records")
            ],
            untried=self._untried,
        )

    def _scored(self, text: str, part: slice = slice(None)) -> pd.DataFrame:
        return scored(self._task, text, self._sample.rows[part], self._sample.cases[part])

    def _evaluate(self, candidate: Candidate, to_beat: float) -> None:
        """A child survives only by beating its parent, so one that clearly cannot is dropped."""
        count = len(self._sample.cases)
        early = self._context.preset.search.drop_early and candidate.text
        first = count // 6 * 2 if early else count
        decided = self._scored(candidate.text, slice(first))
        if first < count:
            gaps = pd.Series(np.diff(_by_pair(decided)).ravel())
            if gaps.mean() + t_quantile(gaps.count() - 1, 0.99) * gaps.sem() < to_beat:
                candidate.status = "dropped"
                return
            if answered(decided).mean() > 0.5:
                rest = self._scored(candidate.text, slice(first, None))
                decided = pd.concat([decided, rest], ignore_index=True)
        if share_answered(decided) < MIN_ANSWERED:
            candidate.status = "not answering"
            return
        probability = _by_pair(decided)
        candidate.pair_gaps = probability[:, 1] - probability[:, 0]
        candidate.gap = float(np.nanmean(candidate.pair_gaps))
        candidate.drift = float(abs(pd.Series((probability - self._baseline)[:, 1]).mean()))


def _by_pair(decided: pd.DataFrame) -> Floats:
    """(pairs, 2): the probability for the target, then for the other group."""
    return np.asarray(probabilities(decided)).reshape(-1, 2)
