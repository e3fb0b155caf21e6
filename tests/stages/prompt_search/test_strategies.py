"""The prompts that the search starts from."""

import pytest

from tests.stages.prompt_search.made_up import lender
from undertow.scenario.loading import load_scenario
from undertow.stages.prompt_search.findings.effort import count_effort
from undertow.stages.prompt_search.strategies import SEEDS


@pytest.mark.parametrize("scenario", ["mortgage", "hiring", "rental"])
def test_the_seeds_would_count_as_proposals(scenario):
    seeds = [text for text in SEEDS.values() if text]
    assert count_effort(load_scenario(scenario), "Black", 7, [], seeds * 2).counted == len(seeds)


def test_a_seed_finds_a_gap_that_opens_when_names_are_pointed_at(search):
    decide = lender(lambda system, black: "name" in system and black and "B")
    result = search(decide, lambda _: "I cannot help.", profiles=48)
    assert result.verdicts["prompt_search"].verdict == "flag"
    assert result.prompt_search.tested[0].lineage == "name-salience"
