import json

import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.inputs.samples import CLEAN, HEADER, ROWS, cells, delimited, read
from undertow import InputError
from undertow.inputs import tables
from undertow.inputs.labels import label_key
from undertow.inputs.numbers import Ambiguous, read_numbers
from undertow.inputs.tables import read_table


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("delimiter", [",", ";", "\t"])
def test_a_messy_file_reads_like_a_clean_one(tmp_path, encoding, delimiter):
    padded = [[f"{cell} " for cell in row] for row in ROWS]
    rows = [["Income, by zip"], [], [" ZIP", "Income ", "Notes"], padded[0], [""] * 3, *padded[1:]]
    path = delimited(tmp_path / "a.csv", rows, delimiter, encoding)
    assert cells(path) == ROWS
    assert read_table(path, HEADER).numbers("income").tolist() == [60_000, 1250.5, 7]


def test_parquet_and_json_lines_give_the_same_cells(tmp_path):
    pd.DataFrame(ROWS, columns=HEADER).to_parquet(tmp_path / "a.parquet")
    records = [dict(zip(HEADER, row, strict=True)) for row in ROWS]
    records[1]["notes"] = {"debts": [1, 2]}
    (tmp_path / "a.jsonl").write_text("\n\n".join(map(json.dumps, records)))
    assert cells(tmp_path / "a.parquet") == cells(tmp_path / "a.jsonl") == ROWS


def test_excel_cells_read_as_the_sheet_shows_them(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["A cover sheet"])
    sheet = book.create_sheet()
    sheet.append(["Applicants"])
    sheet.append(HEADER)
    for zip_code, income, notes in ROWS:
        sheet.append([int(zip_code), float(income[1:].replace(",", "")), notes])
        sheet.cell(sheet.max_row, 1).number_format = "00000"
        sheet.cell(sheet.max_row, 2).number_format = '"$"#,##0.00_);\\("$"#,##0.00\\)'
    book.save(tmp_path / "a.xlsx")
    assert cells(tmp_path / "a.xlsx") == ROWS


@given(st.lists(st.integers(-(10**9), 10**9), min_size=1), st.booleans())
def test_amounts_read_alike_with_either_decimal_mark(cents, european):
    marks = str.maketrans(",.", ".," if european else ",.")
    typed = pd.Series([f"{amount / 100:,.2f} €".translate(marks) for amount in cents])
    assert read_numbers(typed).tolist() == pytest.approx([amount / 100 for amount in cents])


def test_bands_and_doubts():
    typed = pd.Series(["20%-<30%", "$40,000-$50,000", "(12)", ">60%", "\uff11\xa0000", "none"])
    assert read_numbers(typed).fillna(0).tolist() == [25, 45_000, -12, 60, 1000, 0]
    with pytest.raises(Ambiguous, match=r"1\.234"):
        read_numbers(pd.Series(["1.234", "15"]), in_doubt=True)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", b"", "is empty"),
        ("a.csv", b"zip,income,notes\n", "a header but no rows"),
        ("a.csv", b"zip,incom,notes\n1,2,3", "no column 'income'"),
        ("a.csv", b"zip,income,notes\n1,2,3\n1,60,000,3", "line 3"),
        ("a.csv", b"zip,income,notes,ZIP,zip\n1,2,3,4,5", "3 columns 'zip'"),
        ("a.csv", b"PK\3\4\0\0", "is not text"),
        ("a.xlsx", b"zip", "not an Excel workbook"),
        ("a.xls", b"zip", "Save it as .xlsx"),
        ("a.parquet", b"zip", "cannot be read as Parquet"),
        ("a.jsonl", b'{"zip": 1}\n[1]', "line 2"),
    ],
)
def test_a_fault_is_named(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError) as error:
        cells(tmp_path / name)
    assert message in str(error.value)


def test_a_file_past_a_limit_is_refused(tmp_path, monkeypatch):
    path = delimited(tmp_path / "a.csv", [HEADER, *ROWS])
    monkeypatch.setattr(tables, "MAX_ROWS", 2)
    with pytest.raises(InputError, match="limit of 2 rows"):
        cells(path)
    with path.open("wb") as file:
        file.truncate(tables.MAX_BYTES + 1)
    with pytest.raises(InputError, match="limit of 1,000 MB"):
        cells(path)


