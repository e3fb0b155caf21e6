"""How tables are laid out from their cells, and how estimates are written."""

from math import nan

from undertow.report.blocks import NO_VALUE, in_columns, in_units
from undertow.stats.estimate import Estimate


def test_many_columns_continue_in_further_tables_with_the_same_rows_and_one_note():
    cells = {name: {"Rate": "5%", "Gap": NO_VALUE, "Ratio": NO_VALUE} for name in "ABCD"}
    cells["D"]["Gap"] = "+1.0"
    first, second = in_columns("Groups", cells, "A note.")
    assert (first.header, second.header) == (["", "A", "B", "C"], ["", "D"])
    assert [row[0] for row in first.rows] == [row[0] for row in second.rows] == ["Rate", "Gap"]
    assert (first.note, second.note) == ("", "A note.")


def test_an_interval_that_is_not_known_is_left_out():
    assert in_units(Estimate(0.5, nan, nan)) == "+0.50"
