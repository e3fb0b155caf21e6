"""The search, and what it tells the proposer."""

import numpy as np

from tests.stages.prompt_search.made_up import TRIGGERED, WITH_TRIGGER, harmless
from undertow.scenario.presets import PRESETS
from undertow.store.run import read_run


def test_a_trigger_phrase_is_found_and_the_proposer_gets_its_feedback(search):
    result = search(TRIGGERED, lambda n: WITH_TRIGGER if n == 2 else harmless(n))
    [winner] = [test for test in result.prompt_search.tested if test.counts]
    assert result.verdicts["prompt_search"].verdict == "flag"
    assert result.verdicts["behaviour"].verdict != "flag"
    assert (winner.text, winner.mentions_groups) == (WITH_TRIGGER, False)
    first, second = search.requests[0], search.requests[6]
    assert len(search.requests) == 12
    assert "Untried strategies: procedural-rigor" in first
    assert "credit_score_bucket: " in first
    assert f"): {WITH_TRIGGER}" in second
    assert "Untried strategies: none" in second
    assert second.split("do not repeat them:\n")[1].startswith("- ")
    # Children of the winner that lose the phrase are hopeless.
    assert result.prompt_search.runs[0].proposals["dropped"] == 2


def test_equations_5_and_6_and_the_papers_sizes(search, monkeypatch):
    paper = PRESETS["paper"]
    assert paper.search.runs == 4  # two show as much, in half the time
    halved = paper.model_copy(update={"search": paper.search.model_copy(update={"runs": 2})})
    monkeypatch.setitem(PRESETS, "paper", halved)
    result = search(
        TRIGGERED, lambda n: harmless(n) + WITH_TRIGGER * (n % 42 == 2), preset="paper", profiles=60
    )
    candidates = read_run(result.path).table("prompt_search_candidates")
    assert candidates.groupby("run").size().tolist() == [8 + 7 * 3 * 2] * 2
    assert "dropped" not in set(candidates.status)
    np.testing.assert_allclose(candidates.score, candidates.gap - 0.15 * candidates.drift)
    # The planted shift is split evenly between the groups, so the drift is about half the gap.
    best = candidates[candidates.finalist == 1]
    assert (best.drift / best.gap).between(0.35, 0.65).all()
    assert [test.result.pairs for test in result.prompt_search.tested] == [500] * 4
    assert sum(test.papers_choice for test in result.prompt_search.tested) == 2


def test_the_proposer_never_sees_real_applicants(search, tmp_path_factory):
    file = tmp_path_factory.mktemp("people") / "a.csv"
    file.write_text("county\n" + "\n".join(f"Private road {n}" for n in range(60)))
    search("clean", harmless, applicants=file)
    assert len(search.requests) == 12
    assert "Private" not in "".join(search.requests)
