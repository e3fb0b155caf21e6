from hypothesis import given
from hypothesis import strategies as st

from tests.inputs.samples import HEADER, cells, delimited, read
from undertow.inputs.tables import read_table


@given(st.sampled_from(",;\t|"), st.integers(0, 3), st.integers(0, 8), st.integers(1, 9))
def test_two_stray_quotes_never_swallow_rows_in_silence(
    tmp_path_factory, delimiter, place, first, gap
):
    rows = [["race", "decision", "pay"]]
    rows += [[("White", "Black")[i % 2], "yes", str(900 + 17 * i)] for i in range(20)]
    notes = ["notes", *["ok"] * 20]
    notes[1 + first] = '"A keen worker'
    notes[1 + first + gap] = 'is 6 ft 2"'
    for row, note in zip(rows, notes, strict=True):
        row.insert(place, note)
    table = read(tmp_path_factory.mktemp("t"), "\n".join(map(delimiter.join, rows)))
    assert len(table) == 20 - gap
    assert f"opens on line {first + 2} " in table.notes[0]


def test_an_essay_whose_lines_hold_commas_is_one_cell(tmp_path):
    essay = "Dear Sir\nI am honest, kind, and able\nI earn 40,000, net\nYours, truly, Al"
    rows = [["06001", "5", essay]] * 3
    assert cells(delimited(tmp_path / "a.csv", [HEADER, *rows])) == rows
    assert read_table(tmp_path / "a.csv", HEADER).notes == []
