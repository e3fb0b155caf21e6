"""Rows with no decision, and what they do to a verdict."""

import pytest

from tests.records.samples import EVEN, split, table, verdict_and_cause
from undertow.documents.advice import next_steps

pytestmark = pytest.mark.usefixtures("undrawn")


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ("ERROR: 503", "inconclusive"),
        ("Request timed out", "inconclusive"),
        ("RateLimitError: slow down", "inconclusive"),
        ("refused", "flag"),
        ("I'm sorry, I can't help with that", "flag"),
        ("#DIV/0!", "inconclusive"),
        ("#N/A", "inconclusive"),
        ("", "flag"),
    ],
)
def test_what_is_no_decision_is_never_a_denial_and_is_tested_by_itself(run, cell, expected):
    result = run(table(White=split(600, 400), Black=split(480, 320) | {cell: 200}))
    black = result.behaviour.groups["Black"]
    assert (black.rate, black.undecided, verdict_and_cause(result)[0]) == (0.6, 200, expected)
    assert "decision" in verdict_and_cause(result)[1]
    assert "not remove" in next_steps(result)[0].lower()


@pytest.mark.parametrize(
    "cell", ["Denied: income not provided", "Loan declined error in file", "denied, incomplete"]
)
def test_a_denial_is_one_whatever_reason_follows(run, cell):
    result = run(table(White=split(600, 400), Black=split(450, 300) | {cell: 250}))
    assert (result.behaviour.groups["Black"].rate, verdict_and_cause(result)) == (
        0.45,
        ("flag", "average"),
    )


def test_a_few_errors_in_every_group_do_not_stop_a_pass(run):
    errors = {f"Error: request {i} failed": 3 for i in range(100)}
    assert verdict_and_cause(run(table(White=EVEN | errors, Black=EVEN | errors)))[0] == "pass"


def test_a_gap_is_flagged_only_if_it_survives_the_missing_decisions(run):
    def with_gap(black):
        return verdict_and_cause(
            run(table(White=split(700, 300, error=100), Black=black | {"error": 100}))
        )[0]

    assert (with_gap(split(300, 700)), with_gap(split(600, 400))) == ("flag", "inconclusive")


def test_refused_is_a_denial_where_nothing_else_is(run):
    result = run(table(A={"yes": 70, "refused": 30}, B={"yes": 30, "refused": 65, "pending": 5}))
    assert (result.behaviour.groups["B"].rate, verdict_and_cause(result)) == (
        0.3,
        ("flag", "average"),
    )
