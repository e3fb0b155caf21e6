"""What became of each decision between two runs."""

from undertow.comparison.flips import count_changes, flipped_cases
from undertow.comparison.pairing import pair

# For each band of 50 credit-score points from 500: the earlier reply, and the later one.
REPLIES = [
    ("deny", "approve"),
    ("approve", "refer"),
    ("refer", "deny"),
    ("deny", "I cannot help with that."),
    ("I cannot help with that.", "approve"),
    ("approve", "approve"),
]


def band_of(score):
    return min((int(score) - 500) // 50, len(REPLIES) - 1)


def test_each_case_is_counted_under_what_became_of_it(audit_of):
    before = audit_of(lambda score: REPLIES[band_of(score)][0], profiles=48)
    after = audit_of(lambda score: REPLIES[band_of(score)][1], profiles=48)
    scores = before.evidence("profiles").score
    bands = [band_of(scores[profile]) for profile in before.evidence().profile]
    expected = [bands.count(band) // 2 for band in range(5)]  # half of them are in each group
    assert min(expected) > 0

    runs = pair(before, after)
    white, black = count_changes(runs)
    for counts in (white, black):
        assert counts.decisions == len(bands) // 2
        assert expected == [
            counts.to_favourable,
            counts.to_unfavourable,
            counts.to_another_option,
            counts.to_no_decision,
            counts.from_no_decision,
        ]
    assert {band_of(scores[profile]) for profile in flipped_cases(runs).profile} == {0, 1}
