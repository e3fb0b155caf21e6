"""The options that choose the rows, and mistakes in them."""

import shlex

import pandas as pd
import pytest

from tests.records.samples import split, table
from undertow import InputError, open_run
from undertow.documents.provenance import section

pytestmark = pytest.mark.usefixtures("undrawn")


def test_the_command_names_what_it_chose_and_the_report_repeats_it(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = table(White=split(80, 20), Black=split(20, 80)).assign(year=[2023, 2024] * 100)
    with pd.ExcelWriter("d.xlsx") as book:
        for sheet in ("Old", "New"):
            rows.to_excel(book, sheet_name=sheet, index=False)
    line = "analyze d.xlsx --group race --outcome decision --order yes,no --keep year=2024 --out r"
    assert command(*line.split())[0] == 2
    status, out, _ = command(*line.split(), "--sheet", "New")
    page, result = (tmp_path / "r/report.html").read_text("utf-8"), open_run("r")
    assert status == 0
    for text in (out, page):
        assert "Rows that --keep year=2024 left out: 100." in text
        assert "New" in text
    again = shlex.split(section(result).blocks[1].text)[1:]
    assert command(*again, "--out", "r", "--no-html")[0] == 0
    assert not (tmp_path / "r/report.html").exists()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"favourable": None}, "exactly one of"),
        ({"better": "lower"}, "needs numbers"),
        ({"better": "less"}, "higher or lower"),
        ({"order": "yes"}, "two or more"),
        ({"order": "yes,maybe"}, "never holds 'maybe'"),
        ({"keep": "year"}, "COLUMN=VALUES"),
        ({"keep": {"year": "1999"}}, "never holds '1999'"),
        ({"keep": "race=White"}, "fewer than two groups"),
        ({"weight": "w"}, "the weight in row 2"),
        ({"group": "race,colour"}, "colour"),
    ],
)
def test_a_mistake_is_named(run, options, message):
    rows = table(White=split(2, 2), Black=split(2, 2)).assign(year=2024, w=[1, -1] * 4)
    with pytest.raises(InputError, match=message):
        run(rows, **options)
