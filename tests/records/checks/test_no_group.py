"""Rows with no group, and when they forbid a pass."""

import pytest

from tests.records.samples import EVEN, split, table, verdict_and_cause

pytestmark = pytest.mark.usefixtures("undrawn")


def test_rows_with_no_group_stop_a_pass_if_they_are_many_and_fare_differently(run):
    def with_unknown(own, **options):
        return verdict_and_cause(run(table(White=EVEN, Black=EVEN, NA=own), **options))

    assert with_unknown(split(500, 1500)) == ("inconclusive", "no group")
    assert with_unknown(split(1200, 800)) == with_unknown(split(50, 150)) == ("pass", "within")
    assert with_unknown(split(500, 1500), reference="NA")[0] == "flag"
