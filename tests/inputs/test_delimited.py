import csv
import random
from itertools import product

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.inputs.samples import HEADER, cells, delimited, read
from undertow import InputError
from undertow.inputs.tables import read_table


def test_a_spare_cell_is_refused_where_a_comma_may_have_shifted_the_row(tmp_path):
    with pytest.raises(InputError, match="line 3, does not fit"):
        read(tmp_path, "race,pay,decision,notes\nWhite,9,yes,\nBlack,60,000,yes,\nWhite,8,no,\n")


CELL = st.text(st.sampled_from(list('ab ,;"\n')), max_size=4)


@given(st.lists(st.lists(CELL, max_size=2), min_size=1, max_size=8), st.booleans())
def test_short_rows_and_empty_lines_keep_the_order(tmp_path_factory, rows, spare_commas):
    numbered = [[f"id{number}", *row] for number, row in enumerate(rows)]
    expected = [[cell.strip() for cell in [*row, "", ""][:3]] for row in numbered]
    written = [[*row, "", "", ""][:4] for row in numbered] if spare_commas else numbered
    spaced = [line for row in written for line in (row, [])]
    assert cells(delimited(tmp_path_factory.mktemp("t") / "a.csv", [HEADER, *spaced])) == expected


@pytest.mark.parametrize("delimiter", ",;\t|")
@pytest.mark.parametrize("note", ['"Keen', '"Keen" and able', '6 ft 2"'])
def test_a_stray_quote_stays_in_its_cell(tmp_path, delimiter, note):
    rows = [["race", "notes", "decision"], ["White", note, "yes"], ["Black", '"ok"', "no"]]
    table = read(tmp_path, "\n".join(map(delimiter.join, rows)))
    assert list(table["notes"]) == [note, "ok"]
    assert list(table["decision"]) == ["yes", "no"]


PIECES = [*"ab7 ,;|\t\"'\n\n", "\r\n", "\r", '""', "é", "東", "\\", "Moreover, she", "letter", "id"]
QUOTINGS = [csv.QUOTE_MINIMAL, csv.QUOTE_ALL, csv.QUOTE_NONNUMERIC, csv.QUOTE_NONE]


def as_read(cell):
    """The two changes that the manual promises: one kind of line break, and no outer spaces."""
    return cell.replace("\r\n", "\n").replace("\r", "\n").strip()


def writable(quoting, delimiter, ending):
    """The pieces of text that the writer can put in a cell, and its reader get back."""
    unsafe = set()
    if quoting == csv.QUOTE_NONE:
        unsafe = set(f'{delimiter}"\r\n')
    elif quoting == csv.QUOTE_MINIMAL:  # Python 3.11 quotes only the characters of the ending
        unsafe = set("\r\n") - set(ending)
    return [piece for piece in PIECES if unsafe.isdisjoint(piece)]


@pytest.mark.parametrize("quoting", QUOTINGS)
@pytest.mark.parametrize("delimiter", ",;\t|")
def test_whatever_the_csv_module_writes_is_read_back(tmp_path, quoting, delimiter):
    rng = random.Random(f"{quoting}{delimiter}")

    def cell(pieces):
        return rng.choice([rng.randint(-9, 99), "".join(rng.choices(pieces, k=rng.randint(0, 9)))])

    for ending, width, has_index in product(["\r\n", "\n", "\r"], [1, 2, 3], [False, True]):
        pieces = writable(quoting, delimiter, ending)
        header = ["letter", "pay", "id"][:width]
        # The x keeps a row from being empty, or a repeat of the header, which would be left out.
        rows = [
            [f"{cell(pieces)}x{cell(pieces)}", *(cell(pieces) for _ in header[1:])]
            for _ in range(rng.randint(1, 12))
        ]
        written = [header, *rows]
        if has_index:  # as pandas writes it
            written = [[number - 1 if number else "", *row] for number, row in enumerate(written)]
        with (tmp_path / "a.csv").open("w", newline="", encoding="utf-8") as file:
            csv.writer(file, delimiter=delimiter, quoting=quoting, lineterminator=ending).writerows(
                written
            )
        table = read_table(tmp_path / "a.csv", header[:1])
        read_back = [list(row) for row in zip(*(table[name] for name in header), strict=True)]
        assert read_back == [[as_read(str(value)) for value in row] for row in rows], written


@pytest.mark.parametrize("index", [False, True])
def test_letters_in_two_columns_are_read_with_no_note(tmp_path, index):
    letters = [
        f"Dear Sir,\n\nAlso, {name} rows.\nLastly, {name} sings." for name in ("Al", "Bo", "Cy")
    ]
    pd.DataFrame({"who": ["Al", "Bo", "Cy"], "letter": letters}).to_csv(
        tmp_path / "a.csv", index=index
    )
    table = read_table(tmp_path / "a.csv", ["letter"])
    assert (list(table["letter"]), table.notes) == (letters, [])


def test_a_line_inside_a_cell_is_not_taken_for_the_header(tmp_path):
    rows = [["cv"], ["Skills\ncv,income\nExcel"], ["Welder"]]
    table = read_table(delimited(tmp_path / "a.csv", rows), ["cv"], ["income"])
    assert list(table["cv"]) == [rows[1][0], "Welder"]


def test_a_cell_of_several_megabytes_is_read(tmp_path):
    rows = [["06001", "5", "word, word\n" * 300_000 + "end"], ["10001", "6", "short"]]
    assert cells(delimited(tmp_path / "a.csv", [HEADER, *rows])) == rows
