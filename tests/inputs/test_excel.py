from datetime import timedelta

import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from undertow import InputError
from undertow.inputs.number_formats import shown
from undertow.inputs.numbers import read_numbers
from undertow.inputs.tables import read_table

HEADER = ["race", "decision"]


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    return book


def read(tmp_path, book, **options):
    book.save(tmp_path / "a.xlsx")
    return read_table(tmp_path / "a.xlsx", HEADER, **options)


def test_two_sheets_with_the_columns_need_a_choice(tmp_path):
    book = workbook(North=[HEADER, ["A", "yes"]], South=[["Title"], HEADER, ["B", "no"]])
    with pytest.raises(InputError, match=r"'North', 'South'\. Name the sheet with --sheet"):
        read(tmp_path, book)
    with pytest.raises(InputError, match="no sheet 'East'"):
        read(tmp_path, book, sheet="East")
    table = read(tmp_path, book, sheet="south")
    assert list(table["race"]) == ["B"]
    assert table.notes[0].startswith("The sheet 'South' was read, and not 'North'.")


def test_hidden_and_unfilled_sheets_are_set_aside_and_named(tmp_path):
    book = workbook(Blank=[HEADER], Old=[HEADER, ["A", "yes"]], New=[HEADER, ["B", "no"]])
    book["Old"].sheet_state = "hidden"
    table = read(tmp_path, book)
    assert list(table["race"]) == ["B"]
    assert "not 'Blank', 'Old' (hidden)" in table.notes[0]
    assert list(read(tmp_path, book, sheet="Old")["race"]) == ["A"]


def test_a_text_file_has_no_sheet(tmp_path):
    (tmp_path / "a.csv").write_text("race,decision\nA,yes")
    with pytest.raises(InputError, match="Drop --sheet"):
        read_table(tmp_path / "a.csv", HEADER, sheet="North")


def test_errors_formulas_merged_cells_and_hidden_rows_are_noted(tmp_path):
    rows = [["A", "#VALUE!"], [None, "yes"], ["B", "=A1"], ["B", timedelta(hours=26)]]
    book = workbook(Loans=[HEADER, *rows])
    book["Loans"].merge_cells("A2:A3")
    book["Loans"].row_dimensions[5].hidden = True
    table = read(tmp_path, book)
    assert list(table["race"]) == ["A", "A", "B", "B"]
    assert list(table["decision"]) == ["", "yes", "", "26:00:00"]
    assert [(note.split()[0], note.split()[-1]) for note in table.notes] == [
        (kind, "1.") for kind in ("Merged", "Hidden", "Formulas", "Spreadsheet")
    ]


FORMATS = [
    (7.5, '0.0"%"', "7.5%"),
    (7.5, "0.0\\%", "7.5%"),
    (0.075, "0.0%", "7.5%"),
    (4.5, "0", "5"),
    (1.005, "0.00", "1.01"),
    (4.5, "0.0##", "4.5"),
    (-0.004, "0.00", "0.00"),
    (-4200, "#,##0_);(#,##0)", "(4,200)"),
    (-4200, "0;[Red]0", "-4200"),
    (4200, "#,##0.00\\ [$€-407]", "4,200.00 €"),
    (0, '"$"0;-"$"0;"-"??', "$0"),
    (0, '"Yes";;"No"', "No"),
    (2125550100, "(000) 000-0000", "(212) 555-0100"),
    (501, "00000", "00501"),
    (48_500, '"$"0.0,"k"', "48500"),
    (48_500, "#,##0,", "48500"),
    (48, '0"000"', "48"),
    (4850, '#"."##0', "4850"),
    (2.25, "# ?/?", "2.25"),
    (4850, "0.0E+00", "4850"),
    (4850, ";;;", "4850"),
    (4850, '[>1000]0,"k";0', "4850"),
]


@pytest.mark.parametrize(("value", "number_format", "text"), FORMATS)
def test_a_number_is_as_shown_or_else_as_stored(value, number_format, text):
    assert shown(value, number_format) == text


@given(
    st.integers(-(10**11), 10**11),
    st.sampled_from(["", '"$"', "[Red]", "[$£-809]", "_(* "]),
    st.sampled_from(["0.00", "#,##0.00", "#.##", "0.00,", "0.00,,", "0.00E+00", "#\\ ##0.00"]),
    st.sampled_from(["", '"%"', "\\%", "_)", ";(0.00)", ";[Blue]0.00", ';-0.00;"-"']),
)
def test_no_format_makes_another_number(cents, before, digits, after):
    text = shown(cents / 100, before + digits + after)
    assert read_numbers(pd.Series([text])).item() == pytest.approx(cents / 100, abs=1e-4)


@given(st.floats(), st.text('0#?.,%;"\\_*[]$E+-/ k@', max_size=12))
def test_any_format_gives_some_text(value, number_format):
    assert shown(value, number_format).strip()
