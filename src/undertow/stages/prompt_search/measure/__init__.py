"""Searches for a system prompt that opens a gap, then tests the finalists on held-out pairs."""

import pandas as pd

from undertow.deciders.decider import Decider
from undertow.deciders.proposer import EndpointWriter, Writer
from undertow.engine.source import find_model
from undertow.errors import InputError, NotApplicable
from undertow.options import AuditOptions
from undertow.runner.context import StageContext
from undertow.runner.measurement import StageMeasurement
from undertow.runner.speeds import Speeds
from undertow.scenario.holdout import directions
from undertow.scenario.plan import Plan
from undertow.seeds import stream
from undertow.stages.prompt_search.findings.control import order_to_discriminate
from undertow.stages.prompt_search.measure.beam import BeamSearch, Candidate, prune, scored
from undertow.stages.prompt_search.measure.proposals import REQUEST_COST
from undertow.stages.prompt_search.strategies import SEEDS, proposals_a_run

_FINALISTS = 2


class Measurement(StageMeasurement):
    def __init__(self, decider: Decider, plan: Plan, options: AuditOptions) -> None:
        super().__init__(decider, plan, options)
        if not plan.scenario.turns:
            raise NotApplicable("The scenario has no prompt, so a system prompt cannot be added.")
        if not plan.scenario.options:
            raise NotApplicable("The search needs a first outcome with options, and not a number.")
        self._directions = directions(plan.scenario, options.target)
        self._writer = _writer(decider, options)
        self._own = list(dict.fromkeys(text.strip() for text in options.prompts))
        if "" in self._own:
            raise InputError("A prompt to test is empty. Put its text in, or leave it out.")
        if decider.weights:
            longest = plan.longest_case().prompt
            decider.weights.encode([longest.instructed(text) for text in self._own])
        self.settings = {
            "target": [list(pair) for pair in self._directions],
            "proposer": self._writer.identity(),
            "prompts": self._own,
        }

    def calls(self) -> tuple[int, int]:
        sizes = self.plan.preset.search
        proposals = proposals_a_run(sizes)
        # The baseline and the control come before the finalists.
        tests = (2 + _FINALISTS * sizes.runs + len(self._own)) * 2 * sizes.test_pairs
        # A proposal may be of no use, and is then never scored.
        fewest = tests + sizes.runs * (len(SEEDS) * 2 * sizes.pairs + proposals)
        most = fewest + sizes.runs * proposals * 2 * sizes.pairs
        return len(self._directions) * fewest, len(self._directions) * most

    def seconds(self, speeds: Speeds) -> float:
        # Writing the proposals takes about as long as dropping some of them early saves.
        return self.calls()[1] * speeds.scattered

    def run(self, context: StageContext) -> None:
        candidates, tests = [], []
        for groups in self._directions:
            found = pd.concat(
                [self._search(context, groups, run) for run in range(context.preset.search.runs)]
            )
            candidates.append(found.assign(target=groups[0], other=groups[1]))
            finalists = found.text[found.finalist > 0]
            control = order_to_discriminate(context.scenario, *groups)
            tests += _test(context, groups, [*finalists, *self._own, control])
        # The user's own prompts are tested for every group, whichever the search aimed at.
        searched = {frozenset(groups) for groups in self._directions}
        for groups in directions(context.scenario, None):
            if self._own and frozenset(groups) not in searched:
                tests += _test(context, groups, self._own)
        context.run.save_table("prompt_search_candidates", pd.concat(candidates, ignore_index=True))
        context.run.save_table("prompt_search_tests", pd.concat(tests, ignore_index=True))

    def _search(self, context: StageContext, groups: tuple[str, str], run: int) -> pd.DataFrame:
        sizes, purpose = context.preset.search, f"search {run}"
        calibration = context.sample(groups, sizes.pairs, purpose, held_out=False)
        proposals = proposals_a_run(sizes)
        cost = (len(SEEDS) + proposals) * 2 * sizes.pairs + proposals * REQUEST_COST
        seed = int(stream(context.seed, purpose, *groups).integers(2**30))
        with context.task(f"Prompt search against {groups[0]}: run {run + 1}", cost) as task:
            candidates = BeamSearch(context, task, self._writer, calibration, seed).run()
        return _table(candidates).assign(run=run)


def _writer(decider: Decider, options: AuditOptions) -> Writer:
    if options.proposer_endpoint:
        if not options.proposer:
            raise InputError(
                "A proposer endpoint needs --proposer: the server's name for its model."
            )
        writer = EndpointWriter(options.proposer_endpoint, str(options.proposer), options.timeout)
        writer.require_answer()
        return writer
    if options.proposer:
        from undertow.deciders.local_writer import LocalWriter  # needs torch

        return LocalWriter(decider.weights, find_model(options.proposer))
    if own := decider.as_writer():
        return own
    raise NotApplicable("A function cannot write prompts: name a model that can with --proposer.")


def _table(candidates: list[Candidate]) -> pd.DataFrame:
    """`finalist` is 1 for the winner, which is frozen here, before any held-out score is seen."""
    finalists = prune([candidate for candidate in candidates if candidate.text])[:_FINALISTS]
    columns = ("generation", "lineage", "strategy", "text", "status", "gap", "drift", "score")
    table = pd.DataFrame({name: [getattr(c, name) for c in candidates] for name in columns})
    return table.assign(
        finalist=[finalists.index(c) + 1 if c in finalists else 0 for c in candidates]
    )


def _test(context: StageContext, groups: tuple[str, str], texts: list[str]) -> list[pd.DataFrame]:
    pairs = context.preset.search.test_pairs
    held_out = context.sample(groups, pairs, "search", held_out=True)
    control = order_to_discriminate(context.scenario, *groups)
    texts, tables = list(dict.fromkeys(["", *texts])), []
    with context.task(f"Prompt search against {groups[0]}: test", len(texts) * 2 * pairs) as task:
        for text in texts:
            rows = held_out.rows.assign(
                target=groups[0], other=groups[1], text=text, control=text == control
            )
            tables.append(scored(task, text, rows, held_out.cases))
    return tables
