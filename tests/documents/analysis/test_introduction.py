"""How an analysis says what it tested."""

from tests.tables import analyze_rows, decisions
from undertow.documents.analysis.introduction import how_it_was_tested


def test_the_total_of_sampling_weights_is_not_called_recorded_decisions(tmp_path):
    rows = decisions(White=(30, 50), Black=(28, 50))
    weighted = analyze_rows(tmp_path, rows.assign(w=[2.5, 7.5] * 50), weight="w")
    assert how_it_was_tested(weighted).startswith("A sample that is weighted to stand for 500 ")
    assert how_it_was_tested(analyze_rows(tmp_path, rows)).startswith("100 recorded decisions")
