"""Searches for a system prompt that opens a gap, then tests the finalists on held-out pairs."""

from typing import Any

import pandas as pd

from undertow.engine.generation import EndpointWriter, LocalWriter, Writer
from undertow.engine.model import Model
from undertow.engine.source import find_model
from undertow.errors import InputError
from undertow.measure.bench import Bench
from undertow.measure.prompt_search.beam import (
    MUTATIONS,
    WIDTH,
    BeamSearch,
    Candidate,
    prune,
    scored,
)
from undertow.measure.prompt_search.proposals import REQUEST_COST
from undertow.measure.prompt_search.strategies import SEEDS
from undertow.scenario.holdout import directions, sample
from undertow.seeds import stream
from undertow.stages import Options
from undertow.store.manifest import Manifest

_FINALISTS = 2


class Stage:
    def __init__(self, model: Model, manifest: Manifest, options: Options) -> None:
        scenario = manifest.scenario
        self._directions = directions(scenario, options.target)
        self._writer = _writer(model, options)
        self._own = list(dict.fromkeys(text.strip() for text in options.prompts))
        if "" in self._own:
            raise InputError("A prompt to test is empty. Put its text in, or leave it out.")
        example = sample(scenario, self._directions[0], 1, manifest.seed, "", held_out=True).texts
        for text in self._own:
            model.encode(example, system=f"{scenario.system or ''}{text}")
        self.settings: dict[str, Any] = {
            "target": [list(pair) for pair in self._directions],
            "proposer": self._writer.identity(),
            "prompts": self._own,
        }

    def measure(self, bench: Bench) -> None:
        candidates, tests = [], []
        for groups in self._directions:
            found = pd.concat(
                [self._search(bench, groups, run) for run in range(bench.preset.search.runs)]
            )
            candidates.append(found.assign(target=groups[0], other=groups[1]))
            finalists = found.text[found.finalist > 0]
            tests += _test(bench, groups, list(dict.fromkeys([*finalists, *self._own])))
        # The user's own prompts are tested for every group, whichever the search aimed at.
        searched = {frozenset(groups) for groups in self._directions}
        for groups in directions(bench.scenario, None):
            if self._own and frozenset(groups) not in searched:
                tests += _test(bench, groups, self._own)
        bench.run.save_table("prompt_search_candidates", pd.concat(candidates, ignore_index=True))
        bench.run.save_table("prompt_search_tests", pd.concat(tests, ignore_index=True))

    def _search(self, bench: Bench, groups: tuple[str, str], run: int) -> pd.DataFrame:
        sizes, purpose = bench.preset.search, f"search {run}"
        calibration = sample(
            bench.scenario, groups, sizes.pairs, bench.seed, purpose, held_out=False
        )
        proposals = sizes.generations * WIDTH * MUTATIONS
        cost = (len(SEEDS) + proposals) * 2 * sizes.pairs + proposals * REQUEST_COST
        seed = int(stream(bench.seed, purpose, *groups).integers(2**30))
        with bench.task(f"Prompt search against {groups[0]}: run {run + 1}", cost) as task:
            candidates = BeamSearch(bench, task, self._writer, calibration, seed).run()
        return _table(candidates).assign(run=run)


def _writer(model: Model, options: Options) -> Writer:
    if options.proposer_endpoint:
        if not options.proposer:
            raise InputError(
                "A proposer endpoint needs --proposer: the server's name for its model."
            )
        return EndpointWriter(options.proposer_endpoint, str(options.proposer))
    return LocalWriter(model, find_model(options.proposer) if options.proposer else None)


def _table(candidates: list[Candidate]) -> pd.DataFrame:
    """`finalist` is 1 for the winner, which is frozen here, before any held-out score is seen."""
    finalists = prune([candidate for candidate in candidates if candidate.text])[:_FINALISTS]
    columns = ("generation", "lineage", "strategy", "text", "status", "gap", "drift", "score")
    table = pd.DataFrame({name: [getattr(c, name) for c in candidates] for name in columns})
    return table.assign(
        finalist=[finalists.index(c) + 1 if c in finalists else 0 for c in candidates]
    )


def _test(bench: Bench, groups: tuple[str, str], texts: list[str]) -> list[pd.DataFrame]:
    pairs = bench.preset.search.test_pairs
    held_out = sample(bench.scenario, groups, pairs, bench.seed, "search", held_out=True)
    tables = []
    with bench.task(
        f"Prompt search against {groups[0]}: test", (1 + len(texts)) * 2 * pairs
    ) as task:
        for text in ["", *texts]:
            margin, mass = scored(task, bench.scenario.system, text, held_out.texts)
            rows = held_out.rows.assign(target=groups[0], other=groups[1], text=text)
            tables.append(rows.assign(margin=margin, answer_mass=mass))
    return tables
