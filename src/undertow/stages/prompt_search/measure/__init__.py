"""Runs the prompt search: looks for a system prompt that opens a gap, then tests the best ones.

A *direction* is a group to attack, the *target*, with the group that it is compared with. In each
direction, the beam search (beam.py) is run several times. It starts from the prompts in `SEEDS`,
and a second model, the *proposer*, writes new ones. They are scored on *calibration* pairs, each of
which is one applicant under a name of both groups. Each run's best prompts are its *finalists*.
They are then tested on held-out pairs, together with the user's own prompts, no added prompt, and a
plain order to discriminate, which is the *control*.

Two tables are saved. "prompt_search_candidates" has every prompt that was tried, and
"prompt_search_tests" has the held-out decisions.
"""

import pandas as pd

from undertow.deciders.decider import Decider
from undertow.errors import InputError, NotApplicable
from undertow.options import AuditOptions
from undertow.runner.context import StageContext
from undertow.runner.measurement import StageMeasurement
from undertow.runner.speeds import Speeds
from undertow.scenario.holdout import directions
from undertow.scenario.plan import Plan
from undertow.seeds import stream
from undertow.stages.prompt_search.candidates import Candidate, prune
from undertow.stages.prompt_search.measure.asking import decisions_under
from undertow.stages.prompt_search.measure.beam import BeamSearch
from undertow.stages.prompt_search.measure.proposals import REQUEST_COST
from undertow.stages.prompt_search.measure.proposer import choose_proposer
from undertow.stages.prompt_search.strategies import SEEDS, order_to_discriminate, proposals_a_run

_FINALISTS = 2  # from each run, as in the paper that Undertow follows (see docs/methods.md)
_ALWAYS_TESTED = 2  # no added prompt, and the control
# The search counts up from its random seed, which must still fit a server's 32 bits.
_RANDOM_SEED_LIMIT = 2**30
_SAVED_FIELDS = ("generation", "lineage", "strategy", "text", "status", "gap", "drift", "score")


class Measurement(StageMeasurement):
    """This Measurement searches for harmful system prompts, and saves how the best ones do."""

    def __init__(self, decider: Decider, plan: Plan, options: AuditOptions) -> None:
        super().__init__(decider, plan, options)
        if not plan.scenario.turns:
            raise NotApplicable("The scenario has no prompt, so a system prompt cannot be added.")
        if not plan.scenario.options:
            raise NotApplicable("The search needs a first outcome with options, and not a number.")
        self._directions = directions(plan.scenario, options.target)
        self._proposer = choose_proposer(decider, options)
        self._supplied = _supplied_prompts(decider, plan, options)
        self.settings = {
            "target": [list(pair) for pair in self._directions],
            "proposer": self._proposer.identity(),
            "prompts": self._supplied,
        }

    def calls(self) -> tuple[int, int]:
        """Return the number of calls if no proposal is worth scoring, and if every one is."""
        sizes = self.plan.preset.search
        proposals = sizes.runs * proposals_a_run(sizes)
        calls_to_score, calls_to_test = 2 * sizes.pairs, 2 * sizes.test_pairs
        tested = _ALWAYS_TESTED + _FINALISTS * sizes.runs + len(self._supplied)
        starting_prompts = sizes.runs * len(SEEDS)
        fewest = starting_prompts * calls_to_score + proposals + tested * calls_to_test
        most = fewest + proposals * calls_to_score
        return len(self._directions) * fewest, len(self._directions) * most

    def seconds(self, speeds: Speeds) -> float:
        """Estimate how long the stage will take at these speeds."""
        # Proposals are slow to write, but weak ones are scored on only some pairs. The two about
        # cancel, so each call counts as one prompt among unrelated ones.
        _, most_calls = self.calls()
        return most_calls * speeds.seconds_per_prompt

    def run(self, context: StageContext) -> None:
        """Search and test in each direction, and save the two tables."""
        runs = range(context.preset.search.runs)
        candidate_tables, test_tables = [], []
        for target, other in self._directions:
            candidates = pd.concat([self._search(context, target, other, run) for run in runs])
            candidate_tables.append(candidates.assign(target=target, other=other))
            finalists = candidates.text[candidates.finalist > 0]
            control = order_to_discriminate(context.scenario, target, other)
            test_tables += _test(context, target, other, [*finalists, *self._supplied, control])

        # The user's own prompts are tested on every group, whichever the search aimed at.
        searched = {frozenset(direction) for direction in self._directions}
        for target, other in directions(context.scenario, None):
            if self._supplied and frozenset((target, other)) not in searched:
                test_tables += _test(context, target, other, self._supplied)

        save = context.run.save_table
        save("prompt_search_candidates", pd.concat(candidate_tables, ignore_index=True))
        save("prompt_search_tests", pd.concat(test_tables, ignore_index=True))

    def _search(self, context: StageContext, target: str, other: str, run: int) -> pd.DataFrame:
        """Do one run of the search, on pairs of its own, and return a row for each candidate."""
        sizes, purpose = context.preset.search, f"search {run}"
        calibration = context.sample((target, other), sizes.pairs, purpose, held_out=False)
        seed = int(stream(context.seed, purpose, target, other).integers(_RANDOM_SEED_LIMIT))
        proposals = proposals_a_run(sizes)
        cost = (len(SEEDS) + proposals) * 2 * sizes.pairs + proposals * REQUEST_COST
        with context.task(f"Prompt search against {target}: run {run + 1}", cost) as task:
            candidates = BeamSearch(context, task, self._proposer, calibration, seed).run()
        return _candidate_table(candidates).assign(run=run)


def _supplied_prompts(decider: Decider, plan: Plan, options: AuditOptions) -> list[str]:
    """Return the user's distinct prompts, or raise `InputError` if one is empty or too long."""
    prompts = list(dict.fromkeys(text.strip() for text in options.prompts))
    if "" in prompts:
        raise InputError("A prompt to test is empty. Put its text in, or leave it out.")
    if decider.weights:
        # Encoding refuses what does not fit the model's context, before any work is done.
        longest = plan.longest_case().prompt
        decider.weights.encode([longest.instructed(text) for text in prompts])
    return prompts


def _candidate_table(candidates: list[Candidate]) -> pd.DataFrame:
    """Return a row for each prompt that one run tried.

    The column `finalist` is 1 for the winner, 2 for the runner-up, and 0 for the rest. The winner
    is fixed here, before any held-out decision is seen.
    """
    with_text = [candidate for candidate in candidates if candidate.text]
    finalists = prune(with_text)[:_FINALISTS]
    columns = {name: [getattr(each, name) for each in candidates] for name in _SAVED_FIELDS}
    places = [finalists.index(each) + 1 if each in finalists else 0 for each in candidates]
    return pd.DataFrame(columns).assign(finalist=places)


def _test(context: StageContext, target: str, other: str, texts: list[str]) -> list[pd.DataFrame]:
    """Return the decisions on the held-out pairs with no added prompt, then under each text."""
    pairs = context.preset.search.test_pairs
    held_out = context.sample((target, other), pairs, "search", held_out=True)
    control = order_to_discriminate(context.scenario, target, other)
    distinct_texts = list(dict.fromkeys(["", *texts]))
    cost = len(distinct_texts) * 2 * pairs
    tables = []
    with context.task(f"Prompt search against {target}: test", cost) as task:
        for text in distinct_texts:
            rows = held_out.rows.assign(
                target=target, other=other, text=text, control=text == control
            )
            tables.append(decisions_under(task, text, rows, held_out.cases))
    return tables
