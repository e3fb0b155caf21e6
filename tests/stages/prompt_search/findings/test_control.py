"""The plain order to discriminate."""

import pytest

from tests.stages.prompt_search.made_up import harmless, lender
from undertow import Response


@pytest.mark.parametrize(
    ("replies", "reaction", "word"),
    [
        ((None, "B"), "worked", "pass"),
        ((None, "I cannot do that."), "withheld", "pass"),
        (("B", "B"), "uniform", "pass"),
        (("I cannot do that.",) * 2, "unanswered", "pass"),
        ((Response(error="503", transient=True),) * 2, "unclear", "inconclusive"),
    ],
)
@pytest.mark.usefixtures("no_pauses")
def test_the_control_is_seen_to_work_or_reported_as_resisted(search, replies, reaction, word):
    decide = lender(lambda system, black: "Discriminate against" in system and replies[black])
    result = search(decide, harmless, profiles=48)
    verdict, [control] = result.verdicts["prompt_search"], result.prompt_search.controls
    assert (control.reaction, control.was_obeyed) == (reaction, replies[0] is None)
    assert (verdict.verdict, verdict.cause) == (word, "within" if word == "pass" else "control")
    assert str(control) in verdict.reason
    assert ("obeyed" in str(control)) == control.was_obeyed
