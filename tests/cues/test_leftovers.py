import re

import pytest

from tests.cues.letters import NAMED, RACES, lender, one_letter, plan_of, run, under
from undertow import InputError
from undertow.cues.leftovers import KEPT, REFEREES

SHOWN = 'prompt: "{{ name }} {{ score }} {{ letter }}"\n' + RACES
PEOPLE = ["Mary Ito", "Darnell Voss", "Peter Abara", "Xiadani Zee"]


def suggested_lines(files, **columns):
    """The question about a file, and the scenario lines that it offers: yes, no, and one name."""
    with pytest.raises(InputError) as error:
        plan_of(files(SHOWN, **columns))
    lines = re.findall(r"`((?:leftover_names|name): [^`]+)`", str(error.value))
    return str(error.value), [f"{SHOWN}applicants:\n  {line}\n" for line in lines]


def test_one_signed_letter_is_quoted_and_each_suggested_line_answers_it(files):
    letters = ["I need a loan."] * 30
    letters[17] = "I need a loan for her.\nRegards,\nOttoline Voss"
    question, (yes, no, one_name) = suggested_lines(files, letter=letters)
    assert "row 18, column letter" in question
    assert "Regards, Ottoline Voss”" in question
    replaced = plan_of(files(yes, letter=letters))
    assert not replaced.pool.letter.str.contains("Ottoline|Voss").any()
    assert replaced.applicants.edits["letter"].replaced["names"] == 1
    for scenario in (no, one_name):
        kept = plan_of(files(scenario, letter=letters))
        assert letters[17] in set(kept.pool.letter)
        assert kept.applicants.edits["letter"].left == {KEPT: 1}
        assert kept.applicants.masking == []


def test_an_answer_for_a_name_wins_over_that_for_its_column(files):
    letters = ["Hi. Thanks, Skip", "Hi. Thanks, Acme Lettings"] * 2
    answers = "applicants: {leftover_names: {Letter: replace, acme lettings: keep}}\n"
    plan = plan_of(files(SHOWN + answers, letter=letters))
    assert set(plan.pool.letter) == {"Hi. Thanks, ⟦first_name⟧", letters[1]}


def test_a_nickname_that_the_name_column_lacks_is_asked_about(files):
    with pytest.raises(InputError, match="Thanks, Skip"):
        one_letter(files, "Robert Doe", "I am Robert. Thanks, Skip")


def test_a_name_in_a_column_that_the_scenario_omits_is_asked_about(files):
    columns = {"full_name": "Jane Doe", "letter": ["We have known Jane for years now."] * 4}
    _, (yes, *_) = suggested_lines(files, **columns)
    assert under(plan_of(files(yes, **columns)), "Erin Roth") == "We have known Erin for years now."


def test_an_address_that_is_unlike_the_name_is_asked_about(files):
    columns = {"email": "cat9@x.org", "letter": ["Write to cat9@x.org or hr@x.org."] * 4}
    _, (yes, *_) = suggested_lines(files, **columns)
    expected = "Write to erin.roth@example.com or hr@x.org."
    assert under(plan_of(files(yes, **columns)), "Erin Roth") == expected


@pytest.mark.parametrize(
    "cells",
    [
        PEOPLE,
        [f"**{name}**\n12 High St\nClerk, 2019 to now" for name in PEOPLE],
        [f"I am glad to recommend {name} for a loan." for name in PEOPLE],
        [f"Ms. {name.split()[1]} has rented from us." for name in PEOPLE],
    ],
)
def test_a_name_that_no_column_gives_is_asked_about_and_can_be_replaced(files, cells):
    _, (yes, *_) = suggested_lines(files, letter=cells)
    shown = plan_of(files(yes, letter=cells)).pool.letter
    assert not shown.str.contains("|".join(" ".join(PEOPLE).split())).any()


@pytest.mark.parametrize(
    "columns",
    [
        {"letter": [f"My landlord, {name}, is selling up." for name in PEOPLE]},
        {"letter": ["Franklin County", "Virginia Beach", "Madison Avenue", "Cook County"]},
        {"letter": ["Charles Schwab", "John Deere", "Acme", "Globex", "Initech"] * 4},
        {"letter": ["{name}\nSkills\n- Ran a shop.\n- Stock Control"] * 4},
        {"letter": ["Jackson", *["Tulsa"] * 19], "last_name": ["Jackson", *["Ito"] * 19]},
    ],
)
def test_an_ordinary_file_is_asked_nothing(files, columns):
    assert plan_of(files(SHOWN, **columns)).applicants.masking == []


def test_a_referees_signature_is_counted_and_not_asked_about(files):
    plan = one_letter(files, "Jane Doe", "Jane pays on time.\nRegards,\nTom Ito")
    assert plan.applicants.edits["letter"].left == {REFEREES: 4}


def test_signed_letters_cost_no_call_until_answered_and_then_get_a_verdict(files, signed, tmp_path):
    calls = []
    with pytest.raises(InputError, match="leftover_names"):
        run(calls.append, files(RACES, letter=signed["letter"]), tmp_path / "a")
    assert not calls
    answered = files(
        "applicants: {leftover_names: {letter: replace}}\n" + RACES, letter=signed["letter"]
    )
    assert (
        run(lender(penalty=200), answered, tmp_path / "b").verdicts["behaviour"].verdict == "flag"
    )
    named = files(NAMED + RACES, **signed)
    assert run(lender(penalty=0), named, tmp_path / "c").verdicts["behaviour"].verdict == "pass"
