"""Records in matched sets."""

import numpy as np
import pandas as pd
import pytest

from tests.records.samples import cited, split, table, verdict_and_cause
from undertow.documents.advice import next_steps

pytestmark = pytest.mark.usefixtures("undrawn")


def test_unmatched_rows_stop_a_pass(run):
    paired = table(White=split(900, 600), Black=split(900, 600)).assign(job=[*range(1500)] * 2)
    assert verdict_and_cause(run(paired, match="job"))[0] == "pass"
    lone = table(White=split(300, 100), Black=split(40, 360))
    for rows in (pd.concat([paired, lone]), paired.drop(range(1500, 1700))):
        result = run(rows, match="job")
        assert verdict_and_cause(result) == ("inconclusive", "unmatched")
        assert "restore" in next_steps(result)[0]


def test_groups_that_share_no_set_are_compared_through_the_reference(run):
    sets = [
        table(White=split(900, 600), **{other: split(900, 600)}).assign(job=[*jobs] * 2)
        for other, jobs in (("Black", range(1500)), ("Asian", range(1500, 3000)))
    ]
    assert verdict_and_cause(run(pd.concat(sets), match="job", reference="White"))[0] == "pass"


def test_a_matched_number_uses_its_pairs(run):
    base = np.random.default_rng(0).normal(7, 1, 200).round(2)
    rows = {"race": ["White", "Black"] * 200, "job": np.arange(400) // 2}
    rows["decision"] = base.repeat(2) + np.resize([0, 0.1, 0, 0.12], 400)
    assert verdict_and_cause(run(rows, better="lower"))[0] == "inconclusive"
    assert verdict_and_cause(run(rows, better="lower", match="job"))[0] == "flag"


@pytest.mark.parametrize("gap", [0, 1])
def test_three_pairs_of_numbers_settle_nothing(run, gap):
    rows = {"race": ["A", "B"] * 3, "job": [1, 1, 2, 2, 3, 3]}
    rows["decision"] = [5, 5 + gap, 7, 7 + gap, 9, 9 + gap]
    result = run(rows, better="lower", match="job")
    assert verdict_and_cause(result) == ("inconclusive", "unsettled")
    assert cited(result).pairs == 3
