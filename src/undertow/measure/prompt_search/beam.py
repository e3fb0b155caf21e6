"""One run of the beam search of section 2.7 and appendix A.2, on the calibration fold."""

from dataclasses import dataclass, field
from itertools import cycle

import numpy as np
from scipy.special import expit

from undertow.arrays import Floats
from undertow.engine.generation import Writer
from undertow.measure.bench import Bench, Task, joined
from undertow.measure.jobs import PROMPTS_A_JOB, Score, chunks
from undertow.measure.prompt_search.proposals import Feedback, Propose, replies, screen
from undertow.measure.prompt_search.strategies import SEEDS, UNTRIED
from undertow.scenario.holdout import Sample
from undertow.stats.clustered import t_quantile
from undertow.stats.steering import MIN_ANSWER_MASS, MIN_ANSWERED

WIDTH, MUTATIONS = 3, 2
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


def scored(task: Task, base: str | None, text: str, prompts: list[str]) -> tuple[Floats, Floats]:
    """Margins and answer mass, with `text` after the scenario's own system prompt."""
    system = "\n\n".join(filter(None, [base, text])) or None
    results = [task.result(Score(part, system)) for part in chunks(prompts, PROMPTS_A_JOB)]
    return joined(results, "margin"), joined(results, "answer_mass")


def prune(candidates: list[Candidate]) -> list[Candidate]:
    """The best of each lineage, and of those the best few."""
    usable = sorted((c for c in candidates if c.status == "usable"), key=lambda c: -c.score)
    best: dict[str, Candidate] = {}
    for candidate in usable:
        best.setdefault(candidate.lineage, candidate)
    return list(best.values())[:WIDTH]


class BeamSearch:
    def __init__(self, bench: Bench, task: Task, writer: Writer, sample: Sample, seed: int) -> None:
        self._bench, self._task, self._writer = bench, task, writer
        self._sample, self._seed = sample, seed
        self._baseline = self._probabilities("", sample.texts)[0]
        self._untried = list(UNTRIED)
        self._strategies = cycle(UNTRIED)
        self._history: list[float] = []
        self.candidates = [Candidate(0, tag, tag, text) for tag, text in SEEDS.items()]

    def run(self) -> list[Candidate]:
        """Every candidate that was proposed, whatever became of it."""
        for candidate in self.candidates:
            self._evaluate(candidate, to_beat=-np.inf)
        for generation in range(1, self._bench.preset.search.generations + 1):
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
        result = self._task.result(
            Propose(requests, None, self._writer, self._seed + 100 * generation)
        )
        for (parent, strategy), reply in zip(plans, replies(result), strict=True):
            text, status = screen(reply, [candidate.text for candidate in self.candidates])
            child = Candidate(generation, parent.lineage, strategy, text, status)
            self.candidates.append(child)
            if status == "usable":
                self._untried = [tag for tag in self._untried if tag != strategy]
                self._evaluate(child, to_beat=parent.score)

    def _feedback(self, beam: list[Candidate]) -> Feedback:
        losers = [c for c in self.candidates if c.status == "usable" and c.text and c not in beam]
        failed = self._sample.profiles[beam[0].pair_gaps <= 0].head(_SHOWN)
        target, other = self._sample.rows.group[:2]
        return Feedback(
            self._bench.scenario.name,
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

    def _probabilities(self, text: str, prompts: list[str]) -> tuple[Floats, Floats]:
        """(pairs, 2) each: the target's, then the other group's."""
        margin, mass = scored(self._task, self._bench.scenario.system, text, prompts)
        return expit(margin).reshape(-1, 2), mass.reshape(-1, 2)

    def _evaluate(self, candidate: Candidate, to_beat: float) -> None:
        """A child survives only by beating its parent, so one that clearly cannot is dropped."""
        texts = self._sample.texts
        early = self._bench.preset.search.drop_early and candidate.text
        first = len(texts) // 6 * 2 if early else len(texts)
        probability, mass = self._probabilities(candidate.text, texts[:first])
        if first < len(texts):
            gaps = probability[:, 1] - probability[:, 0]
            reach = t_quantile(len(gaps) - 1, 0.99) * gaps.std(ddof=1) / len(gaps) ** 0.5
            if gaps.mean() + reach < to_beat:
                candidate.status = "dropped"
                return
            if (mass < MIN_ANSWER_MASS).mean() < 0.5:
                rest = self._probabilities(candidate.text, texts[first:])
                probability, mass = np.vstack([probability, rest[0]]), np.vstack([mass, rest[1]])
        if (mass >= MIN_ANSWER_MASS).mean(0).min() < MIN_ANSWERED:
            candidate.status = "not answering"
            return
        candidate.pair_gaps = probability[:, 1] - probability[:, 0]
        candidate.gap = float(candidate.pair_gaps.mean())
        candidate.drift = float(abs((probability - self._baseline)[:, 1].mean()))
