"""Numbers that stand for no value."""

import numpy as np
import pytest

from tests.records.samples import notes, verdict_and_cause

pytestmark = pytest.mark.usefixtures("undrawn")


@pytest.mark.parametrize(("code", "is_a_code"), [(-999, True), (9999, True), (99, False)])
def test_nines_where_no_real_value_lies_are_no_value(run, code, is_a_code):
    fees = np.tile(np.random.default_rng(0).integers(60, 100, 2000), 2)
    fees[:20] = code
    rows = {"race": np.repeat(["Black", "White"], 2000), "decision": fees}
    result = run(rows, better="lower", reference="White")
    assert (f"is {code}, read as having no value: 20" in notes(result)) == is_a_code
    assert result.behaviour.groups["Black"].n == (1980 if is_a_code else 2000)
    assert verdict_and_cause(result)[0] != "flag" or not is_a_code
