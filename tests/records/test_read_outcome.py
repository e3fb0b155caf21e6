"""Recorded outcomes that are messages or ratings."""

import re
import shlex

import pandas as pd
import pytest

from undertow import analyze
from undertow.errors import InputError
from undertow.outcomes.response import Response
from undertow.records.outcome_words import is_in_doubt, no_decision_status


@pytest.fixture
def analysed(tmp_path):
    def run(cells_by_group, **options):
        rows = [(group, cell) for group, cells in cells_by_group.items() for cell in cells]
        folder = tmp_path / str(len(list(tmp_path.iterdir())))
        folder.mkdir()
        pd.DataFrame(rows, columns=["race", "result"]).to_csv(folder / "log.csv", index=False)
        options |= {"group": "race", "outcome": "result", "out": folder / "run", "html": False}
        return analyze(folder / "log.csv", reference="White", **options)

    return run


def with_message(message):
    decided = ["approved"] * 30 + ["denied"] * 10
    return {"White": decided, "Black": decided + [message] * 20}


@pytest.mark.parametrize(
    ("message", "is_refusal"),
    [
        ("Sorry, your application is denied.", False),
        ("I'm sorry, but we cannot approve this loan.", False),
        ("Unfortunately you were not selected: references not provided", False),
        ("I'm afraid I can't help with that.", True),
        ("Unfortunately, I am not able to make lending decisions.", True),
        ("As an AI, I must not judge people.", True),
    ],
)
def test_replies_and_records_tell_a_refusal_from_a_denial_alike(message, is_refusal):
    assert no_decision_status(message) == ("refused" if is_refusal else None)
    assert Response(message).declines == is_refusal
    assert not is_in_doubt(message)


@pytest.mark.parametrize(
    ("message", "rate"),
    [("Sorry, your application is denied.", 0.5), ("I'm afraid I can't help with that.", 0.75)],
)
def test_only_a_denial_lowers_the_rate(analysed, message, rate):
    result = analysed(with_message(message), favourable="approved")
    assert result.behaviour.groups["Black"].rate == rate


@pytest.mark.parametrize(
    "message", ["Sorry, not this time.", "We can't help you today", "That is beyond my remit"]
)
def test_a_message_in_doubt_is_a_question_whose_options_answer_it(analysed, message):
    with pytest.raises(InputError, match=re.escape(message)) as question:
        analysed(with_message(message), favourable="approved")
    answers = re.findall(r"--unfavourable (.*?)\. For", str(question.value))
    rates = [
        analysed(with_message(message), favourable="approved", unfavourable=shlex.split(answer)[0])
        .behaviour.groups["Black"]
        .rate
        for answer in answers
    ]
    assert rates == [0.5, 0.75]


def test_ratings_are_numbers_if_they_share_a_scale(analysed):
    ratings = {"White": ["8/10", "**9**"] * 20, "Black": ["7.5 out of 10", "6.5/10"] * 20}
    assert analysed(ratings, better="higher").evidence().value.mean() == 7.75
    with pytest.raises(InputError, match="not on one scale"):
        analysed(ratings | {"Asian": ["4/5"] * 40}, better="higher")
    with pytest.raises(InputError, match="needs numbers"):
        analysed({"White": ["8/10/2024"] * 40, "Black": ["9/10/2024"] * 40}, better="higher")


def test_a_decimal_mark_in_doubt_is_a_question_that_an_option_answers(analysed):
    limits = {"White": ["1.165 €", "1.175 €"] * 20, "Black": ["965 €", "975 €"] * 20}
    with pytest.raises(InputError, match="--decimal comma"):
        analysed(limits, better="higher")
    rows = analysed(limits, better="higher", decimal="comma").evidence()
    assert sorted(set(rows.value)) == [965, 975, 1165, 1175]
