"""The groups of a table, and which is the reference."""

import pytest

from tests.records.samples import cited, reason, split, table

pytestmark = pytest.mark.usefixtures("undrawn")


def test_the_reference_is_the_most_favoured_group_that_is_not_tiny(run):
    result = run(table(A=split(500, 500), B=split(700, 300), Few=split(6, 0), Rare=split(0, 9)))
    assert result.manifest.records.reference == "B"
    assert {cited(result).group, cited(result).reference} == {"A", "B"}


def test_a_column_of_yes_and_no_is_named(run):
    rows = table(yes=split(30, 70), no=split(70, 30)).rename(columns={"race": "veteran"})
    assert reason(run(rows, group="veteran")).startswith(
        "Applicants whose veteran is “yes” were favoured 40.0 percentage points less often "
        "than those whose"
    )
