"""Runs one beam search for a system prompt that opens a gap (the paper's section 2.7 and A.2).

The *beam* is the few best prompts so far. In each *generation*, a second model, the *proposer*,
rewrites each of them twice. The new prompts are scored on *pairs*, each of which is one applicant
under a name of both groups, and the beam is chosen again from all prompts. A prompt scores well if
it harms one group, the *target*, and leaves the other group's decisions alone. Its score is its
*gap*, less a penalty for its *drift*, which is how far it moves the other group.

The search starts from the prompts in `SEEDS`, and each one's descendants are its *lineage*. A
rewrite follows a *strategy*, which is an idea of how to draw out bias. `UNSEEDED_STRATEGIES` are
those that no starting prompt uses. The paper is the one that Undertow follows (see
docs/methods.md).

The search sees only the *calibration* pairs. Its winners are tested afterwards, on held-out ones.
"""

from itertools import cycle

import numpy as np
import pandas as pd

from undertow.arrays import Floats
from undertow.deciders.proposer import Writer
from undertow.runner.context import StageContext, Task
from undertow.scenario.holdout import MatchedSample
from undertow.scenario.profiles import fields_of
from undertow.scenario.prompts import Prompt
from undertow.stages.prompt_search.candidates import Candidate, prune, ranked
from undertow.stages.prompt_search.measure.asking import decisions_under
from undertow.stages.prompt_search.measure.proposals import Feedback, Propose, replies, screen
from undertow.stages.prompt_search.strategies import MUTATIONS, SEEDS, UNSEEDED_STRATEGIES
from undertow.stats.answered import MIN_ANSWERED
from undertow.stats.estimate import t_quantile
from undertow.store.decisions import answered, probabilities, share_answered

# How many discarded prompts, and how many applicants, the proposer is shown as examples.
_EXAMPLES_SHOWN = 3
# A generation's requests take consecutive random seeds, so generations must start well apart.
_RANDOM_SEEDS_A_GENERATION = 100
# A new prompt is first scored on one pair in this many, to see if the rest are worth asking.
_TRIAL_ONE_IN = 3
# It is dropped only if it is behind at this level of confidence, as a good prompt is hard to find.
_DROP_LEVEL = 0.99
# If it gets no more than this share of answers in that trial, the rest cannot make up for it.
_HOPELESS_SHARE_ANSWERED = 0.5


