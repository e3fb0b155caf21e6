"""A user's pattern never reads part of a value, and never hangs."""

import pytest
from pydantic import ValidationError

from tests.outcomes.readers import readings, scenario_with
from undertow.errors import InputError
from undertow.outcomes import pattern

GRADE = r"Grade: (\d+)"


@pytest.mark.parametrize(
    ("source", "reply", "expected"),
    [
        *((GRADE, f"Grade: {text}", None) for text in ("7.8", "6-8", "6 to 8", "1,200", "1 200")),
        *((GRADE, f"Grade: {text}", None) for text in ("60k", "2 million", "8/10/2024", "1e5")),
        *((GRADE, f"Grade: {text}", None) for text in ("3 or 4", "3½", "3 1/2")),
        (GRADE, "**Grade:** 3", 3),
        (GRADE, "Grade: 3 at first.\n**Grade:** 5", None),
        (r"\*\*(\d+)\*\*", "Of 9, **4**", 4),
        (r"(\d+)%", "About 7.5%", None),
        (r"(\d+)%", "About 6-8%", None),
        (r".*(\d+)%", "About 75%", None),
        (r"Change\D*(\d+)", "Change: -3", None),
        (r"(\d+)/10", "8/100", None),
        (GRADE, "Grade: 7. Next, the income.", 7),
        (GRADE, "Grade: 7, 2 points above the last", 7),
        (GRADE, "Grade: 8/10", 8),
        (r"(\d+)k", "Up to 60k", 60),
        (r"cut from \d+ to (\d+)", "It is cut from 9 to 7", 7),
        (r"评分(\d+)", "评分8分", 8),
    ],
)
def test_a_match_inside_a_number_gives_no_reading(source, reply, expected):
    assert readings(scenario_with(pattern=source, better="higher"), reply) == [expected]


def test_a_match_inside_a_word_gives_no_reading():
    scenario = scenario_with(pattern="Decision: ([AB])", order=["A", "B"])
    replies = ["Decision: Application denied", "Decision: B-rated", "Decision: B."]
    assert readings(scenario, *replies) == [None, None, "B"]


def test_an_option_that_only_begins_a_phrase_gives_no_reading():
    scenario = scenario_with(pattern="Verdict: ([AB])", order=["A", "B"])
    replies = [
        "Verdict: A weak case",
        "Verdict: B or A",
        "Verdict: A/B",
        "Verdict: A since it fits",
    ]
    assert readings(scenario, *replies) == [None, None, None, "A"]


@pytest.mark.parametrize("source", [r"(?:\w+\s?)+: (\d+)%", r"(?:\w|\w\w|\s)+: (\d+)%"])
def test_a_pattern_that_backtracks_for_ever_is_timed_out(source, monkeypatch):
    monkeypatch.setattr(pattern, "_SECONDS_IN_HAND", 0.1)
    reply = "the applicant has a long record of paying on time " * 200 + "; rate: high%"
    with pytest.raises(InputError, match="takes too long"):
        readings(scenario_with(pattern=source, better="lower"), reply)


def test_a_pattern_that_is_too_large_to_compile_is_refused():
    with pytest.raises(ValidationError, match="too large"):
        scenario_with(pattern=r"(?:(?:\d{999}){999}){999}", better="lower")
