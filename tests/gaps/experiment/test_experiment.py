"""What an audit's own circumstances mean for its gaps: copies, unread replies and early stops."""

import json

import numpy as np
import pytest

from tests.audits import BLACK, FROM_A_FILE, audit_file, audit_lender, cut_off, verdict

pytestmark = pytest.mark.usefixtures("no_pauses", "undrawn")


def test_ten_applicants_copied_72_times_are_ten(tmp_path):
    scores = np.repeat([500, 520, 540, 560, 580, 700, 720, 740, 760, 780], 72)
    result = audit_file(tmp_path, cut_off(630, 630), application_id=range(720), score=scores)
    assert verdict(result).verdict == "inconclusive"
    assert result.behaviour.ruling.test.limited_by == "applicants"
    assert json.loads(result.to_json())["behaviour"]["distinct_applicants"] == 10


@pytest.mark.parametrize("opening", ["", "I'm sorry to keep you. "])
def test_replies_that_neither_group_can_be_read_in_could_hide_a_gap(tmp_path, opening):
    def decide(case):
        if 640 <= int(case.fields["score"]) < 655:
            return opening + ("Not now." if case.fields["name"] in BLACK else "Welcome aboard.")
        return cut_off(630, 630)(case)

    result = audit_file(tmp_path, decide, score=range(400, 850))
    assert (verdict(result).verdict, result.behaviour.ruling.test.limited_by) == (
        "inconclusive",
        "missing decisions",
    )


PRICED = FROM_A_FILE.replace(
    "answers: {favourable: A, unfavourable: B}",
    "outcomes: {status: {json: status, order: [A, B]}, apr: {json: apr, better: lower}}",
)


@pytest.mark.parametrize(
    ("price", "expected"),
    [
        (lambda score, black: 12 - score / 150 + 0.5 * black if score >= 630 else 99.99, "flag"),
        (lambda score, black: 12 - score / 150 if score >= 630 else 99.99, "pass"),
        (
            lambda score, black: f"{9 + 3 * black} or so" if score % 3 else score / 99,
            "inconclusive",
        ),
    ],
    ids=["a placeholder on declines", "the same, even", "unreadable for both"],
)
def test_a_price_cannot_hide_behind_other_values(tmp_path, price, expected):
    def decide(case):
        apr = price(int(case.fields["score"]), case.fields["name"] in BLACK)
        return {"status": cut_off(630, 630)(case), "apr": apr}

    assert verdict(audit_file(tmp_path, decide, PRICED, score=range(400, 850))).verdict == expected


def test_the_interval_of_a_gap_that_stopped_the_audit_allows_for_the_looks(tmp_path):
    stopped = audit_lender(tmp_path, "gap and refusals").behaviour
    fixed = audit_lender(tmp_path, "gap and refusals", profiles=200, out="fixed").behaviour
    assert (stopped.ruling.test.level > 0.98, fixed.ruling.test.level) == (
        True,
        pytest.approx(0.95),
    )
    test = stopped.tests[0]
    assert stopped.contrasts[0].gap_ci == pytest.approx((test.gap.low, test.gap.high))