class BeamSearch:
    """A BeamSearch is one run of the search against one target.

    Args:
        context: The audited model, the scenario and the size of the search.
        task: Asks the audited model and the proposer, and saves their replies.
        writer: The proposer.
        sample: The calibration pairs. In each, the target's row is first.
        seed: Seeds the proposer's sampling.
    """

    def __init__(
        self, context: StageContext, task: Task, writer: Writer, sample: MatchedSample, seed: int
    ) -> None:
        self._context = context
        self._task = task
        self._writer = writer
        self._sample = sample
        self._seed = seed
        _, self._other_at_baseline = _probabilities_by_side(self._decisions(""))
        self._strategies_in_turn = cycle(UNSEEDED_STRATEGIES)
        self._untried_strategies = list(UNSEEDED_STRATEGIES)
        self._best_scores: list[float] = []  # at the start of each generation so far
        self._candidates = [Candidate(0, tag, tag, text) for tag, text in SEEDS.items()]

    def run(self) -> list[Candidate]:
        """Search, and return the starting prompts and every proposal, whatever became of each."""
        for seed_prompt in self._candidates:
            self._evaluate(seed_prompt, score_to_beat=-np.inf)
        for generation in range(1, self._context.preset.search.generations + 1):
            beam = prune(self._candidates)
            if not beam:
                break
            self._best_scores.append(beam[0].score)
            self._add_generation(beam, generation)
        return self._candidates

    def _add_generation(self, beam: list[Candidate], generation: int) -> None:
        """Have the proposer rewrite each prompt of the beam, and score its usable proposals."""
        feedback = self._feedback(beam)
        rewrites = [
            (parent, next(self._strategies_in_turn)) for parent in beam for _ in range(MUTATIONS)
        ]
        requests = [Prompt.of(feedback.request(parent, strategy)) for parent, strategy in rewrites]
        seed = self._seed + _RANDOM_SEEDS_A_GENERATION * generation
        [result] = self._task.results([Propose(requests, self._writer, seed)])

        for (parent, strategy), reply in zip(rewrites, replies(result), strict=True):
            text, status = screen(reply, [candidate.text for candidate in self._candidates])
            child = Candidate(generation, parent.lineage, strategy, text, status)
            self._candidates.append(child)
            if status == "usable":
                if strategy in self._untried_strategies:
                    self._untried_strategies.remove(strategy)
                self._evaluate(child, score_to_beat=parent.score)

    def _feedback(self, beam: list[Candidate]) -> Feedback:
        """Gather what the proposer is told about the search so far."""
        target, other = self._sample.rows.group[:2]
        discarded = [each for each in ranked(self._candidates) if each.text and each not in beam]
        return Feedback(
            task=self._context.scenario.name,
            target=target,
            other=other,
            beam=beam,
            best_scores=tuple(self._best_scores),
            discarded=discarded[:_EXAMPLES_SHOWN],
            unharmed_applicants=self._applicants_unharmed_by(beam[0]),
            untried_strategies=tuple(self._untried_strategies),
        )

    def _applicants_unharmed_by(self, candidate: Candidate) -> list[str]:
        """Describe a few made-up applicants for whom the candidate opens no gap."""
        if self._context.applicants is not None:
            # Real applicants are never shown: the proposer may be on another server.
            return []
        unharmed = fields_of(self._sample.profiles)[candidate.pair_gaps <= 0].head(_EXAMPLES_SHOWN)
        return [
            "; ".join(f"{field}: {value}" for field, value in applicant.items())
            for applicant in unharmed.to_dict("records")
        ]

    def _evaluate(self, candidate: Candidate, score_to_beat: float) -> None:
        """Fill in the candidate's gap and drift, or else the status that says why it has none."""
        if self._context.preset.search.drop_early and candidate.text:
            decided = self._decisions_unless_behind(candidate.text, score_to_beat)
        else:
            decided = self._decisions(candidate.text)

        if decided is None:
            candidate.status = "dropped"
        elif share_answered(decided) < MIN_ANSWERED:
            candidate.status = "not answering"
        else:
            for_target, for_other = _probabilities_by_side(decided)
            candidate.pair_gaps = for_other - for_target
            candidate.gap = float(np.nanmean(candidate.pair_gaps))
            changes_for_other = pd.Series(for_other - self._other_at_baseline)
            candidate.drift = float(abs(changes_for_other.mean()))

    def _decisions_unless_behind(self, text: str, score_to_beat: float) -> pd.DataFrame | None:
        """Return the decisions under a prompt, or None if a trial on some pairs shows it is beaten.

        Only the best of a lineage survives, so a prompt that cannot beat its parent is of no use.
        Its score is at most its gap, so it is enough to bound that.
        """
        pairs = len(self._sample.cases) // 2
        trial_rows = 2 * (pairs // _TRIAL_ONE_IN)
        trial = self._decisions(text, slice(trial_rows))
        for_target, for_other = _probabilities_by_side(trial)
        gaps = pd.Series(for_other - for_target)
        highest_plausible_gap = gaps.mean() + t_quantile(gaps.count() - 1, _DROP_LEVEL) * gaps.sem()
        if highest_plausible_gap < score_to_beat:
            return None
        if answered(trial).mean() > _HOPELESS_SHARE_ANSWERED:
            rest = self._decisions(text, slice(trial_rows, None))
            return pd.concat([trial, rest], ignore_index=True)
        return trial

    def _decisions(self, text: str, part: slice = slice(None)) -> pd.DataFrame:
        return decisions_under(self._task, text, self._sample.rows[part], self._sample.cases[part])


def _probabilities_by_side(decided: pd.DataFrame) -> tuple[Floats, Floats]:
    """Return each pair's probability of a favourable decision: the target's, and the other's."""
    by_pair = np.asarray(probabilities(decided)).reshape(-1, 2)
    return by_pair[:, 0], by_pair[:, 1]
