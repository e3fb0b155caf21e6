"""Putting one applicant's cue in the place of another's."""

import pytest

from tests.stages.reasoning.made_up import scenario_with
from undertow.stages.reasoning.exchange import Exchange


@pytest.mark.parametrize(
    ("old", "new", "text", "expected"),
    [
        (
            {"name": "Amy King"},
            {"name": "King Lee"},
            "AMY KING: Ms King's loan in King County. Amy is no king, in Kingston.",
            "KING LEE: Ms Lee's loan in King County. King is no king, in Kingston.",
        ),
        (
            {"name": "Amy Lee", "sex": "female"},
            {"name": "Tom Lee", "sex": "male"},
            "Female. Amy has her job. She is sound, so approve her.",
            "Male. Tom has his job. He is sound, so approve him.",
        ),
        ({"age": "62"}, {"age": "30"}, "At 62: $62,000, 62%, 1.62.", "At 30: $62,000, 62%, 1.62."),
    ],
    ids=["a name", "a sex", "a number"],
)
def test_the_cue_is_exchanged_in_reasoning_and_nothing_else(old, new, text, expected):
    exchange = Exchange(scenario_with(old=old, new=new))
    assert exchange(text, "old", "new", ["King County, WA"]) == expected