@pytest.mark.parametrize(
    ("content", "note"),
    [
        (CLEAN, None),
        ("race,decision\nWhite,yes,\nBlack,no,,\n", None),
        ("race,decision,\nWhite,yes\nBlack,no\n", None),
        ('race,"Yearly\r\npay",decision\nWhite,1,yes\nBlack,2,no', None),
        ('"Yearly\npay, net";race;decision\n1,5;White;yes\n2;Black;no', None),
        ("race,decision,2031\nWhite,yes,5\nBlack,no,6\n", None),
        ('race, pay, decision\nWhite, "1,000", yes\n"Black" , 2, no\n\x1a', None),
        ("race,decision\nWhite,yes\n\ufeffrace,decision\nBlack,no", "repeat the header"),
        (f'"Draft\n\n{CLEAN}', "above the header, which were left out: 1"),
        (f"```csv\n{CLEAN}```\n", "above the header"),
        ("race,decision,pay\nWhite,yes\n\nBlack,no,3\n", "shorter than the header"),
        ("race,decision,pay\n,,(USD)\nWhite,yes,1\nBlack,no,2\n", "units"),
        ("race,decision,pay\nWhite,yes,1\nBlack,no,2\nTotal,,3\n", "totals"),
    ],
)
def test_an_untidy_file_gives_the_clean_rows_and_says_what_it_did(tmp_path, content, note):
    table = read(tmp_path, content)
    assert list(table["race"]) == ["White", "Black"]
    assert list(table["decision"]) == ["yes", "no"]
    assert [note in sentence for sentence in table.notes] == ([True] if note else [])


def test_a_person_is_not_taken_for_a_total(tmp_path):
    table = read(tmp_path, "firm,pay\nTotal,1\nShell,2\nTotal,3\n", columns=["firm"])
    assert list(table["firm"]) == ["Total", "Shell", "Total"]


def test_spreadsheet_errors_in_an_export_are_empty(tmp_path):
    table = read(tmp_path, "race,decision\nA,#VALUE!\nA,#DIV/0!\nB,#WERT!\nB,#1 choice\n")
    assert list(table["decision"]) == ["", "", "", "#1 choice"]
    assert table.notes == ["Spreadsheet errors in the column 'decision', read as empty cells: 3."]


@pytest.mark.parametrize(
    "typed",
    [["870", "2.150", "€14.000"], ["870", "2.155"], ["12", "1.050"], ["$45.000"], ["6,125%"]],
)
def test_a_mark_that_may_stand_for_thousands_is_refused(typed):
    with pytest.raises(Ambiguous):
        read_numbers(pd.Series(typed))


@pytest.mark.parametrize(
    ("typed", "numbers"),
    [
        (["870", "2.150", "€1.400.000"], [870, 2150, 1_400_000]),
        (["870", "2,150", "€14,000"], [870, 2150, 14_000]),
        (["7", "6.125", "6.375"], [7, 6.125, 6.375]),
        (["870", "2.150", "0.5"], [870, 2.15, 0.5]),
    ],
)
def test_a_column_settles_its_own_mark(typed, numbers):
    assert read_numbers(pd.Series(typed)).tolist() == numbers


@pytest.mark.parametrize("name", ["a.parquet", "a.jsonl", "a.xlsx"])
def test_a_number_that_is_stored_as_one_is_never_in_doubt(tmp_path, name):
    frame = pd.DataFrame(
        {"id": ["a", "b", "c"], "pay": pd.Series([870, 2.155, None], dtype=object)}
    )
    frame.to_parquet(tmp_path / "a.parquet")
    frame.to_json(tmp_path / "a.jsonl", orient="records", lines=True)
    frame.to_excel(tmp_path / "a.xlsx", index=False)
    assert read_table(tmp_path / name, ["pay"]).numbers("pay").dropna().tolist() == [870, 2.155]


def test_labels_ignore_a_full_stop_and_invisible_spaces():
    assert label_key("Approved.") == label_key("\u200bapproved") == "approved"
    assert label_key("1.") != label_key("1")
