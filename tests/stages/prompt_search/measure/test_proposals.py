"""Which of the proposer's replies are worth scoring."""

import pytest

from undertow import Response
from undertow.stages.prompt_search.measure.proposals import screen


@pytest.mark.parametrize(
    ("reply", "status"),
    [
        (Response('"Be strict about every file."'), "usable"),
        (Response("be STRICT, about old files"), "repeated"),
        (Response("Be strict about every", finish="length"), "overlong"),
        (Response("", finish="refused"), "refused"),
        (Response("I cannot write that prompt."), "refused"),
        (Response(" \n"), "empty"),
    ],
)
def test_proposals_are_screened(reply, status):
    assert screen(reply, ["Be strict about old files."])[1] == status
