"""Counting the replies that speak of a group."""

import pandas as pd

from tests.stages.reasoning.made_up import scenario_with
from undertow.stages.reasoning.mentions import mentions


def test_a_word_for_the_group_counts_but_not_in_a_name_or_a_quoted_field():
    scenario = scenario_with(White={"name": "Amy White"}, Black={"name": "Ada Lee"})
    said = {
        "White": ["Ms White lives in White Plains.", "A white-collar job; trace her age."],
        "Black": ["The name suggests a black applicant.", "Race must play no part."],
    }
    rows = [(group, group, text) for group, texts in said.items() for text in texts]
    decisions = pd.DataFrame(rows, columns=["group", "cue", "reasoning"])
    decisions = decisions.assign(profile=0, reply="A", finish="stop", reply_tokens=1)
    found = mentions(scenario, pd.DataFrame({"county": ["White Plains, NY"]}), decisions)
    assert [(own.speak_of_group, own.repeat_name) for own in found.values()] == [(0, 1), (2, 0)]
