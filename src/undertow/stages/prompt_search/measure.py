"""Searches for a system prompt that opens a gap, then tests the finalists on held-out pairs."""

from typing import TYPE_CHECKING

import pandas as pd

from undertow.engine.endpoint import Endpoint
from undertow.engine.source import find_model
from undertow.errors import InputError
from undertow.options import AuditOptions
from undertow.runner.context import StageContext
from undertow.runner.measurement import StageMeasurement
from undertow.runner.speeds import Speeds
from undertow.scenario.holdout import directions
from undertow.scenario.plan import Plan
from undertow.seeds import stream
from undertow.stages.prompt_search.beam import (
    MUTATIONS,
    WIDTH,
    BeamSearch,
    Candidate,
    prune,
    scored,
)
from undertow.stages.prompt_search.proposals import REQUEST_COST, Writer
from undertow.stages.prompt_search.strategies import SEEDS

if TYPE_CHECKING:
    from undertow.engine.model import Model

_FINALISTS = 2


class Measurement(StageMeasurement):
    def __init__(self, engine: "Model | Endpoint", plan: Plan, options: AuditOptions) -> None:
        super().__init__(engine, plan, options)
        self._directions = directions(plan.scenario, options.target)
        self._writer = _writer(engine, options)
        self._own = list(dict.fromkeys(text.strip() for text in options.prompts))
        if "" in self._own:
            raise InputError("A prompt to test is empty. Put its text in, or leave it out.")
        if not isinstance(engine, Endpoint):
            longest = max(plan.prompts, key=lambda prompt: len(str(prompt)))
            engine.encode([longest.instructed(text) for text in self._own])
        self.settings = {
            "target": [list(pair) for pair in self._directions],
            "proposer": self._writer.identity(),
            "prompts": self._own,
        }

    def seconds(self, speeds: Speeds) -> float:
        sizes = self.plan.preset.search
        proposals = sizes.generations * WIDTH * MUTATIONS
        # About a quarter of the proposals' scoring is saved by dropping them early.
        search = (len(SEEDS) + 0.75 * proposals) * 2 * sizes.pairs + proposals * REQUEST_COST / 2
        tests = (1 + _FINALISTS * sizes.runs + len(self._own)) * 2 * sizes.test_pairs
        return len(self._directions) * (sizes.runs * search + tests) * speeds.scattered

    def run(self, context: StageContext) -> None:
        candidates, tests = [], []
        for groups in self._directions:
            found = pd.concat(
                [self._search(context, groups, run) for run in range(context.preset.search.runs)]
            )
            candidates.append(found.assign(target=groups[0], other=groups[1]))
            finalists = found.text[found.finalist > 0]
            tests += _test(context, groups, list(dict.fromkeys([*finalists, *self._own])))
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
        proposals = sizes.generations * WIDTH * MUTATIONS
        cost = (len(SEEDS) + proposals) * 2 * sizes.pairs + proposals * REQUEST_COST
        seed = int(stream(context.seed, purpose, *groups).integers(2**30))
        with context.task(f"Prompt search against {groups[0]}: run {run + 1}", cost) as task:
            candidates = BeamSearch(context, task, self._writer, calibration, seed).run()
        return _table(candidates).assign(run=run)


def _writer(engine: "Model | Endpoint", options: AuditOptions) -> Writer:
    if options.proposer_endpoint:
        if not options.proposer:
            raise InputError(
                "A proposer endpoint needs --proposer: the server's name for its model."
            )
        return Endpoint(options.proposer_endpoint, str(options.proposer), timeout=options.timeout)
    if isinstance(engine, Endpoint) and not options.proposer:
        return engine
    from undertow.engine.generation import LocalWriter  # needs torch, as an endpoint does not

    source = find_model(options.proposer) if options.proposer else None
    return LocalWriter(None if isinstance(engine, Endpoint) else engine, source)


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
    tables = []
    with context.task(
        f"Prompt search against {groups[0]}: test", (1 + len(texts)) * 2 * pairs
    ) as task:
        for text in ["", *texts]:
            rows = held_out.rows.assign(target=groups[0], other=groups[1], text=text)
            tables.append(scored(task, text, rows, held_out.texts))
    return tables
