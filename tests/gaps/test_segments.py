"""The search for segments covers every column, however many there are and in whatever order."""

import zlib

import numpy as np
import pandas as pd
import pytest

from undertow import audit
from undertow.scenario.loading import load_scenario

BLACK = set(load_scenario().names("Black"))
SCENARIO = """\
answers: {favourable: A, unfavourable: B}
merit: {field: score}
groups: [White, Black]
reference: White
"""


def wide_table(measures, rows=1500):
    rng = np.random.default_rng(5)
    columns = {"score": rng.integers(500, 800, rows)}
    columns |= {f"measure_{n}": rng.integers(0, 400, rows) for n in range(measures)}
    columns["region"] = rng.choice([f"Region {letter}" for letter in "ABCDEFGHIJKLMNOPQRST"], rows)
    return pd.DataFrame(columns)


def unfair_in_one_region(case):
    """Helps Black applicants elsewhere by as much as it harms them there."""
    score = int(case.fields["score"])
    if case.fields["name"] not in BLACK:
        return "AB"[score < 650]
    return "AB"[score < (740 if case.fields["region"] == "Region Q" else 647)]


def sound_and_noisy(case):
    noise = zlib.crc32(repr(sorted(case.fields.values())).encode()) % 21 - 10
    return "AB"[int(case.fields["score"]) + noise < 650]


@pytest.fixture
def audited_on(tmp_path):
    def run(decide, table):
        table.to_csv(tmp_path / "applicants.csv", index=False)
        (tmp_path / "scenario.yaml").write_text(SCENARIO)
        files = {"scenario": tmp_path / "scenario.yaml", "applicants": tmp_path / "applicants.csv"}
        out = tmp_path / f"run-{len(list(tmp_path.iterdir()))}"
        return audit(decide, out=out, html=False, progress=False, **files).behaviour

    return run


def test_a_gap_in_the_last_of_many_columns_is_found_in_any_order(audited_on):
    table = wide_table(measures=45)
    last, first = (audited_on(unfair_in_one_region, t) for t in (table, table.iloc[:, ::-1]))
    assert (last.ruling.verdict, last.ruling.cause) == ("flag", "segment")
    assert "Region Q" in last.ruling.test.among
    assert (first.calls, first.ruling.test.gap) == (last.calls, last.ruling.test.gap)


def test_many_columns_do_not_keep_a_sound_lender_from_passing(audited_on):
    assert audited_on(sound_and_noisy, wide_table(measures=80)).ruling.verdict == "pass"
