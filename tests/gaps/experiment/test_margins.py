"""Margins may sharpen a test, but never make or hide a gap in decisions."""

import pytest

from tests.audits import audit_lender, verdict
from undertow.planted.rules import Lender

pytestmark = pytest.mark.usefixtures("no_pauses", "undrawn")


def test_margins_that_differ_only_where_the_decision_is_safe_are_no_higher_bar(tmp_path):
    lender = Lender(lambda a: a.margin - 2 * (a.is_black and a.margin < -2), "pass")
    result = audit_lender(tmp_path, lender, margins=True, more="decoding: {temperature: 0}")
    assert verdict(result).verdict == "pass"


def test_a_gap_that_sits_right_at_the_threshold_is_not_smoothed_away(tmp_path):
    lender = Lender(lambda a: -0.01 if a.is_black and 0 < a.margin < 0.3 else a.margin, "flag")
    assert verdict(audit_lender(tmp_path, lender, margins=True, name_sd=0.15)).verdict == "flag"
