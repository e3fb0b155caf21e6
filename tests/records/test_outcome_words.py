"""Other spellings of a favourable outcome."""

import pytest

from tests.records.samples import table
from undertow import InputError

pytestmark = pytest.mark.usefixtures("undrawn")


@pytest.mark.parametrize(("named", "other"), [("yes", "TRUE"), ("approved", "Approve")])
def test_another_spelling_of_the_favourable_value_is_not_taken_for_a_denial(run, named, other):
    rows = table(White={named: 60, "no": 40}, Black={other: 60, "no": 40})
    with pytest.raises(InputError, match=f"holds '{other}' beside"):
        run(rows, favourable=named)
