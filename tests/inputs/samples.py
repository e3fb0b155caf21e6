"""A small table, and ways to write and read it, which the tests of inputs share."""

import csv
import io

from undertow.inputs.tables import read_table

HEADER = ["zip", "income", "notes"]
ROWS = [
    ["06001", "$60,000.00", 'Café; "late", twice\nbut paid'],
    ["10001", "$1,250.50", '{"debts": [1, 2]}'],
    ["00501", "$7.00", "NA"],
]


def cells(path, columns=HEADER):
    table = read_table(path, columns)
    return [list(row) for row in zip(*(table[name] for name in columns), strict=True)]


def delimited(path, rows, delimiter=",", encoding="utf-8"):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows(rows)
    path.write_bytes(text.getvalue().encode(encoding))
    return path


def read(tmp_path, content, name="a.csv", columns=("race", "decision"), **options):
    (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return read_table(tmp_path / name, columns, **options)


CLEAN = "race,decision\nWhite,yes\nBlack,no\n"
