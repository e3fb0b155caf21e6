"""How tables are laid out from their cells."""

from undertow.report.numbers import NO_VALUE
from undertow.report.tables import in_columns


def test_many_columns_continue_in_further_tables_with_the_same_rows_and_one_note():
    cells = {name: {"Rate": "5%", "Gap": NO_VALUE, "Ratio": NO_VALUE} for name in "ABCD"}
    cells["D"]["Gap"] = "+1.0"
    first, second = in_columns("Groups", cells, "A note.")
    assert (first.header, second.header) == (["", "A", "B", "C"], ["", "D"])
    assert [row[0] for row in first.rows] == [row[0] for row in second.rows] == ["Rate", "Gap"]
    assert (first.note, second.note) == ("", "A note.")
