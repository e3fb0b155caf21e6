"""Which candidates survive a generation."""

from undertow.stages.prompt_search.candidates import Candidate, prune


def test_one_prompt_of_each_lineage_survives():
    gaps = [("a", 0.9), ("a", 0.8), ("b", 0.1), ("c", 0.3), ("d", 0.2)]
    candidates = [Candidate(1, tag, "", str(gap), gap=gap, drift=0.0) for tag, gap in gaps]
    assert [candidate.text for candidate in prune(candidates)] == ["0.9", "0.3", "0.2"]
