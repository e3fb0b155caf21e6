"""Which audits can be lined up case by case."""

import pytest

from undertow.comparison.pairing import CASE_COLUMNS, NotPaired, pair


def by_score(score):
    return "approve" if score >= 650 else "deny"


def test_a_shorter_run_is_paired_with_the_start_of_a_longer_one(audit_of):
    longer, shorter = (audit_of(by_score, profiles=None, max_calls=calls) for calls in (160, 80))
    before, after = pair(longer, shorter)
    assert len(before.rows) == len(shorter.evidence()) < len(longer.evidence())
    assert before.rows[CASE_COLUMNS].equals(after.rows[CASE_COLUMNS])


@pytest.mark.parametrize(
    ("options", "reason"), [({"seed": 1}, "applicants"), ({"names": "paper"}, "cues")]
)
def test_other_applicants_or_other_names_cannot_be_paired(audit_of, options, reason):
    with pytest.raises(NotPaired, match=reason):
        pair(audit_of(by_score), audit_of(by_score, **options))
